"""How items leave a batch: they end, or they wait again. A job's counts follow. The caller holds its lock."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from store.bulk import insert_all, update_all
from store.codes import Kind, Outcome, State
from store.keys import key_of
from store.queue.clock import queue_time
from store.queue.jobs import add_counts, finished_items, get_job, set_job
from store.queue.pace import with_mark
from store.schema.queue import items, tallies


class Judged(NamedTuple):
    """How a picture with scores ends. It has a reason if it failed because too much of it went unseen."""

    outcome: Outcome
    reason: str | None = None
    detail: str | None = None


class EndedItem(NamedTuple):
    id: int
    attempts: int
    lane_id: int
    context: str | None
    outcome: Outcome
    source: str | None
    is_image: bool
    reason: str | None
    detail: str | None
    sha256: bytes | None
    chain_id: int | None
    seen_at: float
    batch_id: None = None


class WaitingItem(NamedTuple):
    id: int
    attempts: int
    lane_id: int
    context: str | None
    not_before: float
    outcome: State = State.WAITING
    batch_id: None = None


class _Tally(NamedTuple):
    job_id: int
    outcome: str
    reason: str
    number: int
    standing: int


class Undone(NamedTuple):
    """Items whose ending counts no more."""

    ended_at: float
    outcome: str
    reason: str
    number: int


class _Unqueued(NamedTuple):
    job_id: int
    key: int
    lane_id: int
    kind: Kind
    url: str


def end_items(connection: Connection, job_id: int, ended: Sequence[EndedItem]) -> Counter[tuple[str, str]]:
    """Return their number by outcome and reason."""
    update_all(connection, items, ended)
    add_counts(connection, job_id, Counter(item.outcome for item in ended))
    counts = Counter((item.outcome.value, item.reason or "") for item in ended)
    _tally(connection, job_id, counts, are_new=True)
    if ended:
        _mark_pace(connection, job_id)
    return counts


def requeue_items(connection: Connection, waiting: Sequence[WaitingItem]) -> None:
    update_all(connection, items, waiting)


def add_inline_item(connection: Connection, job_id: int, lane_id: int, url: str) -> int | None:
    """An item for a picture that came inside its page, to be ended at once. None if the job has it."""
    key = key_of(url)
    if not insert_all(connection, items, [_Unqueued(job_id, key, lane_id, Kind.IMAGE, url)]):
        return None
    add_counts(connection, job_id, {"total": 1})
    return int(
        connection.scalars(select(items.c.id).where(items.c.job_id == job_id, items.c.key == key)).one()
    )


def retry_items(connection: Connection, job_id: int, failed: ColumnElement[bool]) -> list[Undone]:
    """Queue these failed items again as if they were new."""
    undone = _uncount(connection, job_id, failed)
    cleared = dict.fromkeys(["reason", "detail", "sha256", "chain_id", "seen_at"])
    values = {"outcome": State.WAITING.value, "attempts": 0, "strikes": 0, "not_before": 0, **cleared}
    connection.execute(update(items).where(items.c.job_id == job_id, failed).values(values))
    return undone


def drop_items(connection: Connection, job_id: int, which: ColumnElement[bool]) -> list[Undone]:
    """Take the ended ones of these out of the job."""
    ended = which & items.c.outcome.in_([outcome.value for outcome in Outcome])
    undone = _uncount(connection, job_id, ended)
    count = connection.execute(delete(items).where(items.c.job_id == job_id, ended)).rowcount
    add_counts(connection, job_id, {"total": -count})
    return undone


def flip_items(connection: Connection, which: ColumnElement[bool], old: Judged, new: Judged) -> None:
    """Turn items into flagged ones, or back."""
    flip = update(items).where(which, items.c.outcome == old.outcome.value).values(new._asdict())
    for job_id, count in sorted(Counter(connection.scalars(flip.returning(items.c.job_id))).items()):
        add_counts(connection, job_id, {new.outcome: count, old.outcome: -count})
        moves = ((old, -count), (new, count))
        _tally(connection, job_id, {(one.outcome.value, one.reason): by for one, by in moves if one.reason})


def _uncount(connection: Connection, job_id: int, which: ColumnElement[bool]) -> list[Undone]:
    ending = items.c["seen_at", "outcome", "reason"]
    query = (
        select(*ending, func.count().label("total")).where(items.c.job_id == job_id, which).group_by(*ending)
    )
    undone = [
        Undone(row.seen_at, row.outcome, row.reason or "", row.total) for row in connection.execute(query)
    ]
    by_outcome, by_reason = Counter[str](), Counter[tuple[str, str]]()
    for one in undone:
        by_outcome[one.outcome] -= one.number
        by_reason[one.outcome, one.reason] -= one.number
    add_counts(connection, job_id, by_outcome)
    _tally(connection, job_id, by_reason)
    return undone


def _tally(
    connection: Connection, job_id: int, counts: Mapping[tuple[str, str], int], *, are_new: bool = False
) -> None:
    rows = [
        _Tally(job_id, outcome, reason, number if are_new else 0, number if reason else 0)
        for (outcome, reason), number in counts.items()
    ]
    adding = "number = tallies.number + excluded.number, standing = tallies.standing + excluded.standing"
    insert_all(connection, tallies, rows, adding)


def _mark_pace(connection: Connection, job_id: int) -> None:
    job = get_job(connection, job_id)
    if (marks := with_mark(job.pace or [], queue_time(connection), finished_items(job))) != job.pace:
        set_job(connection, job_id, pace=marks)
