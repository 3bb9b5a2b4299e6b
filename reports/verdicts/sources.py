"""The only writer of `sources`. A source's verdict is behind while its `changes` exceed its `judged`."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, update

from reports.verdicts.samples import forget_samples
from store.bulk import among, insert_all, replacing, update_all
from store.schema.evidence import sources
from store.schema.watching import visited_hosts

BEHIND = sources.c.changes > sources.c.judged


class Attempt(NamedTuple):
    """What one batch did at a source."""

    name: str
    kind: str
    last_seen: float
    changes: int
    problem: str | None


class JudgedSource(NamedTuple):
    name: str
    judged: int
    verdict: str
    cause: str
    reason: str
    images: int
    flagged: int
    lower: float
    upper: float
    review: bool
    fairly_clean: bool
    evidence_at: float | None
    valid_from: float | None
    expires_at: float | None
    since: float = 0.0


class _Visits(NamedTuple):
    name: str
    visits: int


def note_attempts(connection: Connection, attempts: Iterable[Attempt]) -> None:
    on_conflict = f"changes = sources.changes + excluded.changes, {replacing('kind last_seen problem')}"
    insert_all(connection, sources, sorted(attempts), on_conflict)


def mark_behind(connection: Connection, which: ColumnElement[bool], **values: Any) -> None:
    """These sources will be judged again, with these values set."""
    connection.execute(update(sources).where(which).values(changes=sources.c.changes + 1, **values))


def copy_visits(connection: Connection, names: Collection[str]) -> None:
    """From what the watches have counted."""
    counted = visited_hosts.c
    behind = (
        select(sources.c.name, counted.visits)
        .join(visited_hosts, counted.name == sources.c.name)
        .where(among(connection, sources.c.name, names), sources.c.visits != counted.visits)
    )
    if names:
        rows = connection.execute(behind.order_by(sources.c.name).with_for_update(of=sources))
        update_all(connection, sources, list(map(_Visits._make, rows)))


def save_verdicts(connection: Connection, verdicts: Sequence[JudgedSource]) -> None:
    update_all(connection, sources, verdicts)


def forget_sources(connection: Connection, which: ColumnElement[bool]) -> int:
    names = connection.scalars(delete(sources).where(which).returning(sources.c.name)).all()
    forget_samples(connection, names)
    return len(names)
