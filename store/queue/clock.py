"""The queue's clock, for leases, pauses and waits. It follows the database's, but never steps back.

A step forward ends every wait at once, which loses nothing. A step back would lengthen them all.
"""

from sqlalchemy import Connection, insert, select, update

from store import database
from store.schema.queue import clock

_STATE = select(clock.c.correction, clock.c.latest)


def queue_time(connection: Connection) -> float:
    return database.carried_forward(connection, _read)


def keep_time(connection: Connection) -> None:
    """Call this every few seconds: after a step back, the queue's clock stands still until the next call."""
    database.serialise(connection, "clock")
    old, time = connection.execute(_STATE).first(), database.read_clock(connection)
    if old is None:
        connection.execute(insert(clock).values(id=1, correction=0, latest=time))
        return
    correction = max(old.correction, old.latest - time)
    connection.execute(update(clock).values(correction=correction, latest=time + correction))


def _read(connection: Connection) -> float:
    state, time = connection.execute(_STATE).first(), database.read_clock(connection)
    return max(time + state.correction, state.latest) if state else time
