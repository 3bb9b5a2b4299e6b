"""The brake that files, feeds and the helper share: a list that changes too much waits for a person.

The store keeps each half of the list as it was last published. The halves are held back apart, so an
`allow` still takes effect while a mass change of verdicts waits.
"""

import json
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, delete, insert, select, update

from reports.verdicts.policy import DAY_SECONDS
from store.bulk import among, insert_all, replacing
from store.database import serialise
from store.schema.blocklist import brake_exemptions, published, publisher

FREE_REMOVALS = 10
FREE_ADDITIONS = 50
MAX_REMOVED_SHARE = 0.25
MAX_ADDED_SHARE = 0.5
HOW_TO_CONFIRM = "See it with `pixsieve export --diff`; if it is right, run `pixsieve export --confirm`."


class Part(StrEnum):
    VERDICTS = "verdicts"
    EVERY_VERDICT = "every_verdict"
    """Asked for by name, in a store whose default leaves some verdicts out."""
    OVERRIDES = "overrides"


_unpacked: WeakKeyDictionary[Engine, dict[Part, tuple[int, dict[str, Any]]]] = WeakKeyDictionary()


class Tally(NamedTuple):
    """The changes since a moment, at which the list had `size` entries."""

    start: float
    size: int
    added: int = 0
    removed: int = 0

    def plus(self, added: int, removed: int) -> "Tally":
        return self._replace(added=self.added + added, removed=self.removed + removed)

    def is_current(self, time: float) -> bool:
        """Changes add up over a day, or a filter that polls often would let any change through in steps."""
        return self.size > 0 and abs(time - self.start) < DAY_SECONDS

    def objection(self, *, empties: bool = False) -> str | None:
        if not self.size:
            return None
        if empties and self.removed:
            return f"empty a list of {self.size:,}"
        if self.removed > max(FREE_REMOVALS, MAX_REMOVED_SHARE * self.size):
            return f"take {self.removed:,} off a list of {self.size:,}"
        if self.added > max(FREE_ADDITIONS, MAX_ADDED_SHARE * self.size):
            return f"add {self.added:,} to a list of {self.size:,}"
        return None


@dataclass(frozen=True)
class Record:
    """One half, as last published."""

    part: Part
    content: dict[str, Any] | None
    """None before the first time."""
    revision: int
    tally: Tally
    held: str | None
    exempt: dict[int, str]
    """The names whose change does not count, by the id of their row."""

    def holding(self, why: str) -> "Record":
        return replace(self, held=why, exempt={})


class _Exemption(NamedTuple):
    part: str
    name: str


def exempt_from_brake(connection: Connection, part: Part, names: Collection[str]) -> None:
    """A person asked for the change to these names, so it does not count."""
    parts = [part, Part.EVERY_VERDICT] if part is Part.VERDICTS else [part]
    known = connection.scalars(select(published.c.part).where(published.c.part.in_(parts))).all()
    insert_all(connection, brake_exemptions, [_Exemption(part, name) for part in known for name in names])


class Publisher(NamedTuple):
    id: int = 1
    given_out: bool = False
    news_from: float = 0


def load_publisher(connection: Connection) -> Publisher:
    return Publisher(*connection.execute(select(publisher)).first() or ())


def note_given_out(connection: Connection) -> None:
    insert_all(connection, publisher, [Publisher(given_out=True)], replacing("given_out"))


def is_newest(connection: Connection, record: Record) -> bool:
    """Whether nobody has published since it was read. Until the transaction ends, nobody else does."""
    serialise(connection, "published")
    query = select(published.c.revision).where(published.c.part == record.part.value)
    return bool((connection.scalar(query) or 0) == record.revision)


def why_held(connection: Connection) -> str | None:
    """What the last export, feed or helper found waiting, and how to confirm it."""
    return next(filter(None, connection.scalars(select(published.c.held).order_by(published.c.part))), None)


def load_record(connection: Connection, part: Part) -> Record:
    """Its content is shared with later callers, because a large one is slow to unpack. Do not change it."""
    mine = published.c.part == part.value
    row = connection.execute(
        select(published.c.revision, published.c.tally, published.c.held).where(mine)
    ).first()
    if row is None:
        return Record(part, None, 0, Tally(0, 0), None, {})
    unpacked = _unpacked.setdefault(connection.engine, {})
    revision, content = unpacked.get(part, (0, {}))
    if revision != row.revision:
        packed = connection.execute(select(published.c.revision, published.c.content).where(mine)).one()
        content = json.loads(zlib.decompress(packed.content))
        unpacked[part] = packed.revision, content
    exempt = connection.execute(select(brake_exemptions).where(brake_exemptions.c.part == part.value))
    return Record(
        part, content, row.revision, Tally(*row.tally), row.held, {one.id: one.name for one in exempt}
    )


def save_record(connection: Connection, old: Record, new: Record) -> None:
    mine = published.c.part == old.part.value
    values: dict[str, Any] = {"revision": old.revision + 1, "tally": list(new.tally), "held": new.held}
    if new.content is not old.content:
        _unpacked.get(connection.engine, {}).pop(old.part, None)
        values["content"] = zlib.compress(json.dumps(new.content).encode(), 1)
    statement = (
        update(published).where(mine) if old.revision else insert(published).values(part=old.part.value)
    )
    connection.execute(statement.values(values))
    connection.execute(delete(brake_exemptions).where(among(connection, brake_exemptions.c.id, new.exempt)))
