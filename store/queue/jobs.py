"""A job's row: its lock and its counts."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select, update

from store.codes import Outcome
from store.errors import NotFound
from store.schema.queue import jobs

JobRow = Row[Any]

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


def set_job(connection: Connection, job_id: int, **values: Any) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))


def add_counts(connection: Connection, job_id: int, counts: Mapping[str, int]) -> None:
    if changes := {str(name): jobs.c[name] + count for name, count in sorted(counts.items()) if count}:
        set_job(connection, job_id, **changes)


def finished_items(job: JobRow) -> int:
    return sum(getattr(job, outcome) for outcome in Outcome)
