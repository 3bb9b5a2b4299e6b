"""Trying each part of a set-up. A check changes nothing, and says how to mend what it finds."""

import asyncio
import io
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from classifiers.errors import ClassifierError
from pixsieve.chores import change_recipients, digest_recipients, reloader_for
from pixsieve.jobs import job_options
from pixsieve.own_filter import probe_listed_sites
from pixsieve.policies import check_chain, default_policy
from pixsieve.runners.cluster_broker import Broker
from pixsieve.runners.cluster_service import require_schema
from pixsieve.runners.cpus import usable_cpus
from pixsieve.runners.setups import setup_for
from pixsieve.s3 import s3_client
from pixsieve.settings import Settings
from pixsieve.subscriptions.refreshing import subscriptions_in
from reports.blocklist.brake import why_held
from reports.blocklist.list_files import paths_of
from reports.blocklist.subscriptions import list_subscriptions
from reports.queries.traffic import list_watches
from reports.verdicts.policy import find_policy
from scheduler.upkeep.notices.deliveries import delivery_problem
from store.codes import CLUSTER_POOL, Reason
from store.database import Store, Unavailable
from store.errors import StoreError, UserError
from store.names.extents import Extent
from store.names.s3_urls import ObjectName, parse_s3
from store.queue.processes import Role, live_processes
from worker.chains import load_choice
from worker.fetch.browser.chromium import HOW_TO_INSTALL, NoBrowser, find_chromium, try_chromium, uses_sandbox
from worker.outcomes import Failure
from worker.results import JobFailure


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    FAILED = "failed"


class Diagnosis(NamedTuple):
    status: Status
    detail: str
    cure: str = ""


Check = Callable[[Settings], Diagnosis]
"""It may also raise a UserError, whose message holds the cure."""


def examine(settings: Settings, buckets: Sequence[ObjectName] = ()) -> Iterator[tuple[str, Diagnosis]]:
    checks = CHECKS | {bucket.url: partial(_bucket, bucket) for bucket in buckets}
    for name, check in checks.items():
        try:
            yield name, check(settings)
        except (UserError, ClassifierError) as error:
            yield name, Diagnosis(Status.FAILED, str(error))


def usable_store(settings: Settings) -> Store | None:
    """For checks that use the store: if there is none to use, its own check says why."""
    try:
        store = Store(settings.database_url)
        return store if not store.is_missing_file and require_schema(store) else None
    except StoreError:
        return None


def _store(settings: Settings) -> Diagnosis:
    store = Store(settings.database_url)
    try:
        if store.is_missing_file or not require_schema(store):
            cure = "`pixsieve migrate` makes it, and so does the first scan."
            return Diagnosis(Status.WARNING, f"There is no store at {store.name} yet.", cure)
        store.write(find_policy)
    except Unavailable as error:
        cure = "Check PIXSIEVE_DATABASE_URL, and that the database is up and lets this user in."
        return Diagnosis(Status.FAILED, str(error), cure)
    return Diagnosis(Status.OK, store.name)


def _broker(settings: Settings) -> Diagnosis:
    if settings.broker_url is None:
        return Diagnosis(Status.SKIPPED, "PIXSIEVE_BROKER_URL is not set; only a cluster needs it.")
    broker = Broker(settings)
    try:
        broker.check()
    except UserError as error:
        cure = "Check PIXSIEVE_BROKER_URL and its password, and that Redis is up."
        return Diagnosis(Status.FAILED, str(error), cure)
    return Diagnosis(Status.OK, broker.name)


def _services(settings: Settings) -> Diagnosis:
    if settings.broker_url is None or (store := usable_store(settings)) is None:
        return Diagnosis(Status.SKIPPED, "There is no cluster to look at.")
    with store.read() as connection:
        live = {role: live_processes(connection, role, CLUSTER_POOL) for role in Role}
    browsers = sum(process.browser for process in live[Role.WORKER])
    detail = f"Schedulers: {len(live[Role.SCHEDULER])}. Worker processes: {len(live[Role.WORKER])}."
    if missing := [f"`pixsieve {role}`" for role, processes in live.items() if not processes]:
        return Diagnosis(Status.WARNING, detail, f"Start {' and '.join(missing)}.")
    detail += f" With a browser: {browsers}."
    if not browsers:
        return Diagnosis(Status.WARNING, detail, f"On a worker's machine: {HOW_TO_INSTALL}")
    return Diagnosis(Status.OK, detail)


def _model(settings: Settings) -> Diagnosis:
    from PIL import Image

    from classifiers.results import Refused
    from store.queue.job_options import Limits

    policy = None
    if store := usable_store(settings):
        with store.read() as connection:
            policy = find_policy(connection)
    chain = (policy or default_policy()).chain
    check_chain(chain, settings)
    sample = io.BytesIO()
    Image.radial_gradient("L").save(sample, "JPEG")
    machine = setup_for(settings, CLUSTER_POOL, usable_cpus()).machine
    [result] = load_choice(chain, Limits(), machine).classify([sample.getvalue()])
    if isinstance(result, Refused):
        return Diagnosis(Status.FAILED, f"A sample picture was refused: {result.detail}.", "Install again.")
    return Diagnosis(Status.OK, f"The chain {chain.name}, version {chain.version}; {usable_cpus()} CPUs.")


def _browser(settings: Settings) -> Diagnosis:
    try:
        program = find_chromium(settings.browser)
        version = asyncio.run(try_chromium(program, settings.cache_dir))
    except NoBrowser as error:
        return Diagnosis(
            Status.WARNING, "Sites that scripts build cannot be seen, and go to review.", str(error)
        )
    if uses_sandbox():
        return Diagnosis(Status.OK, f"{program} {version}, in its sandbox.")
    cure = "Run pixsieve as another user."
    return Diagnosis(Status.WARNING, f"{program} {version} runs as root, and so without its sandbox.", cure)


def _filter(settings: Settings) -> Diagnosis:
    store = usable_store(settings)
    if store is None or not (probe := probe_listed_sites(settings, store)).listed:
        return Diagnosis(Status.SKIPPED, "No site is listed yet.")
    detail = f"Listed sites out of the crawler's reach: {probe.hidden} of {probe.listed} tried."
    if 2 * probe.hidden <= probe.listed:
        return Diagnosis(Status.OK, detail)
    if not probe.others_work:
        return Diagnosis(
            Status.WARNING, f"{detail} Clean sites are too.", "Check the resolver and any proxy."
        )
    cure = "Name an unfiltered resolver with --dns-server, and exempt the crawler in any proxy."
    return Diagnosis(Status.WARNING, f"{detail} It seems to be behind your own filter.", cure)


def _list(settings: Settings) -> Diagnosis:
    if (store := usable_store(settings)) is None:
        return Diagnosis(Status.SKIPPED, "There is no list yet.")
    with store.read() as connection:
        held = why_held(connection)
    return Diagnosis(Status.WARNING, held) if held else Diagnosis(Status.OK, "The brake holds nothing back.")


def _subscriptions(settings: Settings) -> Diagnosis:
    named, rows = [one.name for one in subscriptions_in(settings)], []
    if store := usable_store(settings):
        with store.read() as connection:
            rows = list_subscriptions(connection)
    unloaded = set(named) - {row["name"] for row in rows if row["checked"]}
    problems = [f"{row['name']}: {row['problem']}." for row in rows if row["problem"]]
    if problems := problems + [f"{name} has not been loaded yet." for name in sorted(unloaded)]:
        return Diagnosis(
            Status.WARNING, " ".join(problems), "`pixsieve subscriptions refresh` tries at once."
        )
    if not rows:
        return Diagnosis(Status.SKIPPED, "No list is subscribed to.")
    return Diagnosis(Status.OK, f"Lists: {len(rows)}. Entries: {sum(row['entries'] for row in rows):,}.")


def _exports(settings: Settings) -> Diagnosis:
    reloader = reloader_for(settings)
    if not settings.exports:
        return Diagnosis(Status.SKIPPED, "The settings name no exports.")
    for path in (path for one in settings.exports for path in paths_of(one.format, one.path).values()):
        folder = next(parent for parent in path.resolve().parents if os.access(parent, os.F_OK))
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            cure = "A file is replaced whole, so the service's user must be able to write to its folder."
            return Diagnosis(Status.FAILED, f"This user cannot make files in {folder}.", cure)
    detail = f"Exports that can be written: {len(settings.exports)}."
    if reloader is None:
        return Diagnosis(Status.OK, f"{detail} No reload_command is set.")
    if not shutil.which(program := settings.reload_command[0]):
        return Diagnosis(Status.FAILED, f"The reload command {program} is not found.", "Give its full path.")
    if store := usable_store(settings):
        with store.read() as connection:
            if problem := reloader.problem(connection):
                return Diagnosis(Status.FAILED, problem, "Run the command as the service's user to see why.")
    return Diagnosis(Status.OK, f"{detail} No reload is failing.")


def _notices(settings: Settings) -> Diagnosis:
    recipients = [*change_recipients(settings), *digest_recipients(settings)]
    if not recipients or (store := usable_store(settings)) is None:
        return Diagnosis(
            Status.SKIPPED, "Nobody is told of changes." if not recipients else "There is no store yet."
        )
    with store.read() as connection:
        problems = [f"{one.name}: {why}." for one in recipients if (why := delivery_problem(connection, one))]
    if problems:
        return Diagnosis(Status.WARNING, " ".join(problems), "Nothing is lost: it is tried until it works.")
    return Diagnosis(Status.OK, f"No delivery is failing. Recipients: {len(recipients)}.")


def _watches(settings: Settings) -> Diagnosis:
    found = []
    if store := usable_store(settings):
        with store.read() as connection:
            found = list_watches(connection)
    running = [watch for watch in found if watch["running"]]
    if not running:
        if not (found or settings.watch):
            return Diagnosis(Status.SKIPPED, "Nothing is watched.")
        return Diagnosis(
            Status.WARNING, "No watch is running.", "Start `pixsieve serve` or `pixsieve scheduler`."
        )
    if problems := [f"{watch['watch']}: {watch['problem']}" for watch in running if watch["problem"]]:
        cure = "Check the name, what is written there, and that the service's user may read it."
        return Diagnosis(Status.WARNING, " ".join(problems), cure)
    told = (
        f"{watch['watch']}: {watch['lines']:,} lines, the last at {watch['last_line']}."
        if watch["last_line"]
        else f"{watch['watch']}: no line yet."
        for watch in running
    )
    return Diagnosis(Status.OK, " ".join(told))


def _bucket(prefix: ObjectName, settings: Settings) -> Diagnosis:
    from worker.fetch.buckets import list_page, read_object

    cure = "Check --s3-endpoint and the AWS credentials, which need s3:ListBucket and s3:GetObject."
    try:
        client = s3_client(job_options(settings))
        objects = list_page(client, parse_s3(Extent(prefix.url).root), None).objects
        if not objects:
            return Diagnosis(Status.WARNING, "It holds no objects.", "Check the prefix.")
        read_object(client, prefix._replace(key=objects[0].key), settings.limits)
    except JobFailure as error:
        return Diagnosis(Status.FAILED, str(error), cure)
    except Failure as error:  # what is wrong with one object's content is nothing against the bucket
        if error.reason in (Reason.FORBIDDEN, Reason.BUCKET_ERROR):
            return Diagnosis(Status.FAILED, error.detail, cure)
    return Diagnosis(Status.OK, "It can be listed and read.")


CHECKS: dict[str, Check] = {
    "store": _store,
    "broker": _broker,
    "services": _services,
    "model": _model,
    "browser": _browser,
    "filter": _filter,
    "list": _list,
    "subscriptions": _subscriptions,
    "exports": _exports,
    "notices": _notices,
    "watches": _watches,
}
