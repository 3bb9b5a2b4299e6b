"""A zone's serial. It is a stored counter, so it never falls, whatever the clock does."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from reports.audit import last_event_id
from store.bulk import insert_all, replacing
from store.database import Store, now, serialise
from store.errors import StoreError
from store.schema.blocklist import rulings, zone_serial
from store.schema.evidence import sources


class _Serial(NamedTuple):
    id: int
    serial: int
    stamp: str


def stamp_of(connection: Connection) -> str:
    """It differs whenever the verdicts or the rulings in force may."""
    # A reader that may not write sees a ruling end, though no event records that.
    ended = select(func.count()).where(rulings.c.expires_at <= now(connection))
    verdicts = connection.execute(select(func.count(), func.sum(sources.c.judged))).one()
    return " ".join(map(str, [last_event_id(connection), connection.scalar(ended), *verdicts]))


def serial_for(store: Store, stamp: str) -> int:
    """The last serial if it was given to this stamp, or else the next."""

    def due(connection: Connection) -> tuple[int, bool]:
        last = connection.execute(select(zone_serial)).first()
        if last is None:  # by the time, so that a new store's zone replaces that of an earlier store
            return int(now(connection)), True
        return last.serial + (last.stamp != stamp), last.stamp != stamp

    def advance(connection: Connection) -> int:
        serialise(connection, "zone serial")
        serial, _ = due(connection)
        insert_all(connection, zone_serial, [_Serial(1, serial, stamp)], replacing("serial stamp"))
        return serial

    with store.read() as connection:
        serial, is_new = due(connection)
    try:
        return store.write(advance) if is_new else serial
    except StoreError:  # a helper may have leave only to read
        return serial
