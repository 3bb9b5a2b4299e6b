"""A job's row: its lock and its counts."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from store.codes import JobState, Outcome
from store.database import Store, now
from store.errors import NotFound
from store.schema.queue import items, jobs, lanes

JobRow = Row[Any]
REMOVED_AT_ONCE = 20_000

# Statements that run many times a second are built once: building one costs more than running it.
_JOB = select(jobs).where(jobs.c.id == bindparam("id"))
_NEWEST = select(func.max(jobs.c.id))
_LOCKED_JOB = _JOB.with_for_update()


def get_job(connection: Connection, job_id: int, *, lock: bool = False) -> JobRow:
    """With `lock`, nobody else changes the job's queue until the transaction ends."""
    query = _LOCKED_JOB if lock else _JOB
    job = connection.execute(query, {"id": job_id}).first() if abs(job_id) < 2**63 else None
    if job is None:
        raise NotFound(f"There is no job {job_id}. `pixsieve jobs list` shows them all.")
    return job


def newest_job_id(connection: Connection) -> int:
    """Ids only rise, so they order events where a clock could not be trusted to."""
    return connection.scalar(_NEWEST) or 0


def add_job(connection: Connection, **values: Any) -> int:
    new = insert(jobs).values(state=JobState.RUNNING, created_at=now(connection), **values)
    return int(connection.execute(new.returning(jobs.c.id)).scalar_one())


def set_job(connection: Connection, job_id: int, **values: Any) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))


def add_counts(connection: Connection, job_id: int, counts: Mapping[str, int]) -> None:
    if changes := {str(name): jobs.c[name] + count for name, count in sorted(counts.items()) if count}:
        set_job(connection, job_id, **changes)


def remove_job(store: Store, job_id: int) -> None:
    """With its lanes and items: in pieces, so that other commands get their turn at the store."""
    some = select(items.c.id).where(items.c.job_id == job_id).limit(REMOVED_AT_ONCE)
    while store.write(
        lambda connection: connection.execute(delete(items).where(items.c.id.in_(some))).rowcount
    ):
        pass
    with store.transaction() as connection:
        connection.execute(delete(lanes).where(lanes.c.job_id == job_id))
        connection.execute(delete(jobs).where(jobs.c.id == job_id))


def finished_items(job: JobRow) -> int:
    return sum(getattr(job, outcome) for outcome in Outcome)
