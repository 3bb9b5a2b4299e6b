"""Running counts for the overview, which must not read the tables that they sum up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, case, delete, func, insert, select, update

from reports.times import iso
from store.bulk import insert_all
from store.codes import Outcome, Verdict
from store.database import now
from store.queue.endings import Undone
from store.schema.summaries import activity, verdict_moves

MINUTE, HOUR, DAY = 60, 3600, 86400
KEPT_STEPS = {MINUTE: 120, HOUR: 31 * 24}
"""By the span of a row. Steps are counted, not aged, so that a wrong clock deletes none."""
SLOTS = 8
"""Jobs that record at the same time mostly add to different rows, and so do not wait for each other."""


class Period(StrEnum):
    HOUR = "hour"
    DAY = "day"
    MONTH = "month"


_STEPS = {Period.HOUR: (60, MINUTE), Period.DAY: (24, HOUR), Period.MONTH: (30, DAY)}


class _Activity(NamedTuple):
    span: int
    start: int
    slot: int
    outcome: str
    reason: str
    number: int


def note_endings(
    connection: Connection, job_id: int, time: float, counts: Mapping[tuple[str, str], int]
) -> None:
    """`counts` are by outcome and reason."""
    rows = [
        _Activity(span, int(time // span) * span, job_id % SLOTS, outcome, reason, count)
        for span in KEPT_STEPS
        for (outcome, reason), count in sorted(counts.items())
    ]
    adding = "number = activity.number + excluded.number"
    insert_all(connection, activity, rows, adding)


def forget_endings(connection: Connection, job_id: int, undone: Iterable[Undone]) -> None:
    """So that an item that is retried counts once, as in its job."""
    counts = Counter[tuple[int, int, str, str]]()
    for time, outcome, reason, number in undone:
        for span in KEPT_STEPS:
            counts[span, int(time // span) * span, outcome, reason] += number
    for (span, start, outcome, reason), number in sorted(counts.items()):
        row = update(activity).filter_by(
            span=span, start=start, slot=job_id % SLOTS, outcome=outcome, reason=reason
        )
        # An item that a change of policy made fail was counted under another outcome.
        rest = case((activity.c.number > number, activity.c.number - number), else_=0)
        connection.execute(row.values(number=rest))


def note_verdicts(connection: Connection, moves: Mapping[str, int]) -> None:
    """The sources that each verdict has gained or lost. Only adding rows, judges never wait."""
    if rows := [{"verdict": verdict, "number": count} for verdict, count in moves.items() if count]:
        connection.execute(insert(verdict_moves), rows)


def tidy_trends(connection: Connection) -> None:
    totals: Counter[str] = Counter()
    taken = delete(verdict_moves).returning(verdict_moves.c.verdict, verdict_moves.c.number)
    for verdict, count in connection.execute(taken).all():
        totals[verdict] += count
    note_verdicts(connection, totals)
    for span, steps in KEPT_STEPS.items():
        if old := _step_before_last(connection, span, steps):
            connection.execute(delete(activity).where(activity.c.span == span, activity.c.start <= old))


def start_of_last_working_hours(connection: Connection, hours: int) -> float:
    """Items have ended in so many different hours since this time; 0 in a younger store."""
    return _step_before_last(connection, HOUR, hours)


def _step_before_last(connection: Connection, span: int, steps: int) -> int:
    starts = select(activity.c.start).where(activity.c.span == span).distinct()
    return connection.scalar(starts.order_by(activity.c.start.desc()).offset(steps).limit(1)) or 0


def verdict_counts(connection: Connection) -> dict[str, int]:
    """Of the sources that have been judged."""
    query = select(verdict_moves.c.verdict, func.sum(verdict_moves.c.number)).group_by("verdict")
    counts = {verdict: int(count) for verdict, count in connection.execute(query)}
    return {verdict.value: counts.get(verdict, 0) for verdict in Verdict}


def recent_activity(connection: Connection, period: Period) -> dict[str, Any]:
    """Items by their outcome when they ended, step by step, and the failures by reason."""
    steps, seconds = _STEPS[period]
    first = (int(now(connection) // seconds) - steps + 1) * seconds
    within = (activity.c.span == min(seconds, HOUR)) & activity.c.start.between(
        first, first + steps * seconds - 1
    )
    total = func.sum(activity.c.number)
    timeline: list[dict[str, Any]] = [
        {"start": iso(first + step * seconds), **{outcome.value: 0 for outcome in Outcome}}
        for step in range(steps)
    ]
    by_time = select(activity.c.start, activity.c.outcome, total).where(within).group_by("start", "outcome")
    for start, outcome, count in connection.execute(by_time):
        timeline[(start - first) // seconds][outcome] += int(count)
    failed = select(activity.c.reason, total).where(within, activity.c.outcome == Outcome.FAILED.value)
    by_reason = connection.execute(failed.group_by("reason").order_by(total.desc(), "reason"))
    failures = {reason: int(count) for reason, count in by_reason if count}
    return {"step_seconds": seconds, "timeline": timeline, "failures": failures}
