"""Handing out leased batches to the worker processes that have room."""

from sqlalchemy import Connection, bindparam, exists, select

from scheduler.handout.capacity import capacities
from scheduler.handout.lending import lend_hosts
from scheduler.handout.plan import Assignment, Plan, ready_lanes
from store.codes import URGENT_PRIORITY, JobState, State
from store.database import Store, serialise
from store.queue.clock import queue_time
from store.queue.jobs import get_job
from store.queue.leases import in_state
from store.schema.queue import items, jobs

_ANY_PRIORITY = -(2**31)
_HAS_SUSPECTS = exists().where(items.c.job_id == jobs.c.id, in_state(State.SUSPECT))
_WANTING = (
    select(jobs.c.id, jobs.c.priority, _HAS_SUSPECTS.label("suspects"))
    .where(jobs.c.pool == bindparam("pool"), jobs.c.state == JobState.RUNNING)
    .where(jobs.c.priority >= bindparam("least"))
    .where(_HAS_SUSPECTS | ready_lanes(jobs.c.id).exists())
    .order_by(jobs.c.priority.desc(), jobs.c.served_at, jobs.c.id)
)


def hand_out(store: Store, pool: str) -> list[Assignment]:
    """Jobs go by priority, and take turns among equals. Two schedulers may call this at once."""
    lend_hosts(store)
    with store.read() as connection:
        workers = capacities(connection, pool)
        least = _ANY_PRIORITY if any(worker.room for worker in workers) else URGENT_PRIORITY
        values = {"pool": pool, "time": queue_time(connection), "least": least}
        wanting = connection.execute(_WANTING, values).all()
    quarantine = any(job.suspects for job in wanting)
    assignments: list[Assignment] = []
    for position, job in enumerate(wanting):
        equals = sum(other.priority == job.priority for other in wanting[position:])
        made, full = store.write(lambda connection: _serve(connection, job.id, pool, equals, quarantine))  # noqa: B023
        assignments += made
        if full and not quarantine:
            break
    return assignments


def _serve(
    connection: Connection, job_id: int, pool: str, equals: int, quarantine: bool
) -> tuple[list[Assignment], bool]:
    """The job's new batches, and whether the workers are now full."""
    serialise(connection, "handout")
    job = get_job(connection, job_id, lock=True)
    if job.state != JobState.RUNNING or job.pool != pool:
        return [], False
    workers = capacities(connection, pool, for_urgent=job.priority >= URGENT_PRIORITY)
    able = [worker for worker in workers if job.chain_id not in worker.refused_chains]
    able.sort(key=lambda worker: not worker.has_browser)  # a suspect may need one
    plan = Plan(connection, job, able)
    if quarantine and able:
        # One process is left to run dry and then gets the suspects by themselves, so a death has one cause.
        if able[0].idle:
            plan.add_suspects(able[0])
        able = able[1:]
    plan.fill(able, sum(worker.room for worker in able) // equals)
    return plan.write(), not any(worker.room for worker in workers)
