"""A job that stays open for what a watch finds. It gives way to a new one, so that it ends and is pruned."""

import json
import secrets

from sqlalchemy import ColumnElement, Connection, select

from reports.verdicts.policy import current_chain_id
from store.codes import CLUSTER_POOL, JobState
from store.database import now, serialise
from store.queue.job_options import JobOptions
from store.queue.jobs import JobRow, add_job, get_job, set_job
from store.schema.queue import jobs

OPEN_SECONDS = 3600
_KEY = "standing "
_OPEN = jobs.c.state.in_([JobState.RUNNING, JobState.PAUSED]) & ~jobs.c.sealed


def standing_job(connection: Connection, purpose: str, options: JobOptions, priority: int) -> JobRow:
    """Locked, with the policy's chain and these options. One that an operator has paused stays the one."""
    serialise(connection, _KEY + purpose)
    chain_id, wanted = current_chain_id(connection), json.loads(json.dumps(options.to_json()))
    query = select(jobs).where(_open_for(purpose), jobs.c.pool == CLUSTER_POOL).order_by(jobs.c.id)
    for job in connection.execute(query.with_for_update()).all():
        if job.state == JobState.PAUSED or (job.chain_id, job.options) == (chain_id, wanted):
            return job
        seal_job(connection, job.id)
    key = f"{_KEY}{purpose} {secrets.token_hex(8)}"
    values = {"inputs": [], "options": wanted, "chain_id": chain_id, "idempotency_key": key}
    return get_job(connection, add_job(connection, pool=CLUSTER_POOL, priority=priority, **values), lock=True)


def is_paused(connection: Connection, purpose: str) -> bool:
    paused = select(jobs.c.id).where(_open_for(purpose), jobs.c.state == JobState.PAUSED)
    return connection.scalar(paused.limit(1)) is not None


def seal_job(connection: Connection, job_id: int) -> None:
    set_job(connection, job_id, sealed=True)


def seal_old_jobs(connection: Connection) -> None:
    time = now(connection)
    old = ~jobs.c.created_at.between(time - OPEN_SECONDS, time + OPEN_SECONDS)
    standing = _OPEN & jobs.c.idempotency_key.startswith(_KEY) & (jobs.c.state == JobState.RUNNING)
    for job_id in connection.scalars(select(jobs.c.id).where(standing, old)).all():
        seal_job(connection, job_id)


def _open_for(purpose: str) -> ColumnElement[bool]:
    return _OPEN & jobs.c.idempotency_key.startswith(f"{_KEY}{purpose} ", autoescape=True)
