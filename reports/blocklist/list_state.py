"""What the store keeps about the list as a whole, and about each of its parts."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from reports.blocklist.entries import Part
from reports.blocklist.suspects import Tally
from store.bulk import insert_all, replacing
from store.database import now, serialise
from store.schema.blocklist import list_parts, publisher


class Publisher(NamedTuple):
    id: int = 1
    revision: int = 0
    """It rises with every change of the list, whatever the clock does, so it is also a zone's serial."""
    basis: str = ""
    """Whose verdicts are trusted. When that changes, all entries are looked at again."""
    upgraded_at: float = 0
    """Set from an upgrade until the first publication. What happened before it is no news."""


@dataclass
class PartState:
    part: Part
    given_out: bool = False
    """A file, a feed or a helper has had it. Until then the brake has nothing to guard."""
    size: int = 0
    tally: Tally = field(default_factory=Tally)
    held: dict[str, int] = field(default_factory=dict)
    """How many changes wait, by the trait that they wait for."""


def lock_list(connection: Connection) -> None:
    serialise(connection, "published")


def load_publisher(connection: Connection) -> Publisher:
    return Publisher(*connection.execute(select(*publisher.c[Publisher._fields])).first() or ())


def save_publisher(connection: Connection, new: Publisher) -> None:
    insert_all(connection, publisher, [new], replacing("revision basis upgraded_at"))


def raise_revision(connection: Connection) -> None:
    """The first goes by the time, so that a new store's zone replaces that of an earlier store."""
    old = load_publisher(connection)
    save_publisher(
        connection, old._replace(revision=old.revision + 1 if old.revision else int(now(connection)))
    )


def load_parts(connection: Connection) -> dict[Part, PartState]:
    found = {
        Part(row.part): PartState(Part(row.part), row.given_out, row.size, Tally(**row.tally), row.held)
        for row in connection.execute(select(list_parts))
    }
    return {part: found.get(part) or PartState(part) for part in Part}


def save_part(connection: Connection, state: PartState) -> None:
    values = vars(state) | {"part": state.part.value, "tally": vars(state.tally)}
    if not connection.execute(
        update(list_parts).where(list_parts.c.part == state.part).values(values)
    ).rowcount:
        connection.execute(insert(list_parts).values(values))
