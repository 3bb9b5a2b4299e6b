"""The names whose entry on the list may have changed. Publishing looks at these, and not at the store."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection

from store.bulk import insert_all
from store.database import now
from store.schema.blocklist import unpublished


class Origin(StrEnum):
    SOURCE = "source"
    RULING = "ruling"


class _Note(NamedTuple):
    origin: str
    name: str
    at: float
    asked: bool


def note_unpublished(
    connection: Connection, origin: Origin, names: Iterable[str], *, asked: bool = False
) -> None:
    """In the transaction that changes them. The brake never holds what a person has `asked` for by name."""
    time = now(connection)
    insert_all(connection, unpublished, [_Note(origin.value, name, time, asked) for name in names])
