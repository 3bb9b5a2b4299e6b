"""Taking up a batch: everything that it needs from the store, read once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from reports.verdicts.policy import ChainChoice, VerdictRules, chain_by_id, verdict_rules
from store.bulk import among
from store.codes import Kind, Outcome
from store.keys import key_of
from store.names.suffixes import has_image_path
from store.queue.items import Context
from store.queue.job_options import JobOptions
from store.queue.jobs import get_job
from store.queue.leases import Allowance, Closure, Terms, start_batch
from store.schema.crawls import crawls
from store.schema.evidence import pictures, results
from store.schema.queue import items, lanes

FORMATS_REVISION = 2
"""Raise this when a kind of file that was skipped comes to be judged."""


class Known(NamedTuple):
    """What the URL held last time. The store has its scores for this job's chain."""

    sha256: bytes
    final_url: str
    etag: str | None
    last_modified: str | None


class Skip(NamedTuple):
    """Why an object's content was skipped last time."""

    stamp: str
    reason: str
    detail: str


class Lane(NamedTuple):
    origin: str
    host: str
    allowance: Allowance | None
    closure: Closure | None
    robots: str | None
    answered: bool


class Item(NamedTuple):
    id: int
    kind: Kind
    url: str
    context: Context
    lane: Lane
    crawl_id: int | None
    attempts: int
    strikes: int
    known: Known | None

    @property
    def has_image_name(self) -> bool:
        """Content decides what a file is. The name only says what the user expected."""
        return has_image_path(self.url)


@dataclass(frozen=True)
class Work:
    batch_id: int
    job_id: int
    options: JobOptions
    chain_id: int
    chain: ChainChoice
    rules: VerdictRules
    items: Mapping[int, Item]
    lanes: Mapping[str, Lane]
    cookies: Mapping[int, str | None]
    styles: Mapping[int, str | None]
    """Both by crawl."""
    skips: Mapping[str, Skip]
    """By URL."""
    priority: int = 0

    def ignores_robots(self, item: Item) -> bool:
        return self.options.ignore_robots or item.context.ignore_robots

    def stamp(self, item: Item) -> str:
        """While this stays the same, an object that was skipped would be skipped again."""
        return f"{item.context.etag} {self.chain_id} {self.options.limits.min_side} {FORMATS_REVISION}"


def take_up(connection: Connection, batch_id: int, process_id: str) -> Work | None:
    batch = start_batch(connection, batch_id, process_id)
    if batch is None:
        return None
    job = get_job(connection, batch.job_id)
    rows = connection.execute(
        select(*items.c["id", "kind", "url", "context", "lane_id", "crawl_id", "attempts", "strikes"])
        .where(items.c.batch_id == batch_id)
        .order_by(items.c.id)
    ).all()
    lane_by_id = _lanes(connection, {row.lane_id for row in rows}, batch.allowances)
    known = _known(connection, [row.url for row in rows if row.kind != Kind.FILE], job.chain_id)
    of_crawls: Sequence[Row[Any]] = ()
    if crawl_ids := {row.crawl_id for row in rows} - {None}:
        query = select(*crawls.c["id", "cookies", "styles"]).where(among(connection, crawls.c.id, crawl_ids))
        of_crawls = connection.execute(query).all()
    return Work(
        batch_id,
        job.id,
        JobOptions.from_json(job.options),
        job.chain_id,
        chain_by_id(connection, job.chain_id),
        verdict_rules(connection),
        {
            id: Item(
                id,
                Kind(kind),
                url,
                Context.from_json(context),
                lane_by_id[lane_id],
                crawl_id,
                attempts,
                strikes,
                known.get(url),
            )
            for id, kind, url, context, lane_id, crawl_id, attempts, strikes in rows
        },
        {lane.origin: lane for lane in lane_by_id.values()},
        {crawl.id: crawl.cookies for crawl in of_crawls},
        {crawl.id: crawl.styles for crawl in of_crawls},
        _skips(connection, [row.url for row in rows if row.kind == Kind.OBJECT and row.url not in known]),
        job.priority,
    )


def _lanes(connection: Connection, ids: set[int], terms: Mapping[str, Sequence[Any]]) -> dict[int, Lane]:
    query = select(*lanes.c["id", "origin", "host", "robots", "answered"])
    found = {}
    for row in connection.execute(query.where(among(connection, lanes.c.id, ids))):
        given = Terms.from_json(terms[row.origin])
        robots = row.robots if given.knows_robots else None
        found[row.id] = Lane(row.origin, row.host, given.allowance, given.closure, robots, row.answered)
    return found


def _known(connection: Connection, urls: list[str], chain_id: int) -> dict[str, Known]:
    if not urls:
        return {}
    rows = connection.execute(
        select(*results.c["url", "sha256", "final_url", "etag", "last_modified"])
        .join(pictures, (pictures.c.sha256 == results.c.sha256) & (pictures.c.chain_id == chain_id))
        .where(among(connection, results.c.key, [key_of(url) for url in urls]))
    )
    return {row.url: Known(row.sha256, row.final_url or row.url, row.etag, row.last_modified) for row in rows}


def _skips(connection: Connection, urls: list[str]) -> dict[str, Skip]:
    if not urls:
        return {}
    rows = connection.execute(
        select(*results.c["url", "etag", "reason", "detail"]).where(
            among(connection, results.c.key, [key_of(url) for url in urls]),
            results.c.outcome == Outcome.SKIPPED.value,
        )
    )
    return {row.url: Skip(row.etag, row.reason, row.detail) for row in rows}
