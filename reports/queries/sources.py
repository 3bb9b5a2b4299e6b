"""The report of sources, and one source's evidence."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, Select, select, union

from reports.queries.orders import SourceOrder
from reports.queries.places import worst_place
from reports.queries.traffic import visits_by_day
from reports.search import search_for
from reports.times import iso
from reports.verdicts.policy import flag_rules, verdict_rules
from reports.verdicts.reviews import NOT_REVIEWED
from store.bulk import among
from store.codes import Verdict
from store.errors import NotFound
from store.names.urls import BadUrl, parse_url, redact
from store.queue.jobs import get_job
from store.schema.crawls import crawls
from store.schema.evidence import pictures, sightings, sources
from store.schema.queue import items
from store.schema.summaries import source_names

COLUMNS = (
    "source",
    "kind",
    "verdict",
    "images",
    "flagged",
    "lower",
    "upper",
    "last_seen",
    "review",
    "reason",
    "visits",
    "cause",
    "title",
    "description",
)
STREAMED = {"yield_per": 2000}


SORT_COLUMNS: dict[SourceOrder, Sequence[Column[Any]]] = {
    SourceOrder.SOURCE: [],
    SourceOrder.WORST: [sources.c.lower],
    SourceOrder.IMAGES: [sources.c.images],
    SourceOrder.FLAGGED: [sources.c.flagged],
    SourceOrder.LAST_SEEN: [sources.c.last_seen],
    SourceOrder.VISITS: [sources.c.visits, sources.c.lower],
}


@dataclass(frozen=True)
class SourceFilter:
    verdicts: Sequence[Verdict] = ()
    name: str | None = None
    """Part of the name, or an address within the source."""
    job: int | None = None
    since: float | None = None
    until: float | None = None
    review: bool = False


def sources_query(connection: Connection, which: SourceFilter) -> Select[Any]:
    conditions: list[ColumnElement[bool]] = []
    if which.verdicts:
        conditions.append(sources.c.verdict.in_([verdict.value for verdict in which.verdicts]))
    if which.name:
        conditions.append(search_for(connection, which.name, source_names.c.name).matches(sources.c.name))
    if which.job is not None:
        job_id = get_job(connection, which.job).id
        names = union(*(select(table.c.source).where(table.c.job_id == job_id) for table in (items, crawls)))
        conditions.append(sources.c.name.in_(names))
    if which.since is not None:
        conditions.append(sources.c.last_seen >= which.since)
    if which.until is not None:
        conditions.append(sources.c.last_seen < which.until)
    if which.review:
        conditions += [sources.c.review, NOT_REVIEWED]
    return select(sources).where(*conditions)


def list_sources(
    connection: Connection,
    which: SourceFilter,
    order: SourceOrder = SourceOrder.WORST,
    limit: int | None = None,
) -> Iterator[dict[str, Any]]:
    first = [column.desc() for column in SORT_COLUMNS[order]]
    query = sources_query(connection, which).order_by(*first, sources.c.name).limit(limit)
    return map(source_row, connection.execute(query, execution_options=STREAMED))


def source_row(source: Row[Any]) -> dict[str, Any]:
    bounds = round(source.lower, 4), round(source.upper, 4)
    values = (
        source.name,
        source.kind,
        source.verdict,
        source.images,
        source.flagged,
        *bounds,
        iso(source.last_seen),
    )
    rest = source.review, source.reason, source.visits, source.cause, source.title, source.description
    return dict(zip(COLUMNS, (*values, *rest), strict=True))


def find_source(connection: Connection, text: str) -> Row[Any]:
    """By its name, or by any host or URL that belongs to it."""
    names = [text, text.rstrip("/")]
    try:
        url = parse_url(text if "://" in text else f"http://{text}")
        names.append(verdict_rules(connection).namer.source_of(url).name)
    except BadUrl:
        pass
    for name in names:
        if name.isprintable() and (
            source := connection.execute(select(sources).where(sources.c.name == name)).first()
        ):
            return source
    raise NotFound(
        f"There is no source {redact(text)!r}. `pixsieve report sources --name PART` searches them."
    )


def source_report(
    connection: Connection, text: str, limit: int | None = None, *, keys: Sequence[int] | None = None
) -> dict[str, Any]:
    """The verdict and the sightings that it rests on (or those with these `keys`), the flagged ones first."""
    source, rules = find_source(connection, text), flag_rules(connection)
    seen = sightings.c
    query = (
        select(sightings, pictures.c.scores, pictures.c.flagged, pictures.c.places)
        .join(pictures, (pictures.c.sha256 == seen.sha256) & (pictures.c.chain_id == seen.chain_id))
        .where(seen.source == source.name, seen.crawl_id.is_(None) | (seen.crawl_id == source.crawl_id))
        .where(pictures.c.flagged | pictures.c.gap_reason.is_(None))
        .order_by(pictures.c.flagged.desc(), seen.url, seen.page)
        .limit(limit)
    )
    if keys is not None:
        query = query.where(among(connection, seen.key, keys))
    evidence = []
    for row in connection.execute(query):
        scores, rule = json.loads(row.scores), rules[row.chain_id]
        score = rule.score(scores)
        evidence.append(
            {
                "outcome": "flagged" if row.flagged else "clear",
                "score": score,
                "label": rule.label(scores),
                "basis": row.basis,
                "via": row.via,
                "url": row.url,
                "page": row.page,
                "final_url": row.final_url or row.url,
                "seen": iso(row.seen_at),
                "sha256": row.sha256.hex(),
                **worst_place(json.loads(row.places or "{}"), scores, rule),
            }
        )
    details = {"since": iso(source.since), "signs": source.signs.split(), "problem": source.problem}
    return {
        **source_row(source),
        **details,
        "evidence_from": iso(source.evidence_at),
        "visits_by_day": visits_by_day(connection, source.name),
        "evidence": evidence,
    }
