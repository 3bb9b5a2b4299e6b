"""The reports of sources, images and evidence, a page at a time."""

from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, and_, func, literal_column, or_, select, true

from reports.blocklist.rulings import BY_RANK, stands
from reports.blocklist.standings import add_standings
from reports.queries.images import ImageFilter, images_query, stored_image_row
from reports.queries.keyset import WINDOW_ROWS, Condition, Page, Walk, keys_page
from reports.queries.orders import SourceOrder
from reports.queries.sources import (
    SORT_COLUMNS,
    SourceFilter,
    find_source,
    source_report,
    source_row,
    sources_query,
)
from reports.summaries.name_search import matching_names, name_matches
from reports.verdicts.policy import flag_rules
from reports.verdicts.reviews import NOT_REVIEWED
from store.bulk import among
from store.codes import Outcome, Verdict
from store.names.source_names import SourceKind
from store.queue.jobs import get_job
from store.schema.blocklist import rulings
from store.schema.crawls import crawls
from store.schema.evidence import pictures, results, sightings, sources
from store.schema.queue import items

FEW_SOURCES = WINDOW_ROWS // 2
"""Up to so many are looked up by name. More are common enough to be met on a walk through all."""

UNLISTABLE_KINDS = (SourceKind.folder.value, SourceKind.bucket.value)


def sources_page(
    connection: Connection,
    which: SourceFilter,
    order: SourceOrder,
    after: str | None,
    limit: int,
    *,
    undecided: bool = False,
) -> Page:
    """With `undecided`, only those that a person could allow or block, and has not decided on."""
    verdicts = sorted(set(which.verdicts or Verdict))
    ranges: list[Condition] = [sources.c.verdict == verdict.value for verdict in verdicts]
    override = _override_of_source(connection)
    filters: list[Condition] = [override.is_(None), sources.c.kind.not_in(UNLISTABLE_KINDS)] * undecided
    filters += [NOT_REVIEWED] * (undecided or which.review)
    names: list[str] | None = None
    if which.name:
        filters.append(name_matches(connection, which.name))
        names = _if_few(matching_names(connection, which.name, FEW_SOURCES))
    if which.job is not None and names is None:
        names = _if_few(_sources_of_job(connection, which.job))
    if which.job is not None:
        job_id = get_job(connection, which.job).id
        filters.append(or_(*(_saw_source(table, job_id) for table in (items, crawls))))
    if names is not None:
        ranges = [among(connection, sources.c.name, names)]
    elif which.review:
        ranges = [sources.c.review]
    plain = replace(which, name=None, job=None)
    if names is not None or plain not in (SourceFilter(which.verdicts), SourceFilter(review=True)):
        filters += [one for one in [sources_query(connection, plain).whereclause] if one is not None]
    walk = Walk(sources.c.name, ranges, and_(*filters) if filters else None, SORT_COLUMNS[order])
    page = keys_page(connection, walk, after, limit)
    query = select(sources, override.label("override")).where(among(connection, sources.c.name, page.items))
    rows = connection.execute(query)
    found = {row.name: {**source_row(row), "override": row.override} for row in rows}
    if not undecided:
        add_standings(connection, list(found.values()))
    return _filled(page, found)


def images_page(connection: Connection, which: ImageFilter, after: str | None, limit: int) -> Page:
    """In an order that means nothing, but stays."""
    table, query = which.table, images_query(connection, which)
    ranges: list[Condition] = [true()]
    if which.job is not None:
        ranges = [table.c.job_id == which.job]
    elif which.source:
        ranges = [table.c.source == find_source(connection, which.source).name]
    elif which.outcomes and Outcome.CLEAR not in which.outcomes:
        indexed = results.c.outcome != literal_column("'clear'")
        ranges = [indexed & (results.c.outcome == outcome.value) for outcome in set(which.outcomes)]
    page = keys_page(connection, Walk(table.c.key, ranges, query.whereclause), after, limit)
    rules = flag_rules(connection)
    rows = connection.execute(query.where(among(connection, table.c.key, page.items)))
    return _filled(page, {row.key: stored_image_row(row, rules) for row in rows})


def evidence_page(
    connection: Connection, text: str, after: str | None, limit: int, *, only_flagged: bool = False
) -> Page:
    """In the order of a hash, so the first page is a random sample. Each has its flagged rows first."""
    source, seen = find_source(connection, text), sightings.c
    counted = seen.crawl_id.is_(None) | (seen.crawl_id == source.crawl_id)
    if only_flagged:
        same = (pictures.c.sha256 == seen.sha256) & (pictures.c.chain_id == seen.chain_id)
        flagged = select(pictures.c.chain_id).where(same, pictures.c.flagged).correlate_except(pictures)
        counted &= flagged.scalar_subquery().is_not(None)
    page = keys_page(connection, Walk(seen.key, [seen.source == source.name], counted), after, limit)
    return Page(source_report(connection, source.name, keys=page.items)["evidence"], page.next)


def _override_of_source(connection: Connection) -> ColumnElement[str]:
    own = select(rulings.c.action).where(rulings.c.target.in_([sources.c.name, sources.c.name + "/"]))
    return (
        own.where(stands(connection)).order_by(*BY_RANK).correlate_except(rulings).limit(1).scalar_subquery()
    )


def _filled(page: Page, rows: dict[Any, dict[str, Any]]) -> Page:
    return Page([rows[key] for key in page.items if key in rows], page.next)


def _if_few(names: list[str]) -> list[str] | None:
    return names if len(names) < FEW_SOURCES else None


def _saw_source(table: Table, job_id: int) -> ColumnElement[bool]:
    """Not EXISTS, for which PostgreSQL may choose to read the whole job."""
    probe = select(table.c.job_id).where(table.c.job_id == job_id, table.c.source == sources.c.name)
    return probe.correlate_except(table).limit(1).scalar_subquery().is_not(None)


def _sources_of_job(connection: Connection, job_id: int) -> list[str]:
    """All, or at least FEW_SOURCES. It skips from name to name, since one may have millions of items."""
    job_id = get_job(connection, job_id).id
    names: set[str] = set()
    for table in (crawls, items):
        if len(names) >= FEW_SOURCES:
            break
        least = select(func.min(table.c.source).label("name")).where(table.c.job_id == job_id)
        steps = least.cte("steps", recursive=True)
        following = least.where(table.c.source > steps.c.name).correlate(steps).scalar_subquery()
        steps = steps.union_all(select(following).where(steps.c.name.is_not(None)))
        names.update(connection.scalars(select(steps).where(steps.c.name.is_not(None)).limit(FEW_SOURCES)))
    return list(names)
