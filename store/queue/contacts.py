"""Which hosts the workers were told to ask, and when: their own look-ups turn up in a watched log."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select

from store.bulk import among, insert_all, replacing
from store.queue.clock import queue_time
from store.schema.watching import contacts, watches

ABANDONED_SECONDS = 7 * 86400
"""A watch that has not been read for this long is taken to be gone."""

_A_WATCH = select(watches.c.name).where(watches.c.caught_up_at > bindparam("since")).limit(1)


class _Contact(NamedTuple):
    host: str
    at: float


def note_contacts(connection: Connection, hosts: Collection[str]) -> None:
    """Call it before the workers can know of these hosts, so that no line of a log comes first."""
    time = queue_time(connection)
    if connection.scalar(_A_WATCH, {"since": time - ABANDONED_SECONDS}):
        insert_all(connection, contacts, [_Contact(host, time) for host in sorted(hosts)], replacing("at"))


def contacted(connection: Connection, hosts: Collection[str], since: float) -> set[str]:
    query = select(contacts.c.host).where(among(connection, contacts.c.host, hosts), contacts.c.at >= since)
    return set(connection.scalars(query))


def forget_contacts(connection: Connection, before: float) -> None:
    connection.execute(delete(contacts).where(contacts.c.at < before))
