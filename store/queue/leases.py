"""Batches and their leases. A batch may change the store only while its row exists."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, case, delete, literal_column, select, update

from store.bulk import among
from store.codes import State
from store.database import now
from store.schema.queue import batches, grants, items, lanes

LEASE_SECONDS = 25.0
OVERDUE_SECONDS = 6.0
"""By then a batch's message has been sent twice."""
START_WINDOW_SECONDS = 3.0
"""How long a batch may start requests to a throttled host. Then its share of the host goes back."""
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


def in_state(state: State) -> ColumnElement[bool]:
    # Written out, because a partial index cannot be chosen for a parameter.
    return items.c.outcome == literal_column(f"'{state}'")


def start_batch(connection: Connection, batch_id: int, process_id: str) -> Row[Any] | None:
    """None for a batch that was taken back, or whose message came twice."""
    return connection.execute(
        update(batches)
        .where(batches.c.id == batch_id, batches.c.process_id == process_id, ~batches.c.started)
        .values(started=True, lease_until=now(connection) + LEASE_SECONDS)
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
        update(batches).where(batches.c.id.in_(free)).values(lease_until=now(connection) + LEASE_SECONDS)
    )
    return set(connection.scalars(select(batches.c.id).where(mine)))


def overdue(connection: Connection, process_id: str) -> list[int]:
    """The process's batches whose message has not come."""
    late = batches.c.lease_until < now(connection) + LEASE_SECONDS - OVERDUE_SECONDS
    query = select(batches.c.id).where(batches.c.process_id == process_id, ~batches.c.started, late)
    return list(connection.scalars(query))


def is_held(connection: Connection, batch_id: int) -> bool:
    """The answer lasts as long as the caller holds the job's lock."""
    return connection.scalar(select(batches.c.id).where(batches.c.id == batch_id)) is not None


def end_batches(connection: Connection, batch_ids: Collection[int]) -> None:
    connection.execute(delete(grants).where(among(connection, grants.c.batch_id, batch_ids)))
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
