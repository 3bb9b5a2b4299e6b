"""The audit trail: who ruled, reviewed or changed the policy, a list or a token. Nothing deletes from it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, select

from reports.search import anywhere_in, search_for
from reports.times import iso
from store.bulk import among, insert_all
from store.database import now
from store.errors import BadValue, Conflict
from store.schema.access import audit

COLUMNS = ("id", "at", "author", "action", "kind", "target", "note", "expires")
MAX_NOTE_LENGTH = 2000
CHANGES_SHOWN = 20


class ChangedMeanwhile(Conflict):
    def __init__(self, events: list[dict[str, Any]]) -> None:
        """The newest first."""
        last = events[0]
        by = f" by {last['author']}" if last["author"] else ""
        super().__init__(f"Nothing was changed, because {last['target']} has been changed{by} meanwhile.")
        self.events = events


class Event(NamedTuple):
    action: str
    kind: str
    target: str
    note: str = ""
    expires_at: float | None = None


class _AuditEntry(NamedTuple):
    at: float
    author: str
    action: str
    kind: str
    target: str
    note: str
    expires_at: float | None


def check_text(note: str, author: str) -> None:
    for what, text in [("note", note), ("author", author)]:
        if len(text) > MAX_NOTE_LENGTH or "\0" in text or text != text.encode(errors="replace").decode():
            raise BadValue(f"The {what} must be text of at most {MAX_NOTE_LENGTH} characters.")


def record(connection: Connection, events: Sequence[Event], author: str) -> None:
    time = now(connection)
    insert_all(connection, audit, [_AuditEntry(time, author, **event._asdict()) for event in events])


def last_event_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(audit.c.id))) or 0


def last_policy_change(connection: Connection) -> float:
    """One that a wrong clock dated in the future is passed over."""
    query = select(audit.c.at).where(audit.c.kind == "policy", audit.c.at <= now(connection))
    return connection.scalar(query.order_by(audit.c.id.desc()).limit(1)) or 0.0


def last_event_by(connection: Connection, author: str) -> int:
    query = select(audit.c.id).where(audit.c.author == author)
    return connection.scalar(query.order_by(audit.c.id.desc()).limit(1)) or 0


def refuse_if_changed(connection: Connection, targets: Collection[str], seen: int | None) -> None:
    """`seen` is the newest event that there was when the caller looked. Call it under the change's lock."""
    if seen is not None:
        later = select(audit).where(audit.c.id > seen, among(connection, audit.c.target, targets))
        if rows := connection.execute(later.order_by(audit.c.id.desc()).limit(CHANGES_SHOWN)).all():
            raise ChangedMeanwhile(list(map(_event_row, rows)))


def audit_trail(
    connection: Connection,
    *,
    name: str | None = None,
    search: str | None = None,
    before: int | None = None,
    limit: int | None = None,
) -> Iterator[dict[str, Any]]:
    """The newest first. `name` is sought in the targets, and `search` also in the authors and notes.

    `before` is the last id of the previous page.
    """
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    if name:
        query = query.where(search_for(connection, name, audit.c.target).matches(audit.c.target))
    if search:
        query = query.where(anywhere_in(connection, search, audit))
    if before is not None:
        query = query.where(audit.c.id < before)
    return map(_event_row, connection.execute(query))


def _event_row(row: Row[Any]) -> dict[str, Any]:
    shown = {**row._mapping, "at": iso(row.at), "expires": iso(row.expires_at)}
    return {column: shown[column] for column in COLUMNS}
