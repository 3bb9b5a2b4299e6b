"""Finding sources by a part of their name.

The names have a table of their own, written once for each source. On `sources`, which every batch updates,
a trigram index would slow the recording.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select

from reports.search import search_for
from store.bulk import insert_all
from store.database import Store, allow_pauses, serialise
from store.schema.evidence import sources
from store.schema.summaries import source_names

SHORTEST_PART = 3
"""An index of trigrams cannot find less, so a shorter text is matched at the start of names only."""
TRIGRAM_INDEX = "source_names_by_trigram"


class _Name(NamedTuple):
    name: str


def note_names(connection: Connection, names: Collection[str]) -> None:
    insert_all(connection, source_names, [_Name(name) for name in sorted(names)])


def forget_names(connection: Connection, which: ColumnElement[bool]) -> int:
    return connection.execute(delete(source_names).where(which)).rowcount


def index_names(store: Store) -> None:
    """Not part of the schema, because a store must also work where the extension cannot be had."""
    if store.is_sqlite:
        return
    with store.transaction() as connection:
        serialise(connection, "schema")
        allow_pauses(connection)
        if connection.exec_driver_sql(f"SELECT to_regclass('{TRIGRAM_INDEX}')").scalar() is None:
            connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            connection.exec_driver_sql(
                f"CREATE INDEX {TRIGRAM_INDEX} ON source_names USING gin (name gin_trgm_ops)"
            )


def name_matches(
    connection: Connection, text: str, name: ColumnElement[str] = sources.c.name
) -> ColumnElement[bool]:
    if len(text) < SHORTEST_PART and text.isascii():
        return (name >= text.lower()) & (name < text.lower() + chr(0x10FFFF))
    return search_for(connection, text, source_names.c.name).matches(name)


def matching_names(connection: Connection, text: str, limit: int) -> list[str]:
    """In no order."""
    query = select(source_names.c.name).where(name_matches(connection, text, source_names.c.name))
    return list(connection.scalars(query.limit(limit)))
