"""Every command, in the order that --help shows."""

from collections.abc import Callable

from pixsieve.cli import (
    changes,
    classify,
    cluster,
    demo,
    doctor,
    evaluate,
    explain,
    export,
    jobs,
    overrides,
    policy,
    prune,
    report,
    scan,
    serve,
    skin,
    subscriptions,
    tenants,
    train,
)

Command = Callable[..., None]

COMMANDS: list[Command] = [
    scan.scan,
    serve.serve,
    cluster.submit,
    cluster.scheduler,
    cluster.worker,
    cluster.migrate,
    doctor.doctor,
    overrides.allow,
    overrides.block,
    overrides.reviewed,
    overrides.check,
    overrides.audit,
    export.export,
    export.squid_helper,
    prune.prune,
    classify.classify,
    explain.explain,
    evaluate.evaluate,
    skin.skin,
    train.train,
    demo.demo,
]

GROUPS: dict[str, tuple[str, dict[str, Command]]] = {
    "jobs": (
        "Look at jobs and steer them.",
        {
            "list": jobs.list_,
            "show": jobs.show,
            "wait": jobs.wait,
            "pause": jobs.pause,
            "resume": jobs.resume,
            "cancel": jobs.cancel,
            "retry": jobs.retry,
            "priority": jobs.priority,
            "delete": jobs.delete,
        },
    ),
    "report": (
        "Show sources, images, failures and changes.",
        {
            "sources": report.sources,
            "images": report.images,
            "source": report.source,
            "failures": report.failures,
            "changes": changes.changes,
            "digest": changes.digest,
        },
    ),
    "policy": (
        "Show or change what flags an image and what lists a site.",
        {"show": policy.show, "set": policy.set_},
    ),
    "tenants": (
        "Show or undo the splits of buckets and folders into tenants.",
        dict[str, Command](list=tenants.list_, join=tenants.join),
    ),
    "subscriptions": (
        "Use other people's lists beside your own.",
        {
            "add": subscriptions.add,
            "list": subscriptions.list_,
            "refresh": subscriptions.refresh,
            "remove": subscriptions.remove,
        },
    ),
    "token": (
        "Say who may use the API, the feeds and the dashboard.",
        {"create": serve.create, "list": serve.list_, "revoke": serve.revoke},
    ),
}
