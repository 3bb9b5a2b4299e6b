"""Choosing sources to crawl again: the mixed ones, to settle them, and the stale ones."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from reports.blocklist.coverage import ruled_or_listed
from reports.blocklist.listing import ON_THE_WEB
from reports.verdicts.judging import catch_up
from reports.verdicts.policy import DAY_SECONDS, verdict_rules
from store.codes import Basis, Cause, Kind, Verdict
from store.database import Store, now
from store.names.urls import BadUrl, Url, parse_url
from store.queue.items import Context, NewItem
from store.schema.evidence import pictures, sightings, sources

CHUNK_SOURCES = 500
FLAGGED_URLS_PER_SOURCE = 200


def is_mixed() -> ColumnElement[bool]:
    return sources.c.verdict == Verdict.MIXED.value


def is_old(connection: Connection, column: ColumnElement[float]) -> ColumnElement[bool]:
    """So is a time in the future: a clock that was ahead wrote it."""
    time = now(connection)
    return ~column.between(time - verdict_rules(connection).recheck_days * DAY_SECONDS, time + DAY_SECONDS)


def is_stale(connection: Connection) -> ColumnElement[bool]:
    """Its verdict rests on old evidence, or has expired. A source that never had any is left alone."""
    # Other sites' hot-links keep the newest evidence fresh, while the site's own sample ages.
    aged = is_old(connection, sources.c.evidence_at) | is_old(connection, sources.c.crawled_at)
    expired = (sources.c.cause == Cause.EXPIRED.value) & is_old(connection, sources.c.last_seen)
    return ((sources.c.verdict != Verdict.UNKNOWN.value) & aged) | expired


def recheck_items(store: Store, which: ColumnElement[bool]) -> Iterator[NewItem]:
    """A crawl of each site, and its flagged URLs that no crawl would come across.

    A site that a ruling or a subscribed list decides is left alone.
    """
    catch_up(store, everything=True)
    query = select(sources).where(which, ON_THE_WEB).order_by(sources.c.name).limit(CHUNK_SOURCES)
    after = ""
    while True:
        with store.read() as connection:
            rows = connection.execute(query.where(sources.c.name > after)).all()
            hosts = {row.name for row in rows if "/" not in row.name}
            settled = ruled_or_listed(connection, hosts, by_verdicts=False)
            found = [item for row in rows if row.name not in settled for item in _items_for(connection, row)]
        if not rows:
            return
        yield from found
        after = rows[-1].name


def _items_for(connection: Connection, source: Row[Any]) -> Iterator[NewItem]:
    seen, context = sightings.c, Context(ignore_robots=source.ignore_robots).to_json()
    of_source = select(seen.url, seen.final_url, seen.page, seen.basis).where(seen.source == source.name)
    with suppress(BadUrl):
        url = _start_of(source, connection.execute(of_source.limit(1)).first())
        yield NewItem(Kind.SITE, url.href, url.origin, url.host, context)
    flagged = of_source.join(
        pictures, (pictures.c.sha256 == seen.sha256) & (pictures.c.chain_id == seen.chain_id)
    )
    flagged = flagged.where(pictures.c.flagged, seen.basis == Basis.LISTED.value, seen.page.is_(None))
    for row in connection.execute(flagged.limit(FLAGGED_URLS_PER_SOURCE)):
        with suppress(BadUrl):
            url = parse_url(row.url)
            yield NewItem(Kind.IMAGE, url.href, url.origin, url.host, context)


def _start_of(source: Row[Any], sighting: Row[Any, Any, Any, Any] | None) -> Url:
    """Where the last crawl began, or else the front page, by the scheme and port that were seen to work."""
    if source.start_url:
        return parse_url(source.start_url)
    host, _, tenant = source.name.partition("/")
    origin = f"https://[{host}]" if ":" in host else f"https://{host}"
    if sighting is not None:
        shown = sighting.page and sighting.basis != Basis.SERVED
        origin = parse_url(sighting.page if shown else sighting.final_url or sighting.url).origin
    return parse_url(f"{origin}/{tenant}/" if tenant else origin)
