"""What an operator can do to a job."""

from sqlalchemy import Connection

from reports.summaries.trends import forget_endings, note_endings
from reports.verdicts.sightings import keep_as_partial
from scheduler.crawl.conclusions import abandon_crawls, forget_crawls, reopen_crawls
from scheduler.crawl.retries import restart_crawls
from store.bulk import among
from store.codes import JobState, Outcome, Reason
from store.database import Store, now
from store.errors import Conflict
from store.queue.endings import drop_items, retry_items
from store.queue.jobs import JobRow, finished_items, get_job, remove_job, set_job
from store.queue.lanes import reopen_lanes
from store.queue.leases import forgive_strikes, take_back_job
from store.schema.queue import items

NOTHING_TO_RETRY = "Nothing was retried: the sites of its failed items have been scanned again since."
_UNFINISHED = (JobState.RUNNING, JobState.PAUSED, JobState.FAILED)


def pause_job(store: Store, job_id: int) -> None:
    def pause(connection: Connection) -> None:
        _require(get_job(connection, job_id, lock=True), "paused", JobState.RUNNING, JobState.PAUSED)
        take_back_job(connection, job_id)
        keep_as_partial(connection, job_id)
        set_job(connection, job_id, state=JobState.PAUSED)

    store.write(pause)


def resume_job(store: Store, job_id: int, pool: str | None = None) -> None:
    """With a `pool`, the job moves there, and whoever ran it before loses its batches."""

    def resume(connection: Connection) -> None:
        job = get_job(connection, job_id, lock=True)
        _require(job, "resumed", *_UNFINISHED)
        _reopen(connection, job, pool)

    store.write(resume)


def retry_job(store: Store, job_id: int, pool: str | None = None) -> int:
    """Queue the failed items again, and count them. A site whose crawl was rejected is crawled anew."""

    def retry(connection: Connection) -> int:
        job = get_job(connection, job_id, lock=True)
        _require(job, "retried", JobState.DONE, *_UNFINISHED)
        failed = (items.c.job_id == job_id) & (items.c.outcome == Outcome.FAILED.value)
        restarted = restart_crawls(connection, job_id, failed)
        undone = drop_items(connection, job_id, among(connection, items.c.crawl_id, restarted))
        undone += retry_items(connection, job_id, reopen_crawls(connection, job_id, failed))
        forget_endings(connection, job_id, undone)
        count = sum(one.number for one in undone if one.outcome == Outcome.FAILED)
        if count or job.state != JobState.DONE:
            _reopen(connection, job, pool)
        return count

    return store.write(retry)


def cancel_job(store: Store, job_id: int) -> None:
    """What it has found stays. Its unfinished items count as skipped."""

    def cancel(connection: Connection) -> None:
        job = get_job(connection, job_id, lock=True)
        _require(job, "cancelled", JobState.CANCELLED, *_UNFINISHED)
        take_back_job(connection, job_id)
        abandon_crawls(connection, job_id)
        set_job(connection, job_id, state=JobState.CANCELLED, finished_at=job.finished_at or now(connection))
        if job.state != JobState.CANCELLED and (left := job.total - finished_items(job)):
            note_endings(
                connection, job_id, now(connection), {(Outcome.SKIPPED.value, Reason.CANCELLED.value): left}
            )

    store.write(cancel)


def set_priority(store: Store, job_id: int, priority: int) -> None:
    store.write(lambda connection: set_job(connection, get_job(connection, job_id).id, priority=priority))


def delete_job(store: Store, job_id: int) -> None:
    """Its queue goes. Scores, results, evidence and verdicts stay."""

    def check(connection: Connection) -> None:
        job = get_job(connection, job_id, lock=True)
        _require(job, "deleted before it is cancelled", JobState.DONE, JobState.CANCELLED, JobState.FAILED)
        forget_crawls(connection, job_id)
        if job.state == JobState.FAILED:
            set_job(connection, job_id, state=JobState.CANCELLED)

    store.write(check)
    remove_job(store, job_id)


def _reopen(connection: Connection, job: JobRow, pool: str | None) -> None:
    if pool is not None:
        take_back_job(connection, job.id)
    reopen_lanes(connection, job.id)
    if job.state == JobState.FAILED:
        forgive_strikes(connection, job.id)
    message = None if job.state == JobState.FAILED else job.message
    void = dict.fromkeys(["finished_at", "warning", "pace"])
    set_job(connection, job.id, state=JobState.RUNNING, pool=pool or job.pool, message=message, **void)


def _require(job: JobRow, action: str, *states: JobState) -> None:
    if job.state not in states:
        raise Conflict(f"Job {job.id} is {job.state}, so it cannot be {action}.")
