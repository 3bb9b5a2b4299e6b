"""Carrying out the end of a crawl, and what a job's end, retry or deletion means for its crawls."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, update

from reports.verdicts.evidence import sightings_of
from reports.verdicts.judging import examine
from reports.verdicts.policy import verdict_rules
from reports.verdicts.samples import save_sample
from reports.verdicts.sightings import forget_sightings, keep_as_partial
from reports.verdicts.sources import mark_behind
from scheduler.crawl.acceptance import Decision, Standing, decide, doubtful, recheck_of
from scheduler.crawl.sampling import Ending, plan
from scheduler.crawl.starts import Lead
from store.bulk import among
from store.codes import Basis, CrawlState, Verdict
from store.database import now
from store.names.urls import parse_url
from store.queue.job_options import JobOptions
from store.queue.jobs import get_job
from store.queue.visits import Visit, forget_visits, visits_of
from store.schema.crawls import crawls, visits
from store.schema.evidence import sightings, sources
from store.schema.queue import items

RELEASES_AT_ONCE = 100
_USUAL_PORTS = {80: 443}

Plans = dict[int, tuple[list[Lead] | Ending, list[Visit]]]
"""By crawl: what comes next, and the visits that this follows from."""


def plans_of(connection: Connection, rows: Sequence[Row[Any]]) -> Plans:
    """For crawls of one job."""
    if not rows:
        return {}
    options, rules = (
        JobOptions.from_json(get_job(connection, rows[0].job_id).options),
        verdict_rules(connection),
    )
    ids = [crawl.id for crawl in rows]
    seen = sightings_of(
        connection, [row.source for row in rows], among(connection, sightings.c.crawl_id, ids)
    )
    visited = visits_of(connection, ids)
    return {
        row.id: (plan(row.start_url, visited[row.id], seen[row.source], options, rules), visited[row.id])
        for row in rows
    }


def conclude(
    connection: Connection, over: Sequence[tuple[Row[Any], Ending]], *, may_release: bool | None = None
) -> None:
    """While `may_release` is not known, a crawl that would release its site is held."""
    if not over:
        return
    query = select(sources).where(among(connection, sources.c.name, [crawl.source for crawl, _ in over]))
    rows = connection.execute(query.order_by(sources.c.name).with_for_update()).all()
    # The stored verdict may be behind a sample that was accepted a moment ago.
    current = {row.name: (row, judged) for row, judged in zip(rows, examine(connection, rows), strict=True)}
    for crawl, ending in over:
        source, judged = current[crawl.source]
        crawled = source.crawl_id not in (None, crawl.id)
        other_port = crawled and _port(source.start_url) != _port(crawl.start_url)
        site = Standing(
            Verdict(judged.verdict),
            judged.images,
            judged.flagged,
            crawled,
            changed=crawled and source.crawl_id != crawl.replaces,
            elsewhere=other_port or (ending.sample.steered and source.start_url != crawl.start_url),
            odd_port=other_port and _port(crawl.start_url) != _USUAL_PORTS[80],
        )
        decision = decide(ending.found, site)
        held = decision is Decision.RELEASE and may_release is None
        accepted = decision is Decision.ACCEPT or (decision is Decision.RELEASE and bool(may_release))
        if accepted:
            _accept(connection, crawl, ending)
        elif not held:
            _reject(connection, crawl, ending, decision, source)
        state, recheck = (
            CrawlState.HELD if held else CrawlState.CLOSED,
            recheck_of(ending.found, site, decision),
        )
        its_row = update(crawls).where(crawls.c.id == crawl.id)
        connection.execute(its_row.values(state=state, recheck=recheck, cookies=None, styles=None))
        # Visits are large. They stay only where `jobs retry` could take the crawl further.
        if not held and not (accepted and ending.problem and not ending.found.settled):
            forget_visits(connection, visits.c.crawl_id == crawl.id)


def settle_rechecks(connection: Connection, job_id: int) -> str | None:
    """At the job's end, release the sites that have cleaned up. Return a warning if that is not safe."""
    of_job = select(crawls).where(crawls.c.job_id == job_id).order_by(crawls.c.source)
    outcomes = of_job.with_only_columns(crawls.c.recheck, crawls.c.front_page)
    rechecks = connection.execute(outcomes.where(crawls.c.recheck.is_not(None))).all()
    doubts = doubtful([(row.recheck, row.front_page) for row in rechecks])
    while held := connection.execute(
        of_job.where(crawls.c.state == CrawlState.HELD).limit(RELEASES_AT_ONCE)
    ).all():
        plans = plans_of(connection, held)
        over = [(crawl, ending) for crawl in held if isinstance(ending := plans[crawl.id][0], Ending)]
        conclude(connection, over, may_release=not doubts)
        # The policy has changed meanwhile, and the others need more pictures.
        still_held = among(connection, crawls.c.id, plans) & (crawls.c.state == CrawlState.HELD)
        connection.execute(update(crawls).where(still_held).values(state=CrawlState.OPEN, recheck=None))
    if not doubts:
        return None
    return (
        f"No site was released: {doubts} of {len(rechecks)} rechecks of listed sites failed or showed one "
        "same page. The crawler may be behind your own filter: give it an unfiltered resolver (dns_server)."
    )


def reopen_crawls(connection: Connection, job_id: int, failed: ColumnElement[bool]) -> ColumnElement[bool]:
    """Have the crawls wait for these items again. Return those of them that are worth a retry."""
    in_force = select(sources.c.name).where(
        sources.c.name == crawls.c.source, sources.c.crawl_id == crawls.c.id
    )
    # A crawl that was rejected or replaced has lost its sample, and a few items cannot stand for one.
    alive = (crawls.c.job_id == job_id) & ((crawls.c.state != CrawlState.CLOSED) | in_force.exists())
    resumable = (crawls.c.state != CrawlState.CLOSED) | crawls.c.id.in_(select(visits.c.crawl_id))
    by_crawl = select(items.c.crawl_id, func.count()).where(failed, items.c.crawl_id.is_not(None))
    for crawl_id, count in connection.execute(by_crawl.group_by(items.c.crawl_id)).all():
        reopened = update(crawls).where(crawls.c.id == crawl_id, alive, resumable)
        connection.execute(
            reopened.values(state=CrawlState.OPEN, open_items=crawls.c.open_items + count, recheck=None)
        )
    return failed & (items.c.crawl_id.is_(None) | items.c.crawl_id.in_(select(crawls.c.id).where(alive)))


def abandon_crawls(connection: Connection, job_id: int) -> None:
    """What the unfinished ones have found stays, as evidence that is no fair sample."""
    keep_as_partial(connection, job_id)
    unfinished = (crawls.c.job_id == job_id) & (crawls.c.state != CrawlState.CLOSED)
    _forget_findings(connection, unfinished)
    forget_visits(connection, visits.c.crawl_id.in_(select(crawls.c.id).where(crawls.c.job_id == job_id)))
    forget_visits(connection, (visits.c.job_id == job_id) & visits.c.unread)
    connection.execute(update(crawls).where(unfinished).values(state=CrawlState.CLOSED, cookies=None))


def forget_crawls(connection: Connection, job_id: int) -> None:
    abandon_crawls(connection, job_id)
    connection.execute(delete(crawls).where(crawls.c.job_id == job_id))


def _port(url: str) -> int:
    port = parse_url(url).port
    return _USUAL_PORTS.get(port, port)


def _accept(connection: Connection, crawl: Row[Any], ending: Ending) -> None:
    # Another job's crawl of the site may still be under way.
    under_way = select(crawls.c.id).where(
        crawls.c.id == sightings.c.crawl_id, crawls.c.state != CrawlState.CLOSED
    )
    outdated = (sightings.c.crawl_id != crawl.id) & ~under_way.exists()
    outdated |= (sightings.c.basis == Basis.PARTIAL) & (sightings.c.job_id == crawl.job_id)
    if ending.found.settled:
        replaceable = sightings.c.basis.in_([Basis.SAMPLE, Basis.PARTIAL])
        outdated |= replaceable & (sightings.c.newest_job_id < crawl.job_id)
    forget_sightings(connection, (sightings.c.source == crawl.source) & outdated)
    save_sample(connection, crawl.source, ending.sample)
    time = now(connection)
    mark_behind(
        connection,
        sources.c.name == crawl.source,
        crawl_id=crawl.id,
        crawled_at=time,
        crawl_tried_at=time,
        start_url=crawl.start_url,
        signs=ending.signs,
        problem=ending.problem,
        title=ending.title,
        description=ending.description,
        ignore_robots=ending.ignore_robots,
        doubted=False,
    )


def _reject(
    connection: Connection, crawl: Row[Any], ending: Ending, decision: Decision, source: Row[Any]
) -> None:
    if ending.found.review or ending.found.verdict is Verdict.ADULT:
        keep_as_partial(connection, crawl.job_id, crawls.c.id == crawl.id)
    _forget_findings(connection, crawls.c.id == crawl.id)
    why = (
        "most rechecks failed or showed one same page"
        if decision is Decision.RELEASE
        else ending.found.reason
    )
    problem = source.problem if decision is Decision.OVERTAKEN else f"the last recheck failed: {why}"
    mark_behind(
        connection,
        sources.c.name == crawl.source,
        crawl_tried_at=now(connection),
        problem=problem,
        doubted=source.doubted or (decision is Decision.REJECT and ending.found.review),
    )


def _forget_findings(connection: Connection, which: ColumnElement[bool]) -> None:
    """But not one that counts for its site, as that of a crawl reopened by `jobs retry` does."""
    spare = select(crawls).join(sources, sources.c.name == crawls.c.source)
    spare = spare.where(which, sources.c.crawl_id.is_distinct_from(crawls.c.id))
    names, ids = spare.with_only_columns(crawls.c.source), spare.with_only_columns(crawls.c.id)
    forget_sightings(connection, sightings.c.source.in_(names) & sightings.c.crawl_id.in_(ids))
