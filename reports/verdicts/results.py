"""The only writer of `results`: how each URL came out the last time."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, update

from reports.changes.record import note_flagged
from store.bulk import insert_all, replacing, update_all
from store.codes import Outcome
from store.queue.endings import Judged
from store.schema.evidence import results


class NewResult(NamedTuple):
    key: int
    url: str
    job_id: int
    newest_job_id: int
    outcome: str
    source: str | None
    is_image: bool
    reason: str | None
    detail: str | None
    sha256: bytes | None
    chain_id: int | None
    seen_at: float
    final_url: str | None = None
    etag: str | None = None
    last_modified: str | None = None


class _Move(NamedTuple):
    key: int
    source: str


def save_results(connection: Connection, new: Iterable[NewResult]) -> None:
    # In key order, so that two jobs that share rows wait for each other rather than deadlock.
    insert_all(connection, results, sorted(new), replacing(" ".join(NewResult._fields[1:])))


def change_results(connection: Connection, which: ColumnElement[bool], new: Judged) -> None:
    change = update(results).where(which).values(new._asdict())
    changed = connection.execute(change.returning(results.c.url, results.c.sha256)).all()
    if new.outcome is Outcome.FLAGGED:
        note_flagged(connection, sorted((row.url, row.sha256) for row in changed))


def move_results(connection: Connection, source_by_key: Mapping[int, str]) -> None:
    update_all(connection, results, sorted(map(_Move._make, source_by_key.items())))


def forget_results(connection: Connection, which: ColumnElement[bool]) -> int:
    return connection.execute(delete(results).where(which)).rowcount
