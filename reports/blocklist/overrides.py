"""An operator's `allow` and `block`. They belong to a name, not to a crawl, so they outlast every recrawl."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, select

from reports.audit import Event, record
from reports.blocklist.brake import FREE_REMOVALS, Part, excuse
from reports.blocklist.targets import Target, TargetKind
from reports.times import iso
from reports.verdicts.flags import CHUNK_ROWS, override_key, reflag
from reports.verdicts.judging import catch_up, catch_up_within
from reports.verdicts.policy import lock_policy, verdict_rules
from store.bulk import among, insert_rows, replacing
from store.database import Store, allow_pauses, now
from store.errors import BadValue, NotFound, StoreError
from store.schema.blocklist import overrides
from store.schema.evidence import pictures

COLUMNS = ("target", "kind", "action", "note", "author", "since", "expires")
MAX_NOTE_LENGTH = 2000
LAST_EXPIRY = 253_402_300_799  # the end of the year 9999


class Action(StrEnum):
    ALLOW = "allow"
    BLOCK = "block"


def key_for(target: Target) -> int:
    return override_key(target.kind, target.identity)


def set_overrides(
    store: Store,
    action: Action,
    targets: Sequence[Target],
    *,
    author: str,
    note: str = "",
    expires_at: float | None = None,
    force: bool = False,
) -> list[dict[str, Any]]:
    """All or none. Each replaces any override of the same target. `force` lets a shared host be blocked."""
    for what, text in [("note", note), ("author", author)]:
        if len(text) > MAX_NOTE_LENGTH or "\0" in text or text != text.encode(errors="replace").decode():
            raise BadValue(f"The {what} must be text of at most {MAX_NOTE_LENGTH} characters.")
    by_key = {key_for(target): target for target in targets}

    def change(connection: Connection) -> list[dict[str, Any]]:
        time = _begin(connection, targets)
        if expires_at is not None and not time < expires_at <= LAST_EXPIRY:
            raise BadValue("The expiry must lie in the future, and before the year 10000.")
        if not force:
            _refuse_too_wide(connection, action, targets)
        chosen = among(connection, overrides.c.key, by_key)
        replaced = connection.scalars(select(overrides.c.target).where(chosen)).all()
        columns = "kind target action note author created_at expires_at"
        rows = [
            (key, target.kind.value, target.name, action.value, note, author, time, expires_at)
            for key, target in sorted(by_key.items())
        ]
        insert_rows(connection, overrides, f"key {columns}", rows, replacing(columns))
        events = [Event(action.value, kind.value, name, note, expires_at) for kind, name in by_key.values()]
        _follow_up(connection, events, author, replaced)
        return list(_rows(connection, chosen))

    return store.write(change)


def remove_overrides(
    store: Store, targets: Sequence[Target], *, author: str, note: str = "", action: Action | None = None
) -> list[dict[str, Any]]:
    """Return those removed; raise NotFound if there were none. With `action`, only overrides of that sort."""

    def change(connection: Connection) -> list[dict[str, Any]]:
        _begin(connection, targets)
        chosen = among(connection, overrides.c.key, {key_for(target) for target in targets})
        if action is not None:
            chosen &= overrides.c.action == action.value
        removed = connection.execute(delete(overrides).where(chosen).returning(overrides)).all()
        if not removed:
            which = targets[0].name if len(targets) == 1 else "any of these"
            raise NotFound(f"There is no {action or 'override'} for {which}.")
        _follow_up(
            connection, [Event(f"un{row.action}", row.kind, row.target, note) for row in removed], author
        )
        return [override_row(row) for row in removed]

    return store.write(change)


def list_overrides(
    connection: Connection,
    *,
    action: Action | None = None,
    name: str | None = None,
    after: str | None = None,
    limit: int | None = None,
) -> Iterator[dict[str, Any]]:
    """By target. `name` is part of a target; `after` is the last target of the previous page."""
    which = overrides.c.expires_at.is_(None) | (overrides.c.expires_at > now(connection))
    if action is not None:
        which &= overrides.c.action == action.value
    if name:
        which &= overrides.c.target.icontains(name, autoescape=True)
    if after is not None:
        which &= overrides.c.target > after
    return _rows(connection, which, limit)


def override_row(row: Row[Any]) -> dict[str, Any]:
    values = (
        row.target,
        row.kind,
        row.action,
        row.note,
        row.author,
        iso(row.created_at),
        iso(row.expires_at),
    )
    return dict(zip(COLUMNS, values, strict=True))


def expire_overrides(store: Store) -> None:
    with store.read() as connection:
        due = overrides.c.expires_at <= now(connection)
        if connection.scalar(select(overrides.c.key).where(due).limit(1)) is None:
            return

    def expire(connection: Connection) -> None:
        allow_pauses(connection)
        lock_policy(connection)
        gone = connection.execute(delete(overrides).where(due).returning(overrides)).all()
        _follow_up(
            connection, [Event("expire", row.kind, row.target, f"was: {row.action}") for row in gone], ""
        )

    store.write(expire)


def bring_up_to_date(store: Store) -> None:
    """Apply the clock and the newest evidence. A reader that may not write goes on with what is there."""
    with suppress(StoreError):
        expire_overrides(store)
        catch_up(store)


def _begin(connection: Connection, targets: Sequence[Target]) -> float:
    allow_pauses(connection)
    if any(target.kind is TargetKind.IMAGE for target in targets):
        lock_policy(connection)
    return now(connection)


def _refuse_too_wide(connection: Connection, action: Action, targets: Sequence[Target]) -> None:
    rules = verdict_rules(connection)
    for kind, name in targets:
        if kind is not TargetKind.DOMAIN:
            continue
        if "." not in name and ":" not in name:
            raise BadValue(
                f"{name!r} has no dot, so it names a whole top-level domain. --force accepts that."
            )
        if action is Action.BLOCK and rules.namer.is_shared(name):
            raise BadValue(
                f"{name} is shared by many unrelated sites. Block a tenant or URL; --force blocks all."
            )


def _follow_up(
    connection: Connection, events: list[Event], author: str, replaced: Sequence[str] = ()
) -> None:
    record(connection, events, author)
    images = [bytes.fromhex(event.target) for event in events if event.kind == TargetKind.IMAGE]
    for start in range(0, len(images), CHUNK_ROWS):
        reflag(connection, among(connection, pictures.c.sha256, images[start : start + CHUNK_ROWS]))
    changes = catch_up_within(connection) if images else []
    if len(events) <= FREE_REMOVALS:
        excuse(connection, Part.OVERRIDES, {*(event.target for event in events), *replaced})
        excuse(connection, Part.VERDICTS, [change.source for change in changes])


def _rows(
    connection: Connection, which: ColumnElement[bool], limit: int | None = None
) -> Iterator[dict[str, Any]]:
    query = select(overrides).where(which).order_by(overrides.c.target).limit(limit)
    return map(override_row, connection.execute(query))
