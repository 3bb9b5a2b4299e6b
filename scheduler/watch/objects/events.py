"""The only writer of `object_events`. An event only says where to look, so its order does not matter."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from store.bulk import among, insert_all
from store.keys import key_of
from store.names.extents import Extent
from store.names.s3_urls import SCHEME
from store.schema.objects import object_events
from store.schema.watching import watches


class _Event(NamedTuple):
    watch: int
    url: str


def watched_buckets(connection: Connection) -> list[Extent]:
    """From the store, because in a cluster only the scheduler has the setting."""
    return [Extent(name) for name in connection.scalars(select(watches.c.name)) if name.startswith(SCHEME)]


def add_events(connection: Connection, urls: Collection[str]) -> int:
    """Count those that a watch covers. The others are dropped."""
    extents = watched_buckets(connection)
    events = [_Event(key_of(extent.text), url) for url in urls for extent in extents if extent.covers(url)]
    insert_all(connection, object_events, events)
    return len({event.url for event in events})


def oldest_events(connection: Connection, watch: int, most: int) -> dict[int, str]:
    """URLs by id."""
    query = select(object_events).where(object_events.c.watch == watch).order_by(object_events.c.id)
    return {row.id: row.url for row in connection.execute(query.limit(most))}


def forget_events(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(delete(object_events).where(among(connection, object_events.c.id, ids)))


def forget_other_events(connection: Connection, watches: Collection[int]) -> None:
    connection.execute(delete(object_events).where(object_events.c.watch.not_in(watches)))
