"""What to tell the operator when a job has ended."""

from typing import Any

from sqlalchemy import Connection, Row, func

from classifiers.results import Refusal
from reports.queries.sources import SourceFilter, sources_query
from reports.queries.troubles import troubles_of
from store.codes import Cause, Outcome, Reason, Verdict
from store.schema.evidence import sources
from worker.outcomes import SKIPS

SUSPECTS_SHOWN = 5
SITES_SHOWN = 3

_RETRY = "`pixsieve jobs retry {job}` tries them again."
CURES: dict[str, str] = {
    Reason.DNS: "Check the names and your resolver; --dns-server or --resolve sets another.",
    Reason.CONNECT: "Check that the hosts are up, and whether you need --proxy. " + _RETRY,
    Reason.TLS: "If the certificates come from your own authority, give it with --ca-file.",
    Reason.TIMEOUT: "Allow more time with --timeout.",
    Reason.BAD_REPLY: _RETRY,
    Reason.NOT_FOUND: "These URLs are gone; take them off the list.",
    Reason.FORBIDDEN: "They need credentials, or the host refuses hot links: then scan their site instead.",
    Reason.RATE_LIMITED: "Scan again with a lower --host-rate.",
    Reason.HTTP_ERROR: "The servers had trouble. " + _RETRY,
    Reason.CHALLENGE: "Judge these sites yourself, with `pixsieve block` or `allow`.",
    Reason.ADDRESS_REFUSED: "If that network is yours, scan again with --allow-network CIDR.",
    Reason.TOO_LARGE: "Raise that setting if such files matter.",
    Reason.NOT_AN_IMAGE: "These may be error pages or the wrong column of a list (--column).",
    Reason.ROBOTS: "For sites of your own, scan again with --ignore-robots.",
    Reason.ROBOTS_UNAVAILABLE: _RETRY + " For sites of your own, use --ignore-robots.",
    Reason.NO_BROWSER: "Then scan their sites again.",
    Reason.RENDER_FAILED: "`pixsieve doctor` tries the browser. " + _RETRY,
    Reason.UNREADABLE: "Check the files' permissions. " + _RETRY,
    Reason.BUCKET_ERROR: "Check the endpoint. " + _RETRY,
    Refusal.TOO_MANY_PIXELS: "Raise the setting max_pixels if such images matter.",
    Refusal.CORRUPT_IMAGE: "These files are damaged or cut short; replace them at their source.",
    Refusal.TOO_COSTLY: "These are past a limit for videos and PDFs (docs/media.md); look at them yourself.",
}
_BY_HAND = "Look at it yourself, then `pixsieve block` or `allow` it."
NEXT_STEPS: dict[str, str] = {
    Cause.ROBOTS: "Look at it yourself, or scan it again with --ignore-robots if you may.",
    Cause.NO_BROWSER: "`pixsieve doctor` says what to install. Then scan it again.",
    Cause.SHARED: "`pixsieve export urls` lists its flagged pictures.",
    Cause.TOO_DEEP: "Scan it again with a larger --depth.",
    Cause.TOO_FEW: "`pixsieve report source {name}` shows its pictures.",
}
_UNCRAWLED = (
    "`pixsieve scan --mixed` crawls it; for a folder or a fair list, scan all of it or use --representative."
)
_NO_SITE = "It has no pages to crawl. `pixsieve report source {name}` shows who uses its pictures."
_OTHERWISE = "`pixsieve report failures --job {job}` lists them by host."


def advice_on_failures(connection: Connection, job_id: int) -> list[str]:
    lines = []
    for outcome, reason, number, examples, has_more in troubles_of(connection, job_id, SITES_SHOWN):
        if examples and (outcome is Outcome.FAILED or reason in CURES.keys() & SKIPS):
            where = ", ".join(example.source for example in examples) + " and more" * has_more
            cure = CURES.get(reason, _OTHERWISE).format(job=job_id)
            detail = examples[0].detail.rstrip(".")
            lines.append(f"{outcome.capitalize()}: {reason} ({number}) at {where}, such as: {detail}. {cure}")
    return lines


def next_step(source: Row[Any]) -> str:
    """For a source that is suspect, and not listed. It never names what has just been tried."""
    if source.cause in (Cause.NOT_FAIR, Cause.TOO_FEW) and source.crawl_tried_at is None:
        return _UNCRAWLED
    step = _NO_SITE if source.cause == Cause.NOT_FAIR else NEXT_STEPS.get(source.cause, _BY_HAND)
    return step.format(name=source.name)


def advice_on(connection: Connection, job_id: int) -> list[str]:
    lines = advice_on_failures(connection, job_id)
    of_job = sources_query(connection, SourceFilter(job=job_id))
    counted = of_job.with_only_columns(sources.c.verdict, func.count()).group_by(sources.c.verdict)
    counts = dict(connection.execute(counted).tuples().all())
    if counts:
        lines.append(
            "Sources: "
            + ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if verdict in counts)
            + "."
        )
    suspect = (sources.c.review & (sources.c.verdict != Verdict.ADULT.value)) | (
        (sources.c.verdict == Verdict.UNKNOWN.value) & (sources.c.flagged > 0)
    )
    for source in connection.execute(
        of_job.where(suspect).order_by(sources.c.lower.desc()).limit(SUSPECTS_SHOWN)
    ):
        lines.append(
            f"Not listed: {source.name} ({source.flagged} of {source.images} flagged): {source.reason}. "
            + next_step(source)
        )
    return lines
