"""Ending the jobs that have nothing left to do."""

from functools import partial

from sqlalchemy import ColumnElement, Connection, Table, bindparam, select

from reports.blocklist.publisher import publish_changes
from reports.verdicts.deletions import forget_deleted
from reports.verdicts.judging import catch_up
from reports.verdicts.tenants import sources_within
from scheduler.crawl.conclusions import settle_rechecks
from scheduler.crawl.rounds import IS_CRAWLING
from store.codes import JobState, Outcome
from store.database import Store, now
from store.names.extents import Extent
from store.queue.jobs import JobRow, get_job, set_job
from store.schema.queue import items, jobs

_ALL_ENDED = jobs.c.total == sum(jobs.c[outcome] for outcome in Outcome)
_IS_OVER = (jobs.c.state == JobState.RUNNING) & jobs.c.sealed & _ALL_ENDED & ~IS_CRAWLING
_OVER_IN_POOL = select(jobs.c.id).where(jobs.c.pool == bindparam("pool"), _IS_OVER)


def finish_jobs(store: Store, pool: str) -> None:
    with store.read() as connection:
        job_ids = connection.scalars(_OVER_IN_POOL, {"pool": pool}).all()
    for job_id in job_ids:
        store.write(lambda connection: _wrap_up(connection, job_id))  # noqa: B023
        # Whoever sees the job done also sees its verdicts, and their changes of the list.
        catch_up(store, everything=True)
        publish_changes(store)
        store.write(lambda connection: _mark_done(connection, job_id))  # noqa: B023


def _wrap_up(connection: Connection, job_id: int) -> None:
    job = get_job(connection, job_id, lock=True)
    if not job.message and not job.bad_lines:
        _forget_deleted_files(connection, job)
    if warning := settle_rechecks(connection, job_id):
        set_job(connection, job_id, warning=warning)


def _mark_done(connection: Connection, job_id: int) -> None:
    get_job(connection, job_id, lock=True)
    if connection.scalar(select(jobs.c.id).where(jobs.c.id == job_id, _IS_OVER)):
        set_job(connection, job_id, state=JobState.DONE, finished_at=now(connection))


def _forget_deleted_files(connection: Connection, job: JobRow) -> None:
    """What a whole folder, bucket or tenant no longer holds is no longer evidence against it.

    A file is gone if it was seen before this job began, and the job's listing lacks it. Which job saw it
    last proves nothing, because jobs overlap.
    """
    for extent in filter(None, map(Extent.of_input, job.inputs)):
        for source in sources_within(connection, extent):
            forget_deleted(connection, partial(_is_unlisted, job.id, source.name))


def _is_unlisted(job_id: int, source: str, table: Table) -> ColumnElement[bool]:
    listed = select(items.c.id).where(items.c.job_id == job_id, items.c.key == table.c.key).exists()
    return (table.c.source == source) & (table.c.newest_job_id < job_id) & ~listed
