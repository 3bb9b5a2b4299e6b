"""Batches and their leases. A batch may change the store only while its row exists."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, case, delete, insert, literal_column, select, update

from store.bulk import among, insert_all
from store.codes import JobState, State
from store.database import now
from store.queue.clock import queue_time
from store.queue.contacts import note_contacts
from store.queue.jobs import set_job
from store.queue.lanes import LaneState
from store.schema.queue import batches, grants, items, lanes, loans

LEASE_SECONDS = 25.0
OVERDUE_SECONDS = 6.0
"""By then a batch's message has been sent twice."""
SUSPECT_STRIKES = 2
"""One death says nothing about the items in hand: machines fail and operators kill."""
GUILTY_STRIKES = SUSPECT_STRIKES + 3
"""By then an item has died once in a small batch and twice by itself."""


class Allowance(NamedTuple):
    """What one batch may ask of one host."""

    connections: int
    interval: float = 0.0
    """Seconds from the start of one request to the next."""
    share: float = 0.0
    """Its part of the host's rate; 0 for a host that is not throttled."""
    window: float = 0.0
    """Seconds in which requests may start. Then the batch's share of the host goes back."""
    longest_delay: float = 0.0
    """The longest Crawl-delay that the batch keeps to, should it learn of one."""


class Closure(NamedTuple):
    """Why a lane's items end without a request."""

    reason: str
    detail: str


class Terms(NamedTuple):
    """What the scheduler has decided about one lane of one batch. The worker only keeps to it."""

    allowance: Allowance | None
    closure: Closure | None = None
    knows_robots: bool = False
    """The robots.txt that the lane holds is recent enough to go by."""

    @classmethod
    def from_json(cls, values: Sequence[Any]) -> "Terms":
        allowance, closure, knows_robots = values
        return cls(allowance and Allowance(*allowance), closure and Closure(*closure), knows_robots)


class _Grant(NamedTuple):
    batch_id: int
    host: str
    connections: int
    share: float


def in_state(state: State) -> ColumnElement[bool]:
    # Written out, because a partial index cannot be chosen for a parameter.
    return items.c.outcome == literal_column(f"'{state}'")


def lease_items(
    connection: Connection,
    job_id: int,
    process_id: str,
    item_ids: Collection[int],
    terms: Mapping[LaneState, Terms],
    *,
    alone: bool,
) -> int:
    """Make a batch, and return its id. The caller holds the job's lock."""
    time = queue_time(connection)
    values = {"job_id": job_id, "process_id": process_id, "load": len(item_ids), "alone": alone}
    values |= {"published_at": time, "lease_until": time + LEASE_SECONDS}
    values["allowances"] = {lane.origin: given for lane, given in terms.items()}
    batch_id: int = connection.execute(insert(batches).returning(batches.c.id), values).scalar_one()
    held = [
        _Grant(batch_id, lane.host, given.allowance.connections, given.allowance.share)
        for lane, given in terms.items()
        if given.allowance and given.allowance.share
    ]
    insert_all(connection, grants, held)
    note_contacts(connection, {lane.host for lane in terms})
    leased = update(items).where(among(connection, items.c.id, item_ids))
    connection.execute(leased.values(outcome=State.LEASED.value, batch_id=batch_id))
    return batch_id


def note_published(connection: Connection, batch_ids: Collection[int]) -> None:
    again = update(batches).where(among(connection, batches.c.id, batch_ids))
    connection.execute(again.values(published_at=queue_time(connection)))


def start_batch(connection: Connection, batch_id: int, process_id: str) -> Row[Any] | None:
    """None for a batch that was taken back, or whose message came twice."""
    return connection.execute(
        update(batches)
        .where(batches.c.id == batch_id, batches.c.process_id == process_id, ~batches.c.started)
        .values(started=True, lease_until=queue_time(connection) + LEASE_SECONDS)
        .returning(batches)
    ).first()


def renew(connection: Connection, batch_ids: Collection[int]) -> set[int]:
    """Return those that are still held."""
    if not batch_ids:
        return set()
    mine = among(connection, batches.c.id, batch_ids)
    # A batch that is being recorded or taken back is passed over, so a heartbeat never waits.
    free = select(batches.c.id).where(mine).with_for_update(skip_locked=True)
    connection.execute(
        update(batches)
        .where(batches.c.id.in_(free))
        .values(lease_until=queue_time(connection) + LEASE_SECONDS)
    )
    return set(connection.scalars(select(batches.c.id).where(mine)))


def overdue(connection: Connection, process_id: str) -> list[int]:
    """The process's batches whose message has not come."""
    late = batches.c.lease_until < queue_time(connection) + LEASE_SECONDS - OVERDUE_SECONDS
    query = select(batches.c.id).where(batches.c.process_id == process_id, ~batches.c.started, late)
    return list(connection.scalars(query))


def is_held(connection: Connection, batch_id: int) -> bool:
    """The answer lasts as long as the caller holds the job's lock."""
    return connection.scalar(select(batches.c.id).where(batches.c.id == batch_id)) is not None


def carry_on(connection: Connection, batch_id: int, load: int, released: Mapping[str, int]) -> None:
    """After a report that is not the batch's last. `released` has each host's requests that still run."""
    connection.execute(update(batches).where(batches.c.id == batch_id).values(load=load))
    mine = grants.c.batch_id == batch_id
    if done := [host for host, running in released.items() if not running]:
        connection.execute(delete(grants).where(mine, among(connection, grants.c.host, done)))
    for host, running in released.items():
        if running:
            connection.execute(
                update(grants).where(mine, grants.c.host == host).values(connections=running, share=0)
            )


def abandon_batch(connection: Connection, batch_id: int) -> None:
    """As if its process had died: the scheduler takes it back at once, with a strike against its items."""
    connection.execute(update(batches).where(batches.c.id == batch_id).values(lease_until=0, started=True))


def end_batches(connection: Connection, batch_ids: Collection[int]) -> None:
    connection.execute(delete(grants).where(among(connection, grants.c.batch_id, batch_ids)))
    connection.execute(delete(loans).where(among(connection, loans.c.batch_id, batch_ids)))
    connection.execute(delete(batches).where(among(connection, batches.c.id, batch_ids)))


def take_back(connection: Connection, batch_ids: Collection[int], *, strike: bool = False) -> None:
    """Queue the batches' unfinished items again, at no cost in attempts. The caller holds the job's lock."""
    if not batch_ids:
        return
    held = among(connection, items.c.batch_id, batch_ids)
    connection.execute(
        update(lanes).where(lanes.c.id.in_(select(items.c.lane_id).where(held))).values(ready_at=0)
    )
    strikes = items.c.strikes + int(strike)
    state = case((strikes >= SUSPECT_STRIKES, State.SUSPECT.value), else_=State.WAITING.value)
    connection.execute(update(items).where(held).values(outcome=state, strikes=strikes, batch_id=None))
    end_batches(connection, batch_ids)


def take_back_job(connection: Connection, job_id: int) -> None:
    take_back(connection, connection.scalars(select(batches.c.id).where(batches.c.job_id == job_id)).all())


def fail_job(connection: Connection, job_id: int, message: str) -> None:
    """Stop it until somebody resumes it. The caller holds its lock."""
    take_back_job(connection, job_id)
    set_job(connection, job_id, state=JobState.FAILED, message=message, finished_at=now(connection))


def forgive_strikes(connection: Connection, job_id: int) -> None:
    """For a job that failed as a whole, which was no fault of its items."""
    suspects = update(items).where(items.c.job_id == job_id, in_state(State.SUSPECT))
    connection.execute(suspects.values(outcome=State.WAITING.value, strikes=0))
