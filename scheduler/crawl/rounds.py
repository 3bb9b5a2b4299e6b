"""Moving crawls on, a round at a time: judge what has come in, then queue more leads or conclude."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select, update

from reports.verdicts.evidence import Image, distinct_images, sightings_of
from reports.verdicts.policy import VerdictRules, verdict_rules
from reports.verdicts.verdict import judge
from scheduler.crawl.conclusions import conclude
from scheduler.crawl.sampling import Progress, Round, is_cut_short, next_round
from store.bulk import among
from store.codes import LAST_RESORT_RANK, CrawlState, JobState, Kind
from store.database import Store
from store.names.urls import parse_url
from store.queue.items import Context, NewItem, add_items
from store.queue.job_options import JobOptions
from store.queue.jobs import get_job
from store.schema.crawls import crawls, leads
from store.schema.evidence import sightings
from store.schema.queue import jobs

CRAWLS_PER_STEP = 32
PAGES_PER_IMAGE = 8
"""An image that many pages show is recorded as seen on this many."""
SITEMAPS_PER_ROUND = 2

_BETWEEN_ROUNDS = (crawls.c.state == CrawlState.OPEN) & (crawls.c.open_items == 0)
_JOBS_DUE = select(jobs.c.id).where(
    jobs.c.pool == bindparam("pool"),
    jobs.c.state == JobState.RUNNING,
    select(crawls.c.id).where(crawls.c.job_id == jobs.c.id, _BETWEEN_ROUNDS).exists(),
)


def advance_crawls(store: Store, pool: str) -> bool:
    """Return whether any moved."""
    with store.read() as connection:
        job_ids = connection.scalars(_JOBS_DUE, {"pool": pool}).all()
    for job_id in job_ids:
        store.write(lambda connection: _advance_job(connection, job_id))  # noqa: B023
    return bool(job_ids)


def _advance_job(connection: Connection, job_id: int) -> None:
    job = get_job(connection, job_id, lock=True)
    if job.state != JobState.RUNNING:
        return
    options, rules = JobOptions.from_json(job.options), verdict_rules(connection)
    due = connection.execute(
        select(crawls).where(crawls.c.job_id == job_id, _BETWEEN_ROUNDS).limit(CRAWLS_PER_STEP)
    ).all()
    ids = [crawl.id for crawl in due]
    seen = sightings_of(
        connection, [crawl.source for crawl in due], among(connection, sightings.c.crawl_id, ids)
    )
    untaken = select(leads.c.crawl_id, leads.c.kind, func.count()).where(
        among(connection, leads.c.crawl_id, ids), ~leads.c.taken
    )
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for crawl_id, kind, count in connection.execute(untaken.group_by(leads.c.crawl_id, leads.c.kind)):
        counts[crawl_id][kind] = count
    for crawl in sorted(due, key=lambda crawl: crawl.source):
        _advance(connection, crawl, distinct_images(seen[crawl.source]), counts[crawl.id], options, rules)


def _advance(
    connection: Connection,
    crawl: Row[Any],
    images: list[Image],
    found: Counter[str],
    options: JobOptions,
    rules: VerdictRules,
) -> None:
    so_far = judge(images, rules, signs=crawl.signs.split(), problem=crawl.problem)
    # A sitemap is large, so it is read only when the links run out.
    page_kind = Kind.PAGE if found[Kind.PAGE] else Kind.SITEMAP
    page_leads = found[Kind.PAGE] or min(found[Kind.SITEMAP], SITEMAPS_PER_ROUND)
    progress = Progress(crawl.pages_asked, crawl.images_asked, page_leads, found[Kind.IMAGE])
    wanted = next_round(progress, so_far, options, rules)
    if wanted == Round():
        conclude(connection, crawl, so_far, rules, cut_short=is_cut_short(progress, options))
        return
    pages = add_items(connection, crawl.job_id, _take_leads(connection, crawl, page_kind, wanted.pages))
    pictures = add_items(connection, crawl.job_id, _take_leads(connection, crawl, Kind.IMAGE, wanted.images))
    connection.execute(
        update(crawls)
        .where(crawls.c.id == crawl.id)
        .values(
            open_items=pages + pictures,
            pages_asked=crawl.pages_asked + pages,
            images_asked=crawl.images_asked + pictures,
        )
    )


def _take_leads(connection: Connection, crawl: Row[Any], kind: Kind, count: int) -> list[NewItem]:
    if not count:
        return []
    open_leads = (leads.c.crawl_id == crawl.id) & (leads.c.kind == kind.value) & ~leads.c.taken
    query = select(leads.c.url, leads.c.rank).where(open_leads).order_by(leads.c.rank, leads.c.key)
    first = connection.execute(query.limit(count)).all()
    chosen = {url for url, rank in first if rank < LAST_RESORT_RANK} or {url for url, _ in first}
    taken = update(leads).where(open_leads, among(connection, leads.c.url, chosen)).values(taken=True)
    by_url: dict[str, list[Row[Any]]] = defaultdict(list)
    for lead in sorted(connection.execute(taken.returning(leads)), key=lambda lead: (lead.rank, lead.key)):
        by_url[lead.url].append(lead)
    new = []
    for href, found in by_url.items():
        url, pages = parse_url(href, max_bytes=len(href)), [lead.page for lead in found[:PAGES_PER_IMAGE]]
        context = Context(source=crawl.source, pages=pages, via=found[0].via, depth=found[0].depth).to_json()
        new.append(NewItem(kind, href, url.origin, url.host, context, crawl.id, scope=f"{crawl.id} {kind} "))
    return new
