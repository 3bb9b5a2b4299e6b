"""Moving crawls on, a round at a time: take in what the workers saw, then queue more or conclude."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select

from reports.verdicts.policy import verdict_rules
from scheduler.crawl.conclusions import Plans, conclude, plans_of
from scheduler.crawl.sampling import Ending
from scheduler.crawl.starts import Lead, starts_of, uses_of
from store.bulk import among, insert_all, replacing, update_all
from store.codes import CrawlState, JobState, Kind
from store.database import Store
from store.keys import crawl_key
from store.names.urls import parse_url
from store.queue.items import Context, NewItem, add_items
from store.queue.job_options import JobOptions
from store.queue.jobs import JobRow, get_job
from store.queue.visits import Visit, forget_visits, hand_in, take_unread
from store.schema.crawls import crawls, visits
from store.schema.evidence import sources
from store.schema.queue import jobs

CRAWLS_PER_STEP = 32
MAX_STYLES_CHARACTERS = 1 << 20

_OPEN = crawls.c.state == CrawlState.OPEN
_BETWEEN_ROUNDS = _OPEN & (crawls.c.open_items == 0)
_UNREAD = select(visits.c.id).where(visits.c.job_id == jobs.c.id, visits.c.unread).exists()
IS_CRAWLING = _UNREAD | select(crawls.c.id).where(crawls.c.job_id == jobs.c.id, _OPEN).exists()
"""Of a job."""
_JOBS_DUE = select(jobs.c.id, _UNREAD.label("unread")).where(
    jobs.c.pool == bindparam("pool"),
    jobs.c.state == JobState.RUNNING,
    _UNREAD | select(crawls.c.id).where(crawls.c.job_id == jobs.c.id, _BETWEEN_ROUNDS).exists(),
)
_CRAWLS_DUE = (
    select(crawls).where(crawls.c.job_id == bindparam("job"), _BETWEEN_ROUNDS).limit(CRAWLS_PER_STEP)
)


class _NewCrawl(NamedTuple):
    id: int
    job_id: int
    source: str
    state: str
    start_url: str
    front_page: int | None
    replaces: int | None
    recheck: None = None


class _OpenItems(NamedTuple):
    id: int
    open_items: int


class _NextRound(NamedTuple):
    id: int
    open_items: int
    round: int
    cookies: str | None
    styles: str | None


def advance_crawls(store: Store, pool: str) -> bool:
    """Return whether any moved."""
    with store.read() as connection:
        due_jobs = connection.execute(_JOBS_DUE, {"pool": pool}).all()
    for job_id, unread in due_jobs:
        if unread:
            store.write(partial(_take_in, job_id))
        # Planning holds no lock, because every batch of the job needs it to record.
        with store.read() as connection:
            due = connection.execute(_CRAWLS_DUE, {"job": job_id}).all()
            plans = plans_of(connection, due)
        if due:
            store.write(partial(_follow, job_id, due, plans))
    return bool(due_jobs)


def _take_in(job_id: int, connection: Connection) -> None:
    job = get_job(connection, job_id, lock=True)
    ended, listed = take_unread(connection, job_id)
    waiting = select(*crawls.c["id", "open_items"]).where(among(connection, crawls.c.id, ended), _OPEN)
    rows = [_OpenItems(id, count - ended.pop(id)) for id, count in connection.execute(waiting)]
    update_all(connection, crawls, rows)
    if ended:  # retried after their crawls were over
        forget_visits(connection, among(connection, visits.c.crawl_id, ended))
    if listed and job.state != JobState.CANCELLED:
        _begin(connection, job, listed)


def _begin(connection: Connection, job: JobRow, listed: Sequence[Visit]) -> None:
    starts = list(starts_of(listed, verdict_rules(connection).namer))
    ids = {start.site: crawl_key(job.id, start.site) for start in starts}
    begun = select(crawls.c.source).where(
        among(connection, crawls.c.id, ids.values()), crawls.c.front_page.is_not(None)
    )
    samples = select(*sources.c["name", "crawl_id"]).where(among(connection, sources.c.name, ids))
    in_force = {row.name: row.crawl_id for row in connection.execute(samples)}
    new: dict[str, _NewCrawl] = {}
    placed, pictures = [], []
    for (site, visit, _), in_crawl, shown in uses_of(
        starts, connection.scalars(begun).all(), JobOptions.from_json(job.options)
    ):
        here = visit.final_url or visit.url
        if in_crawl:
            placed.append((ids[site], visit))
            if site not in new or new[site].front_page is None:
                new[site] = _NewCrawl(
                    ids[site], job.id, site, CrawlState.OPEN, here, visit.fingerprint, in_force.get(site)
                )
        context = Context(source=site, ignore_robots=visit.ignore_robots)
        pictures += [
            _item(Lead(Kind.IMAGE, one.url, here, one.via), context, f"listed {site} ") for one in shown
        ]
    # A crawl that found its site dead begins again with the first document that can be read.
    again = f"{replacing('state start_url front_page replaces recheck')} WHERE crawls.front_page IS NULL"
    insert_all(connection, crawls, list(new.values()), again)
    hand_in(connection, job.id, placed, unread=False)
    add_items(connection, job.id, pictures)


def _follow(job_id: int, due: Sequence[Row[Any]], plans: Plans, connection: Connection) -> None:
    if get_job(connection, job_id, lock=True).state != JobState.RUNNING:
        return
    # Another scheduler may have moved some on meanwhile.
    still = set(connection.execute(select(crawls).where(among(connection, crawls.c.id, plans))))
    new, rounds, over = [], [], []
    for crawl in filter(still.__contains__, due):
        plan, seen = plans[crawl.id]
        number, ignore_robots = crawl.round + 1, any(visit.ignore_robots for visit in seen)
        if isinstance(plan, Ending):
            over.append((crawl, plan))
            new += [_item(Lead(Kind.SITE, url, via="list"), Context(depth=1)) for url in plan.further]
            continue
        context = Context(source=crawl.source, round=number, ignore_robots=ignore_robots)
        leads = {(lead.kind, lead.url): lead for lead in plan}.values()
        new += [_item(lead, context, f"{crawl.id} {number} {lead.kind} ", crawl.id) for lead in leads]
        rounds.append(_NextRound(crawl.id, len(leads), number, _cookies(seen), _styles(seen)))
    add_items(connection, job_id, new)
    update_all(connection, crawls, rounds)
    conclude(connection, over)


def _item(lead: Lead, context: Context, scope: str = "", crawl_id: int | None = None) -> NewItem:
    url = parse_url(lead.url, max_bytes=len(lead.url))
    context = replace(context, pages=[lead.page] if lead.page else (), via=lead.via)
    return NewItem(lead.kind, url.href, url.origin, url.host, context.to_json(), crawl_id, scope)


def _styles(seen: Sequence[Visit]) -> str | None:
    texts = [text for text in dict.fromkeys(visit.styles for visit in seen) if text]
    sizes = accumulate(map(len, texts))
    kept = [
        json.loads(text) for text, size in zip(texts, sizes, strict=True) if size <= MAX_STYLES_CHARACTERS
    ]
    return json.dumps({url: sheet for sheets in kept for url, sheet in sheets.items()}) if kept else None


def _cookies(seen: Sequence[Visit]) -> str | None:
    """Pages of one round may each have set a cookie of their own."""
    jars = [json.loads(text) for text in dict.fromkeys(visit.cookies for visit in seen) if text]
    merged = {(cookie["domain"], cookie["path"], cookie["name"]): cookie for jar in jars for cookie in jar}
    return json.dumps(list(merged.values())) if merged else None
