"""Reading subscribed lists from the store: whole, or just what bears on some hosts."""

from collections.abc import Collection, Iterator
from itertools import islice
from weakref import WeakValueDictionary

from sqlalchemy import Connection, func, select

from reports.blocklist.listings import Listings, Version
from reports.blocklist.name_set import NameSet, blocks_holding, entry_in, key_for, own_range
from store.bulk import among
from store.schema.blocklist import subscribed_blocks, subscriptions

BLOCKS_AT_ONCE = 500
HOSTS_AT_ONCE = 1000
FEW_HOSTS = 20
"""For so few, the database finds the blocks. For more, their index is read once and kept."""

_blocks = subscribed_blocks.c
# A version never changes, and its id is random, so all of a process's readers can share it.
_loaded: WeakValueDictionary[int, NameSet] = WeakValueDictionary()
_indexes: dict[int, list[str]] = {}


def version_ids(connection: Connection, *, past_the_brake: bool = False) -> dict[str, int]:
    own = subscriptions.c
    rows = connection.execute(select(own.name, own.version, own.held, own.held_version).order_by(own.name))
    found = {row.name: row.held_version if past_the_brake and row.held else row.version for row in rows}
    return {name: id for name, id in found.items() if id is not None}


def load_versions(connection: Connection, *, past_the_brake: bool = False) -> dict[str, Version]:
    """The connection must be a snapshot."""
    found = {}
    for name, id in version_ids(connection, past_the_brake=past_the_brake).items():
        if (names := _loaded.get(id)) is None:
            names = _loaded[id] = NameSet(list(stored_blocks(connection, id)))
        found[name] = Version(id, names)
    return found


def stored_blocks(connection: Connection, version: int) -> Iterator[str]:
    query = select(_blocks.first, _blocks.lines).where(_blocks.version == version).order_by(_blocks.first)
    after = ""
    while rows := connection.execute(query.where(_blocks.first > after).limit(BLOCKS_AT_ONCE)).all():
        yield from (row.lines for row in rows)
        after = rows[-1].first


def listings_near(
    connection: Connection, hosts: Collection[str], *, past_the_brake: bool = False
) -> Listings:
    """The lists' entries for just these hosts, so name the domains above them too."""
    versions = version_ids(connection, past_the_brake=past_the_brake)
    for outdated in _indexes.keys() - versions.values() if not past_the_brake else ():
        _indexes.pop(outdated, None)
    entries: dict[str, dict[str, bool]] = {name: {} for name in versions}
    keys = iter(sorted(map(key_for, hosts)) if versions else ())
    while ranges := list(map(own_range, islice(keys, HOSTS_AT_ONCE))):
        for name, id in versions.items():
            names = NameSet(_blocks_for(connection, id, ranges))
            entries[name].update(entry_in(line) for one in ranges for line in names.between(*one))
    return Listings(entries)


def _blocks_for(connection: Connection, version: int, ranges: list[tuple[str, str]]) -> list[str]:
    mine = _blocks.version == version
    query = select(_blocks.first, _blocks.lines).where(mine).order_by(_blocks.first)
    if len(ranges) <= FEW_HOSTS and version not in _indexes:
        found: dict[str, str] = {}
        for low, high in ranges:
            start = select(func.max(_blocks.first)).where(mine, _blocks.first <= low).correlate(None)
            holding = _blocks.first >= func.coalesce(start.scalar_subquery(), low), _blocks.first < high
            found.update((row.first, row.lines) for row in connection.execute(query.where(*holding)))
        return [found[first] for first in sorted(found)]
    if not (firsts := _indexes.get(version)):
        firsts = _indexes[version] = list(connection.scalars(query.with_only_columns(_blocks.first)))
    wanted = {firsts[at] for one in ranges for at in blocks_holding(firsts, *one)}
    return [row.lines for row in connection.execute(query.where(among(connection, _blocks.first, wanted)))]
