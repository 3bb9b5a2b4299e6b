"""Taking back the batches of processes that died, and sending again the messages that were lost."""

from sqlalchemy import Connection, delete, select, update

from scheduler.handout.plan import Assignment
from store.database import Store, now
from store.queue.jobs import get_job
from store.queue.leases import LEASE_SECONDS, take_back
from store.schema.queue import batches, hosts, jobs, processes

REPUBLISH_SECONDS = 4
FORGET_SECONDS = 10 * LEASE_SECONDS


def take_back_expired(store: Store) -> None:
    """In any pool: a dead scan's batches hold parts of hosts' allowances that others need."""
    with store.read() as connection:
        query = select(batches.c.job_id).where(batches.c.lease_until < now(connection)).distinct()
        job_ids = connection.scalars(query).all()
    for job_id in job_ids:
        store.write(lambda connection: _take_back(connection, job_id))  # noqa: B023


def unstarted(store: Store, pool: str) -> list[Assignment]:
    """The batches whose message seems lost. A message that comes twice does no harm."""
    with store.read() as connection:
        time = now(connection)
        query = select(batches.c.id, batches.c.process_id).join(jobs, jobs.c.id == batches.c.job_id)
        late = query.where(
            jobs.c.pool == pool, ~batches.c.started, batches.c.published_at < time - REPUBLISH_SECONDS
        )
        found = [Assignment(*row) for row in connection.execute(late)]
    if found:
        again = (
            update(batches).where(batches.c.id.in_([one.batch_id for one in found])).values(published_at=time)
        )
        store.write(lambda connection: connection.execute(again))
    return found


def forget_the_past(connection: Connection) -> None:
    long_ago = now(connection) - FORGET_SECONDS
    connection.execute(delete(processes).where(processes.c.seen_at < long_ago))
    connection.execute(delete(hosts).where(hosts.c.not_before < long_ago))


def _take_back(connection: Connection, job_id: int) -> None:
    get_job(connection, job_id, lock=True)
    query = select(batches.c.id, batches.c.started).where(
        batches.c.job_id == job_id, batches.c.lease_until < now(connection)
    )
    expired = connection.execute(query.with_for_update()).all()
    take_back(connection, [batch.id for batch in expired if batch.started], strike=True)
    take_back(connection, [batch.id for batch in expired if not batch.started])
