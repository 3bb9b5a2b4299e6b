"""The only writer of `splits`: the patterns that give each tenant of a bucket or folder its own verdict."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, delete, select, update

from reports.verdicts.judging import catch_up
from reports.verdicts.policy import lock_policy
from reports.verdicts.results import move_results
from reports.verdicts.sightings import NewSighting, move_sightings
from reports.verdicts.sources import Attempt, note_attempts
from store.bulk import insert_all
from store.codes import Basis
from store.database import Store
from store.errors import NotFound
from store.names.extents import Extent, Splits
from store.names.file_names import name_of_path
from store.names.source_names import SourceKind
from store.schema.evidence import results, sightings, sources
from store.schema.objects import splits

CHUNK_ROWS = 5000
_LAST_CHARACTER = chr(0x10FFFF)


class _Split(NamedTuple):
    pattern: str


def load_splits(connection: Connection) -> Splits:
    return Splits(connection.scalars(select(splits.c.pattern)))


def overlapping(connection: Connection, extent: Extent) -> Sequence[Row[Any]]:
    """The rows of the sources that may hold something of the extent: those around it, and those in it."""
    root, name = name_of_path(extent.root), sources.c.name
    around = [root[:end] or "/" for end, character in enumerate(root) if character == "/"]
    starts = [root] if extent.is_bucket else [root, "file:"]  # how a path that is not UTF-8 is kept
    which = [name.in_(around), *((name >= start) & (name < start + _LAST_CHARACTER) for start in starts)]
    kind = SourceKind.bucket if extent.is_bucket else SourceKind.folder
    query = select(sources).where(sources.c.kind == kind.value)
    found = {row.name: row for one in which for row in connection.execute(query.where(one))}
    return [found[name] for name in sorted(found)]


def sources_within(connection: Connection, extent: Extent) -> list[Row[Any]]:
    """The rows of the sources that a listing of the extent shows whole."""
    known = load_splits(connection)
    return [
        row
        for row in overlapping(connection, extent)
        if extent.covers_source(row.name) and (row.name == extent.source or known.is_tenant(row.name))
    ]


def split(store: Store, pattern: Extent) -> None:
    """Its matches are tenants from here on, whichever scan or watch sees them, and take their evidence."""
    ours = splits.c.pattern == pattern.text

    def add(connection: Connection) -> None:
        lock_policy(connection)  # any batch that is recorded afterwards knows of it
        insert_all(connection, splits, [_Split(pattern.text)])

    with store.read() as connection:
        if connection.scalar(select(splits.c.settled).where(ours)):
            return
    store.write(add)
    _regroup(store, pattern, lambda source: source)
    store.write(lambda connection: connection.execute(update(splits).where(ours).values(settled=True)))


def join(store: Store, pattern: Extent) -> None:
    """Undo a split. The tenants' evidence goes to the bucket or folder around them."""

    def remove(connection: Connection) -> None:
        lock_policy(connection)
        if not connection.execute(delete(splits).where(splits.c.pattern == pattern.text)).rowcount:
            raise NotFound(f"Nothing is split by {pattern.text}. `pixsieve tenants list` shows the patterns.")

    store.write(remove)
    former = Splits([pattern.text])
    _regroup(store, pattern, lambda source: pattern.source if former.is_tenant(source) else source)


def _regroup(store: Store, pattern: Extent, otherwise: Callable[[str], str]) -> None:
    """`otherwise` says where a source's evidence goes that no tenant takes."""
    with store.read() as connection:
        known, old_sources = load_splits(connection), overlapping(connection, pattern)
    for old in old_sources:
        for table, move in [(results, _move_results), (sightings, _move_sightings)]:
            for rows in _evidence_of(store, table, old.name):
                owners = ((row, known.tenant_of(row.url) or otherwise(old.name)) for row in rows)
                if moving := [(row, owner) for row, owner in owners if owner != old.name]:
                    attempts = {Attempt(owner, old.kind, old.last_seen, 1, None) for _, owner in moving}
                    store.write(partial(_move, move, moving, attempts))
    catch_up(store, everything=True)


Moves = Sequence[tuple[Row[Any], str]]


def _move(
    move: Callable[[Connection, Moves], None], moving: Moves, attempts: set[Attempt], connection: Connection
) -> None:
    move(connection, moving)
    note_attempts(connection, attempts)


def _move_results(connection: Connection, moving: Moves) -> None:
    move_results(connection, {row.key: owner for row, owner in moving})


def _move_sightings(connection: Connection, moving: Moves) -> None:
    """A fair sample of a whole is one of each part, but that of a part is none of the whole."""
    old = moving[0][0].source
    whole = Extent.of_source(old)
    moved = [
        NewSighting(**row._asdict())._replace(
            source=owner, basis=row.basis if whole.covers_source(owner) else Basis.LISTED.value
        )
        for row, owner in moving
    ]
    move_sightings(connection, old, moved)


def _evidence_of(store: Store, table: Table, source: str) -> Iterator[Sequence[Row[Any]]]:
    query = rest = select(table).where(table.c.source == source).order_by(table.c.key).limit(CHUNK_ROWS)
    while True:
        with store.read() as connection:
            rows = connection.execute(rest).all()
        if not rows:
            return
        yield rows
        rest = query.where(table.c.key > rows[-1].key)
