"""Which hosts are worth a crawl: those that nothing is known of. For a watch and for `scan --new` alike."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from reports.blocklist.coverage import ruled_or_listed
from reports.blocklist.targets import front_page
from reports.verdicts.policy import DAY_SECONDS
from store.bulk import among
from store.codes import Kind, Reason, Verdict
from store.database import now
from store.queue.items import NewItem
from store.schema.evidence import results, sources

REST_SECONDS = 7 * DAY_SECONDS
"""After a crawl that came to no verdict."""
SHORT_REST_SECONDS = 6 * 3600
"""After one that met a fault that may pass."""
_PASSING = (Reason.DNS, Reason.CONNECT, Reason.TIMEOUT, Reason.RATE_LIMITED, Reason.ROBOTS_UNAVAILABLE)


def unjudged(connection: Connection, names: Collection[str]) -> set[str]:
    """Those with no ruling, listing or verdict. Pictures served to other sites are no fair sample."""
    fair = (
        sources.c.crawl_id.is_not(None) | sources.c.fairly_clean | (sources.c.verdict == Verdict.ADULT.value)
    )
    judged = select(sources.c.name).where(
        among(connection, sources.c.name, names), sources.c.verdict != Verdict.UNKNOWN.value, fair
    )
    rest = set(names).difference(connection.scalars(judged))
    return rest - ruled_or_listed(connection, rest) if rest else rest


def resting(connection: Connection, names: Collection[str]) -> set[str]:
    """Those that were crawled too short a time ago."""
    time, tried = now(connection), sources.c.crawl_tried_at
    passing = select(results.c.key).where(
        results.c.source == sources.c.name,
        results.c.reason.in_([reason.value for reason in _PASSING]),
        ~results.c.is_image,
        results.c.seen_at > tried - SHORT_REST_SECONDS,
    )
    query = select(sources.c.name).where(
        among(connection, sources.c.name, names),
        tried.between(time - REST_SECONDS, time + DAY_SECONDS),
        (tried > time - SHORT_REST_SECONDS) | ~passing.exists(),
    )
    return set(connection.scalars(query))


def site_item(host: str) -> NewItem:
    url = front_page(host)
    return NewItem(Kind.SITE, url.href, url.origin, url.host)
