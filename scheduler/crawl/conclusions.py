"""What a finished crawl does to its site. A new sample replaces the old one, unless it cannot be trusted."""

from collections import Counter
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, delete, select, update

from reports.verdicts.policy import VerdictRules
from reports.verdicts.sightings import forget_sightings
from reports.verdicts.sources import mark_behind
from reports.verdicts.verdict import UNREAD, Judgement
from store.codes import Basis, CrawlState, Verdict
from store.database import now
from store.schema.crawls import crawls, leads
from store.schema.evidence import sightings, sources

TOLERATED_FAILURES = 0.25
"""Of its pages or its images, in a crawl that is to replace an earlier one."""
MOST = 0.5
ASKED_PER_DISTINCT_IMAGE = 4


class Recheck(StrEnum):
    """How the crawl of a listed site came out."""

    CONFIRMED = "confirmed"
    CLEANED = "cleaned"
    FAILED = "failed"


def conclude(
    connection: Connection, crawl: Row[Any], found: Judgement, rules: VerdictRules, *, cut_short: bool
) -> None:
    source = connection.execute(select(sources).where(sources.c.name == crawl.source).with_for_update()).one()
    # A maintenance page has no pictures, and a guard against crawlers gives one for every URL.
    saw_all_there_is = (
        crawl.pages_read >= rules.min_pages
        and not (crawl.signs or cut_short)
        and 0 < crawl.images_asked <= ASKED_PER_DISTINCT_IMAGE * found.images
    )
    thorough = found.verdict is Verdict.ADULT or (
        _failed_share(crawl) <= TOLERATED_FAILURES and (found.settled or saw_all_there_is)
    )
    recheck, state = None, CrawlState.CLOSED
    if source.verdict == Verdict.ADULT:
        recheck = (
            Recheck.CONFIRMED
            if found.verdict is Verdict.ADULT
            else Recheck.CLEANED
            if thorough
            else Recheck.FAILED
        )
    if recheck is Recheck.CLEANED:
        state = CrawlState.HELD
    elif thorough or (recheck is None and (source.crawl_id is None or _adds_more(crawl, found, source))):
        _accept(connection, crawl, replace_lists=thorough)
    else:
        _reject(connection, crawl, found.reason)
    connection.execute(delete(leads).where(leads.c.crawl_id == crawl.id))
    connection.execute(
        update(crawls).where(crawls.c.id == crawl.id).values(state=state, recheck=recheck, cookies=None)
    )


def settle_rechecks(connection: Connection, job_id: int) -> str | None:
    """At the job's end, release the sites that have cleaned up. Return a warning if that is not safe.

    From behind the filter that it feeds, the crawler finds every listed site dead, or showing one block page.
    """
    rechecks = connection.execute(
        select(crawls)
        .where(crawls.c.job_id == job_id, crawls.c.recheck.is_not(None))
        .order_by(crawls.c.source)
    ).all()
    pages = Counter(crawl.front_page for crawl in rechecks if crawl.recheck == Recheck.CLEANED)
    doubtful = sum(
        crawl.recheck == Recheck.FAILED or (crawl.recheck == Recheck.CLEANED and pages[crawl.front_page] > 1)
        for crawl in rechecks
    )
    filtered = 2 * doubtful > len(rechecks)
    for crawl in rechecks:
        if crawl.state == CrawlState.HELD and filtered:
            _reject(connection, crawl, "most rechecks failed or showed one same page")
        elif crawl.state == CrawlState.HELD:
            _accept(connection, crawl, replace_lists=True)
    connection.execute(
        update(crawls)
        .where(crawls.c.job_id == job_id, crawls.c.state == CrawlState.HELD)
        .values(state=CrawlState.CLOSED)
    )
    if not filtered:
        return None
    return (
        f"No site was released: {doubtful} of {len(rechecks)} rechecks of listed sites failed or showed one "
        "same page. The crawler may be behind your own filter: name an unfiltered resolver with --dns-server."
    )


def abandon_crawls(connection: Connection, job_id: int) -> None:
    unfinished = (crawls.c.job_id == job_id) & (crawls.c.state != CrawlState.CLOSED)
    ids, names = select(crawls.c.id).where(unfinished), select(crawls.c.source).where(unfinished)
    forget_sightings(connection, sightings.c.source.in_(names) & sightings.c.crawl_id.in_(ids))
    connection.execute(delete(leads).where(leads.c.crawl_id.in_(ids)))
    connection.execute(update(crawls).where(unfinished).values(state=CrawlState.CLOSED, cookies=None))


def _failed_share(crawl: Row[Any]) -> float:
    pages = crawl.pages_failed / max(1, crawl.pages_failed + crawl.pages_read)
    return float(max(pages, crawl.images_failed / max(1, crawl.images_asked)))


def _adds_more(crawl: Row[Any], found: Judgement, source: Row[Any]) -> bool:
    """Whether a crawl that settles nothing is still worth more than the sample that the site has."""
    if source.crawl_id == crawl.id:
        return True
    if source.verdict == Verdict.CLEAN:
        return found.review
    return bool(crawl.pages_read and found.flagged >= source.flagged) or not source.images


def _accept(connection: Connection, crawl: Row[Any], *, replace_lists: bool) -> None:
    # Another job's crawl of the site may still be under way.
    under_way = select(crawls.c.id).where(
        crawls.c.id == sightings.c.crawl_id, crawls.c.state != CrawlState.CLOSED
    )
    outdated = (sightings.c.crawl_id != crawl.id) & ~under_way.exists()
    if replace_lists:
        outdated |= (sightings.c.basis == Basis.SAMPLE) & (sightings.c.newest_job_id < crawl.job_id)
    forget_sightings(connection, (sightings.c.source == crawl.source) & outdated)
    _set_source(
        connection,
        crawl,
        crawl_id=crawl.id,
        crawled_at=now(connection),
        start_url=crawl.start_url,
        signs=f"{crawl.signs} {UNREAD}".strip() if _failed_share(crawl) > MOST else crawl.signs,
        problem=crawl.problem,
    )


def _reject(connection: Connection, crawl: Row[Any], why: str) -> None:
    accepted = (
        select(sources.c.name).where(sources.c.name == crawl.source, sources.c.crawl_id == crawl.id).exists()
    )
    its_own = (sightings.c.source == crawl.source) & (sightings.c.crawl_id == crawl.id)
    forget_sightings(connection, its_own & ~accepted)
    _set_source(connection, crawl, problem=f"the last recheck failed: {why}")


def _set_source(connection: Connection, crawl: Row[Any], **values: Any) -> None:
    mark_behind(connection, sources.c.name == crawl.source, crawl_tried_at=now(connection), **values)
