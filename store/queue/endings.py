"""How items leave a batch: they end, or they wait again. A job's counts follow. The caller holds its lock."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select, update

from store.bulk import insert_all, update_all
from store.codes import Kind, Outcome, State
from store.keys import key_of
from store.queue.jobs import add_counts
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
    rows = [_Tally(job_id, outcome, reason, number) for (outcome, reason), number in counts.items()]
    insert_all(connection, tallies, rows, "number = tallies.number + excluded.number")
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


def retry_items(connection: Connection, job_id: int, failed: ColumnElement[bool]) -> int:
    """Queue these failed items again as if they were new, and count them."""
    cleared = dict.fromkeys(["reason", "detail", "sha256", "chain_id", "seen_at"])
    values = {"outcome": State.WAITING.value, "attempts": 0, "strikes": 0, "not_before": 0, **cleared}
    count = connection.execute(update(items).where(items.c.job_id == job_id, failed).values(values)).rowcount
    add_counts(connection, job_id, {Outcome.FAILED: -count})
    return count


def flip_items(connection: Connection, which: ColumnElement[bool], old: Outcome, new: Judged) -> None:
    """Turn items into flagged ones, or back."""
    outcome = new.outcome
    flip = update(items).where(which, items.c.outcome == old.value).values(new._asdict())
    for job_id, count in sorted(Counter(connection.scalars(flip.returning(items.c.job_id))).items()):
        add_counts(connection, job_id, {outcome: count, old: -count})
