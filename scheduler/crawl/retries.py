"""Beginning a crawl anew for `jobs retry`, where its sample was rejected and so cannot be completed."""

from sqlalchemy import ColumnElement, Connection, select, update

from store.bulk import among
from store.codes import CrawlState, Kind
from store.names.urls import parse_url
from store.queue.items import NewItem, add_items
from store.schema.crawls import crawls
from store.schema.evidence import sources
from store.schema.queue import items


def restart_crawls(connection: Connection, job_id: int, failed: ColumnElement[bool]) -> list[int]:
    """Those with any of these items, unless a later crawl has settled their site. Return their ids.

    Their items count for nothing, and are the caller's to drop.
    """
    rejected = (
        select(crawls)
        .join(sources, sources.c.name == crawls.c.source)
        .where(crawls.c.job_id == job_id, crawls.c.state == CrawlState.CLOSED)
        .where(sources.c.crawl_id.is_not_distinct_from(crawls.c.replaces))
        .where(crawls.c.id.in_(select(items.c.crawl_id).where(failed)))
    )
    rows, starts = connection.execute(rejected).all(), []
    for crawl in rows:
        # Of one that never read a page, the start is among the failed items.
        if crawl.front_page is not None:
            url = parse_url(crawl.start_url, max_bytes=len(crawl.start_url))
            scope = f"{crawl.id} after {crawl.round} "
            starts.append(NewItem(Kind.SITE, url.href, url.origin, url.host, scope=scope))
    ids = [crawl.id for crawl in rows]
    # Without a front page, a crawl begins with the next document of its site that is read.
    connection.execute(update(crawls).where(among(connection, crawls.c.id, ids)).values(front_page=None))
    add_items(connection, job_id, starts)
    return ids
