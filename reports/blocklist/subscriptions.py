"""The only writer of `subscriptions` and their names. A list is replaced as a whole, behind the brake."""

import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from reports.audit import Event, record
from reports.blocklist.brake import held_message, size_against
from reports.blocklist.entries import Part
from reports.blocklist.list_state import load_parts, lock_list, raise_revision
from reports.blocklist.name_set import first_line, lines_of, side_by_side
from reports.blocklist.subscribed import BLOCKS_AT_ONCE, stored_blocks
from reports.blocklist.suspects import objection
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange, note_changes
from reports.times import iso
from reports.verdicts.policy import DAY_SECONDS
from store.bulk import insert_all
from store.database import Store, allow_pauses, now
from store.errors import BadValue, Conflict, NotFound
from store.names.urls import BadUrl, parse_url
from store.queue.clock import queue_time
from store.schema.blocklist import subscribed_blocks, subscriptions

COLUMNS = ("name", "location", "entries", "left_out", "updated", "checked", "problem", "held")
TURN_SECONDS = 900
"""A refresh that was killed is taken up after this long."""
RETRY_SECONDS = 900
MAX_HOURS = 100_000
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")

_own = subscriptions.c


@dataclass(frozen=True)
class Subscription:
    name: str
    location: str
    """A URL, which may hold secrets, or an absolute path."""
    made_by: str
    """`settings`, `command` or `api`."""
    hours: float = 24
    column: str | None = None

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise BadValue("A list's name is up to 64 small letters, digits, hyphens and underscores.")
        if not 0 < self.hours <= MAX_HOURS:
            raise BadValue(f"The hours between refreshes must be above 0 and at most {MAX_HOURS:,}.")
        if self.made_by == "api" or not self.location.startswith("/"):
            try:
                if not re.match("https?://", self.location, re.I):
                    raise BadUrl("it has no scheme")
                parse_url(self.location)
            except BadUrl:
                or_path = ", or a path that starts with /" * (self.made_by != "api")
                raise BadValue(f"The list {self.name} needs an http or https URL{or_path}.") from None


class Reading(NamedTuple):
    """How a list was read."""

    validators: dict[str, str]
    """What tells, next time, whether it has changed."""
    left_out: int
    remarks: list[str]


class _Difference(NamedTuple):
    size: int
    added: int
    removed: int


class _Block(NamedTuple):
    version: int
    first: str
    lines: str


def shown_location(location: str) -> str:
    """A key may stand in any part of a URL but its host."""
    return location if location.startswith("/") else f"{parse_url(location).origin}/..."


def list_subscriptions(connection: Connection, name: str | None = None) -> list[dict[str, Any]]:
    """Rows of COLUMNS and a few more, with no secrets."""
    rows = [find_subscription(connection, name)] if name else all_subscriptions(connection)
    return [
        {
            field: row._mapping[field]
            for field in ("name", "made_by", "hours", "left_out", "remarks", "problem")
        }
        | {"location": shown_location(row.location), "entries": row.size, "held": row.held}
        | {"updated": iso(row.updated_at), "checked": iso(row.checked_at)}
        for row in rows
    ]


def all_subscriptions(connection: Connection) -> list[Row[Any]]:
    return list(connection.execute(select(subscriptions).order_by(_own.name)))


def find_subscription(connection: Connection, name: str) -> Row[Any]:
    if (row := connection.execute(select(subscriptions).where(_own.name == name)).first()) is None:
        raise NotFound(f"There is no subscribed list {name!r}. `pixsieve subscriptions list` shows them.")
    return row


def subscribe(store: Store, new: Subscription, author: str) -> None:
    """Or change where a list comes from. Its names stay until a refresh brings new ones."""

    def write(connection: Connection) -> None:
        lock_list(connection)
        old = connection.execute(select(subscriptions).where(_own.name == new.name)).first()
        if (
            old
            and not old.ending
            and all(old._mapping[field] == value for field, value in asdict(new).items())
        ):
            return
        if old and not old.ending and old.made_by == "settings" != new.made_by:
            raise Conflict(f"The list {new.name} is named in the settings. Change it there.")
        values = asdict(new) | {"validators": {}, "not_before": 0, "ending": False}
        if old:
            _set(connection, new.name, **values, **({"held": None} if old.ending else {}))
            raise_revision(connection)
        else:
            connection.execute(insert(subscriptions).values(**values, remarks=[]))
        record(
            connection, [Event("subscribe", "subscription", new.name, shown_location(new.location))], author
        )

    store.write(write)


def unsubscribe(store: Store, name: str, author: str, *, confirmed: bool = False) -> str | None:
    """Return why the brake keeps the list's names in the filters, if it does."""

    def write(connection: Connection) -> str | None:
        allow_pauses(connection)
        lock_list(connection)
        row = find_subscription(connection, name)
        if not row.ending:
            _set(connection, name, ending=True)
            record(connection, [Event("unsubscribe", "subscription", name)], author)
        return _offer(connection, name, None, _Difference(0, 0, row.size), author, confirmed)

    return store.write(write)


def take_turn(store: Store, name: str) -> bool:
    """Whether the list is due. If so, no other service refreshes it for a while."""

    def due(connection: Connection) -> Any:
        return (_own.name == name) & ~_own.ending & (_own.not_before <= queue_time(connection))

    def write(connection: Connection) -> bool:
        turn = update(subscriptions).where(due(connection))
        return bool(
            connection.execute(turn.values(not_before=queue_time(connection) + TURN_SECONDS)).rowcount
        )

    with store.read() as connection:
        is_due = connection.scalar(select(_own.name).where(due(connection))) is not None
    return is_due and store.write(write)


def make_due(store: Store, name: str) -> None:
    store.write(lambda connection: _set(connection, name, not_before=0))


def note_check(store: Store, row: Row[Any], problem: str | None = None) -> None:
    """A refresh has ended. After a problem, the last version stays."""

    def write(connection: Connection) -> None:
        wait = min(RETRY_SECONDS, row.hours * 3600) if problem else row.hours * 3600
        times = {"checked_at": now(connection), "not_before": queue_time(connection) + wait}
        unmoved = update(subscriptions).where(_own.name == row.name, _own.location == row.location)
        connection.execute(unmoved.values(problem=problem, **times))

    store.write(write)


def replace_names(
    store: Store,
    row: Row[Any],
    blocks: Iterable[str],
    reading: Reading,
    author: str,
    *,
    confirmed: bool = False,
) -> None:
    """The new version is written a little at a time, beside the old, and takes its place in one step."""
    version, blocks = secrets.randbits(62) + 1, iter(blocks)

    def begin(connection: Connection) -> None:
        lock_list(connection)
        _set(connection, row.name, loading=version)
        _drop_unused(connection)

    def write(connection: Connection, some: list[str]) -> None:
        insert_all(connection, subscribed_blocks, [_Block(version, first_line(one), one) for one in some])

    def finish(connection: Connection) -> None:
        allow_pauses(connection)
        lock_list(connection)
        latest = find_subscription(connection, row.name)
        if latest.ending or (latest.loading, latest.version, latest.location) != (
            version,
            row.version,
            row.location,
        ):
            raise Conflict(f"The list {row.name} was changed by somebody else meanwhile. Try again.")
        _set(connection, row.name, loading=None, **reading._asdict())
        _offer(connection, row.name, version, difference, author, confirmed)

    store.write(begin)
    while some := list(islice(blocks, BLOCKS_AT_ONCE)):
        store.write(lambda connection: write(connection, some))
    with store.snapshot() as connection:
        difference = _difference(connection, row.version, version)
    store.write(finish)


def pass_held_version(connection: Connection, name: str, author: str) -> None:
    row = find_subscription(connection, name)
    _publish(connection, row, row.held_version, _Difference(*row.held_difference), author)
    _set(connection, name, tally=None)
    _drop_unused(connection)


def _difference(connection: Connection, old: int | None, new: int) -> _Difference:
    size = added = removed = 0
    streams = [map(lines_of, stored_blocks(connection, id) if id else ()) for id in (old, new)]
    for before, after in side_by_side(streams):
        size += len(after)
        if before != after:
            kept = len(set(before).intersection(after))
            added, removed = added + len(after) - kept, removed + len(before) - kept
    return _Difference(size, added, removed)


def _offer(
    connection: Connection, name: str, version: int | None, change: _Difference, author: str, confirmed: bool
) -> str | None:
    """Publish a version, or its end, unless the brake objects."""
    row, time, states = find_subscription(connection, name), now(connection), load_parts(connection)
    # A list's updates add up over a day. Its first version, and its end, are weighed against the whole list.
    start, size, added, removed = (
        row.tally if row.tally and abs(time - row.tally[0]) < DAY_SECONDS else (time, row.size, 0, 0)
    )
    if version is None or not row.size:
        own = size_against(Part.OVERRIDES, {part: state.size for part, state in states.items()})
        size, added, removed = own + int(connection.scalar(select(func.sum(_own.size))) or 0), 0, 0
    added, removed = added + change.added, removed + change.removed
    why = None
    if states[Part.OVERRIDES].given_out and not confirmed and (change.added or change.removed):
        effect = objection(size, added, removed, empties=version is None and removed >= size)
        subject = f"Ending the subscription {name}" if version is None else f"The subscribed list {name}"
        why = effect and f"{subject} would {effect}."
    if why:
        _set(connection, name, held=why, held_version=version, held_difference=change)
        _set(connection, name, held_changes=change.added + change.removed)
        raise_revision(connection)
        if not row.held:
            note_changes(connection, [NewChange(ChangeKind.BRAKE, "the list", held_message(why))])
    else:
        _publish(connection, row, version, change, author)
        _set(connection, name, tally=[start, size, added, removed] if row.size and not confirmed else None)
    _drop_unused(connection)
    return why


def _publish(
    connection: Connection, row: Row[Any], version: int | None, change: _Difference, author: str
) -> None:
    differs = bool(change.added or change.removed)
    if version is None:
        connection.execute(delete(subscriptions).where(_own.name == row.name))
    else:
        values = {"version": version, "size": change.size, "updated_at": now(connection)} if differs else {}
        _set(connection, row.name, held=None, held_version=None, **values)
    if differs or row.held:
        raise_revision(connection)
    if differs:
        note = f"{change.added:,} entries added and {change.removed:,} removed; it has {change.size:,}"
        if version is None:
            note = f"it is no longer used, so its {change.removed:,} entries are gone"
        record(connection, [Event("update", "subscription", row.name, note)], author)
        note_changes(connection, [NewChange(ChangeKind.SUBSCRIPTION, row.name, note)])


def _set(connection: Connection, which: str, /, **values: Any) -> None:
    connection.execute(update(subscriptions).where(_own.name == which).values(values))


def _drop_unused(connection: Connection) -> None:
    used = {
        id for row in connection.execute(select(_own.version, _own.held_version, _own.loading)) for id in row
    }
    for id in _stored_versions(connection):
        if id not in used:
            connection.execute(delete(subscribed_blocks).where(subscribed_blocks.c.version == id))


def _stored_versions(connection: Connection) -> Iterator[int]:
    version, id = subscribed_blocks.c.version, 0
    while id := connection.scalar(select(func.min(version)).where(version > id)) or 0:
        yield id
