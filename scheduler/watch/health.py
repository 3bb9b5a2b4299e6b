"""The only writer of `watches`: who reads each, how far, and how that goes."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, select, update

from store.bulk import insert_all
from store.database import now
from store.queue.clock import queue_time
from store.queue.contacts import ABANDONED_SECONDS
from store.schema.watching import watches

TURN_SECONDS = 6.0
"""For this long a reader has the watch to itself. If it dies, another goes on from the same position."""


class Reading(NamedTuple):
    lines: int = 0
    unreadable: int = 0
    problem: str | None = None
    position: Any = None
    """Anything that JSON can hold. None leaves it as it is."""
    caught_up_at: float | None = None
    """By the queue's clock: all that was written before has now been read."""


class _NewWatch(NamedTuple):
    name: str
    caught_up_at: float
    checked_at: float


def watch_row(connection: Connection, name: str) -> Row[Any]:
    """Locked. It is made if the watch is new."""
    insert_all(connection, watches, [_NewWatch(name, queue_time(connection), now(connection))])
    return connection.execute(select(watches).where(watches.c.name == name).with_for_update()).one()


def take_turn(connection: Connection, name: str, holder: str) -> Row[Any] | None:
    """Take or renew the right to read the watch. None while another has it."""
    row, time = watch_row(connection, name), queue_time(connection)
    if row.holder != holder and row.held_until > time:
        return None
    _set(connection, name, holder=holder, held_until=time + TURN_SECONDS)
    return row


def give_up_turn(connection: Connection, name: str) -> None:
    _set(connection, name, held_until=0)


def note_reading(connection: Connection, name: str, reading: Reading) -> None:
    """Call it in the transaction that stores what was read, so that nothing counts twice or never."""
    watch_row(connection, name)
    time = now(connection)
    news = {
        "position": reading.position,
        "caught_up_at": reading.caught_up_at,
        "last_line_at": time if reading.lines else None,
    }
    _set(
        connection,
        name,
        checked_at=time,
        lines=watches.c.lines + reading.lines,
        unreadable=watches.c.unreadable + reading.unreadable,
        problem=reading.problem,
        **{column: value for column, value in news.items() if value is not None},
    )


def all_read_until(connection: Connection) -> float:
    """By the queue's clock."""
    time = queue_time(connection)
    slowest = select(func.min(watches.c.caught_up_at)).where(
        watches.c.caught_up_at > time - ABANDONED_SECONDS
    )
    return connection.scalar(slowest) or time


def forget_watches(connection: Connection, unchecked_since: float) -> None:
    connection.execute(delete(watches).where(watches.c.checked_at < unchecked_since))


def _set(connection: Connection, watch: str, **values: Any) -> None:
    connection.execute(update(watches).where(watches.c.name == watch).values(values))
