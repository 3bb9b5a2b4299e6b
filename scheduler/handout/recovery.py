"""Taking back the batches of processes that died, and sending again the messages that were lost."""

from sqlalchemy import Connection, select

from scheduler.handout.plan import Assignment
from store.database import Store
from store.queue.clock import queue_time
from store.queue.jobs import get_job
from store.queue.lanes import forget_pauses
from store.queue.leases import LEASE_SECONDS, note_published, take_back
from store.queue.processes import forget_processes
from store.schema.queue import batches, jobs

REPUBLISH_SECONDS = 4
FORGET_SECONDS = 10 * LEASE_SECONDS


def take_back_expired(store: Store) -> None:
    """In any pool: a dead scan's batches hold parts of hosts' allowances that others need."""
    with store.read() as connection:
        query = select(batches.c.job_id).where(batches.c.lease_until < queue_time(connection)).distinct()
        job_ids = connection.scalars(query).all()
    for job_id in job_ids:
        store.write(lambda connection: _take_back(connection, job_id))  # noqa: B023


def unstarted(store: Store, pool: str) -> list[Assignment]:
    """The batches whose message seems lost. A message that comes twice does no harm."""
    with store.read() as connection:
        time = queue_time(connection)
        query = select(batches.c.id, batches.c.process_id).join(jobs, jobs.c.id == batches.c.job_id)
        late = query.where(
            jobs.c.pool == pool, ~batches.c.started, batches.c.published_at < time - REPUBLISH_SECONDS
        )
        found = [Assignment(*row) for row in connection.execute(late)]
    if found:
        store.write(lambda connection: note_published(connection, [one.batch_id for one in found]))
    return found


def forget_the_past(connection: Connection) -> None:
    long_ago = queue_time(connection) - FORGET_SECONDS
    forget_processes(connection, long_ago)
    forget_pauses(connection, long_ago)


def _take_back(connection: Connection, job_id: int) -> None:
    get_job(connection, job_id, lock=True)
    query = select(batches.c.id, batches.c.started).where(
        batches.c.job_id == job_id, batches.c.lease_until < queue_time(connection)
    )
    expired = connection.execute(query.with_for_update()).all()
    take_back(connection, [batch.id for batch in expired if batch.started], strike=True)
    take_back(connection, [batch.id for batch in expired if not batch.started])
