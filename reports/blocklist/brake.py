"""What the brake holds back, for people to read."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from reports.blocklist.entries import Part
from reports.blocklist.suspects import HOW_TO_CONFIRM, in_words
from store.schema.blocklist import list_parts, subscriptions, waiting_entries

COLUMNS = ("id", "why", "number", "names")
HOLDS_SHOWN = 3
NAMES_SHOWN = 20
MEANWHILE = "Filters go on without that."
OF_SUBSCRIPTION = "subscription"


class Hold(NamedTuple):
    part: str
    trait: str
    """Or a subscription's name."""
    why: str
    number: int

    @property
    def id(self) -> str:
        return f"{self.part}/{self.trait}"


def size_against(part: Part, sizes: Mapping[Part, int]) -> int:
    """Overrides are few, so they are weighed against the whole list."""
    return sizes.get(part, 0) + (sizes.get(Part.VERDICTS, 0) if part is Part.OVERRIDES else 0)


def find_holds(connection: Connection, parts: Collection[Part] = tuple(Part)) -> list[Hold]:
    rows = connection.execute(select(*list_parts.c["part", "size", "held"]).order_by(list_parts.c.part)).all()
    sizes = {Part(row.part): row.size for row in rows}
    found = [
        Hold(part, one, in_words(one, number, size, of_overrides=part == Part.OVERRIDES), number)
        for part, _, held in rows
        if part in parts
        for size in [size_against(Part(part), sizes)]
        for one, number in held.items()
    ]
    query = select(*subscriptions.c["name", "held", "held_changes"]).where(subscriptions.c.held.is_not(None))
    return found + [Hold(OF_SUBSCRIPTION, *row) for row in connection.execute(query.order_by("name"))]


def why_held(connection: Connection, parts: Collection[Part] = tuple(Part)) -> str | None:
    """What waits, and how to confirm it."""
    reasons = list(dict.fromkeys(hold.why for hold in find_holds(connection, parts)))
    more = [f"{len(reasons) - HOLDS_SHOWN:,} more changes wait."] * (len(reasons) > HOLDS_SHOWN)
    return held_message(*reasons[:HOLDS_SHOWN], *more) if reasons else None


def held_message(*reasons: str) -> str:
    return " ".join([*reasons, MEANWHILE, HOW_TO_CONFIRM])


def list_holds(connection: Connection) -> list[dict[str, Any]]:
    """Rows of COLUMNS, each with the first few of its names."""
    waiting = waiting_entries.c

    def names(hold: Hold) -> list[str]:
        query = select(waiting.name).where(waiting.part == hold.part, waiting.status == hold.trait)
        return list(connection.scalars(query.order_by(waiting.name).limit(NAMES_SHOWN)))

    return [
        {"id": hold.id, "why": hold.why, "number": hold.number, "names": names(hold)}
        for hold in find_holds(connection)
    ]
