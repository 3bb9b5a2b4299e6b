"""The cluster's own rechecks: at most one job in each period, however many schedulers run."""

from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, select

from reports.blocklist.listing import ON_THE_WEB
from scheduler.inputs.submission import NewJob, create_job, fill_job
from scheduler.upkeep.rechecks import is_old, is_stale, recheck_items
from store.codes import JobState, Verdict
from store.database import Store, now
from store.queue.job_options import JobOptions
from store.schema.evidence import sources
from store.schema.queue import jobs

PRIORITY = -100
"""Below any job that a person submits without a priority."""
CONTROL_SITES = 4
"""Listed sites that are rechecked early, since a block page shows only when several sites give it."""
_KEY = "periodic recheck "


def queue_rechecks(store: Store, options: JobOptions, period_seconds: float) -> int | None:
    """Return the id of the job, if one was queued."""
    with store.read() as connection:
        ours = select(jobs).where(jobs.c.idempotency_key.startswith(_KEY))
        last = connection.execute(ours.order_by(jobs.c.id.desc()).limit(1)).first()
        due = _is_due(connection)
        # Schedulers agree on the last job. A period's number would come again after a step of the clock.
        key = f"{_KEY}after {last.id if last else 0} in {int(now(connection) // period_seconds)}"
        served = last and (
            last.idempotency_key.split()[-1] == key.split()[-1]
            or last.state in (JobState.RUNNING, JobState.PAUSED)
        )
        if last and last.state == JobState.RUNNING and not last.sealed:
            key = last.idempotency_key  # its scheduler may have died; an item added twice counts once
        elif served or not _any(connection, due):
            return None
        which = due | sources.c.name.in_(_control_sites(connection, due))
    is_new = not last or key != last.idempotency_key
    if is_new and next(recheck_items(store, due), None) is None:
        return None  # rulings and subscribed lists decide all that are due
    new = NewJob([], replace(options, recheck_stale=True), priority=PRIORITY, idempotency_key=key)
    job_id, _ = create_job(store, new)
    fill_job(store, job_id, recheck_items(store, which), lambda problem: None)
    return job_id


def _is_due(connection: Connection) -> ColumnElement[bool]:
    """A failed recheck waits as long as a good one. Tried daily, dead sites would be most of every job."""
    tried = sources.c.crawl_tried_at
    return ON_THE_WEB & is_stale(connection) & (tried.is_(None) | is_old(connection, tried))


def _control_sites(connection: Connection, due: ColumnElement[bool]) -> list[str]:
    """Those that were alive last time."""
    listed = ON_THE_WEB & (sources.c.verdict == Verdict.ADULT.value)
    if not _any(connection, listed & due):
        return []
    alive = select(sources.c.name).where(
        listed, sources.c.crawled_at.is_not(None), sources.c.problem.is_(None)
    )
    return list(connection.scalars(alive.order_by(sources.c.crawled_at, sources.c.name).limit(CONTROL_SITES)))


def _any(connection: Connection, which: ColumnElement[bool]) -> bool:
    return connection.scalar(select(sources.c.name).where(which).limit(1)) is not None
