"""Which hosts are worth a crawl: those that nothing is known of. For a watch and for `scan --new` alike."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from reports.blocklist.coverage import ruled_or_listed
from reports.blocklist.targets import front_page
from reports.verdicts.policy import DAY_SECONDS
from store.bulk import among
from store.codes import Kind, Reason, Verdict
from store.database import now
from store.keys import key_of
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


def untried(connection: Connection, named: Mapping[NewItem, str]) -> set[NewItem]:
    """Those that are new, or have rested since their last try. Each comes with its source's name."""
    time, keys = now(connection), {item: key_of(item.url) for item in named}
    last = select(*results.c["key", "seen_at", "reason", "sha256"]).where(
        among(connection, results.c.key, keys.values())
    )
    recent = {
        row.key: row
        for row in connection.execute(last)
        if -DAY_SECONDS
        < time - row.seen_at
        < (SHORT_REST_SECONDS if row.reason in _PASSING else REST_SECONDS)
    }
    crawled = select(sources.c.name).where(
        among(connection, sources.c.name, set(named.values())), sources.c.crawl_tried_at > time - REST_SECONDS
    )
    # A front page that was read proves little if its job was then cancelled. A picture begins no crawl.
    ended = set(connection.scalars(crawled))
    return {
        item
        for item, name in named.items()
        if keys[item] not in recent
        or (item.kind is Kind.SITE and name not in ended and not recent[keys[item]].sha256)
    }


def site_item(host: str) -> NewItem:
    url = front_page(host)
    return NewItem(Kind.SITE, url.href, url.origin, url.host)
