"""The report of images, and of what failed."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, func, literal_column, select

from reports.queries.places import worst_place
from reports.queries.sources import STREAMED, find_source
from reports.times import iso
from reports.verdicts.policy import FlagRule, flag_rules
from store.codes import JobState, Kind, Outcome, Reason, State
from store.queue.jobs import get_job
from store.schema.evidence import pictures, results
from store.schema.queue import items

COLUMNS = (
    *("url", "source", "outcome", "reason", "score", "scores", "sha256", "skin", "detail", "seen"),
    *("frame_time", "pdf_page"),
)
FAILURE_COLUMNS = ("outcome", "reason", "host", "count", "detail", "example")


@dataclass(frozen=True)
class ImageFilter:
    job: int | None = None
    """Without one, each URL's last result."""
    source: str | None = None
    outcomes: Sequence[Outcome] = ()
    name: str | None = None
    """Part of the URL."""
    since: float | None = None
    until: float | None = None

    @property
    def table(self) -> Table:
        return results if self.job is None else items


def images_query(connection: Connection, which: ImageFilter) -> Select[Any]:
    """Finished images. `which.table.c.key` is unique among them, for paging."""
    table = which.table
    scored = (pictures.c.sha256 == table.c.sha256) & (pictures.c.chain_id == table.c.chain_id)
    columns = table.c["key", "url", "source", "outcome", "reason", "detail", "sha256", "chain_id", "seen_at"]
    query = select(*columns, pictures.c.scores, pictures.c.skin, pictures.c.places).outerjoin(
        pictures, scored
    )
    return query.where(table.c.is_image, table.c.seen_at.is_not(None), *_conditions(connection, which))


def list_images(
    connection: Connection, which: ImageFilter, limit: int | None = None
) -> Iterator[dict[str, Any]]:
    rules = flag_rules(connection)
    query = images_query(connection, which).order_by(which.table.c.url).limit(limit)
    for row in connection.execute(query, execution_options=STREAMED):
        yield stored_image_row(row, rules)
    if which == ImageFilter(which.job) and which.job and limit is None:
        yield from _cancelled(connection, which.job)


def stored_image_row(row: Row[Any], rules: Mapping[int, FlagRule]) -> dict[str, Any]:
    scores = json.loads(row.scores) if row.scores else None
    score = rules[row.chain_id].score(scores) if scores else None
    return image_row(
        row.url, row.source, row.outcome, reason=row.reason, score=score, scores=scores,
        sha256=row.sha256, skin=row.skin, detail=row.detail, seen=iso(row.seen_at),
        **worst_place(json.loads(row.places), scores, rules[row.chain_id]) if scores and row.places else {},
    )  # fmt: skip


def image_row(url: str, source: str | None, outcome: str, **known: Any) -> dict[str, Any]:
    row = {**dict.fromkeys(COLUMNS), "url": url, "source": source, "outcome": str(outcome), **known}
    skin = row["skin"]
    return {
        **row,
        "scores": row["scores"] or {},
        "sha256": row["sha256"] and row["sha256"].hex(),
        "skin": skin and round(skin, 3),
    }


def list_failures(
    connection: Connection, which: ImageFilter, limit: int | None = None
) -> list[dict[str, Any]]:
    """Pages as well as images, by reason and host, the commonest first."""
    table, count = which.table, func.count()
    group = table.c["outcome", "reason", "source"]
    ended_badly = table.c.outcome.in_([outcome.value for outcome in which.outcomes or [Outcome.FAILED]])
    query = select(*group, count, func.min(table.c.detail), func.min(table.c.url))
    query = query.where(ended_badly, _not_clear(table), *_conditions(connection, which)).group_by(*group)
    rows = connection.execute(query.order_by(count.desc(), *group).limit(limit))
    return [dict(zip(FAILURE_COLUMNS, row, strict=True)) for row in rows]


def _not_clear(table: Table) -> ColumnElement[bool]:
    """The condition of a partial index, written out so that it can be used."""
    return table.c.outcome != literal_column("'clear'")


def _conditions(connection: Connection, which: ImageFilter) -> Iterator[ColumnElement[bool]]:
    table = which.table
    if which.job is not None:
        yield table.c.job_id == get_job(connection, which.job).id
    if which.source:
        yield table.c.source == find_source(connection, which.source).name
    if which.outcomes:
        yield table.c.outcome.in_([outcome.value for outcome in which.outcomes])
        if Outcome.CLEAR not in which.outcomes:
            yield _not_clear(table)
    if which.name:
        yield table.c.url.icontains(which.name, autoescape=True)
    if which.since is not None:
        yield table.c.seen_at >= which.since
    if which.until is not None:
        yield table.c.seen_at < which.until


def _cancelled(connection: Connection, job_id: int) -> Iterator[dict[str, Any]]:
    if get_job(connection, job_id).state != JobState.CANCELLED:
        return
    kinds = [kind.value for kind in (Kind.LISTED, Kind.IMAGE, Kind.FILE, Kind.OBJECT)]
    left = select(items.c.url).where(
        items.c.job_id == job_id,
        items.c.outcome.in_([state.value for state in State]),
        items.c.kind.in_(kinds),
    )
    for url in connection.scalars(left, execution_options=STREAMED):
        yield image_row(url, None, Outcome.SKIPPED, reason=Reason.CANCELLED.value)
