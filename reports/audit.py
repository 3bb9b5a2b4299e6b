"""The audit trail: who changed an override or the policy, or confirmed a list. Nothing deletes from it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from reports.times import iso
from store.bulk import insert_all
from store.database import now
from store.schema.access import audit

COLUMNS = ("id", "at", "author", "action", "kind", "target", "note", "expires")


class Event(NamedTuple):
    action: str
    kind: str
    target: str
    note: str = ""
    expires_at: float | None = None


class _Entry(NamedTuple):
    at: float
    author: str
    action: str
    kind: str
    target: str
    note: str
    expires_at: float | None


def record(connection: Connection, events: Sequence[Event], author: str) -> None:
    time = now(connection)
    insert_all(connection, audit, [_Entry(time, author, **event._asdict()) for event in events])


def last_event_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(audit.c.id))) or 0


def last_policy_change(connection: Connection) -> float:
    """One that a wrong clock dated in the future is passed over."""
    query = select(audit.c.at).where(audit.c.kind == "policy", audit.c.at <= now(connection))
    return connection.scalar(query.order_by(audit.c.id.desc()).limit(1)) or 0.0


def audit_trail(
    connection: Connection, *, name: str | None = None, before: int | None = None, limit: int | None = None
) -> Iterator[dict[str, Any]]:
    """The newest first. `name` is part of a target; `before` is the last id of the previous page."""
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    if name:
        query = query.where(audit.c.target.icontains(name, autoescape=True))
    if before is not None:
        query = query.where(audit.c.id < before)
    for row in connection.execute(query):
        shown = {**row._mapping, "at": iso(row.at), "expires": iso(row.expires_at)}
        yield {column: shown[column] for column in COLUMNS}
