"""Where a crawl starts, and what the pages and sitemaps that a user listed are good for. Pure functions."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from store.codes import GUESSED, Kind, Reason
from store.names.source_names import SourceNamer, front_page
from store.names.urls import is_address, parse_url
from store.queue.job_options import JobOptions
from store.queue.visits import Shown, Visit

PICTURES_PER_LISTED_PAGE = 8
MAX_SITEMAPS = 4
"""Of one crawl. They are large, and serve only to tell how large each part of the site is."""
_NUMBER = re.compile(r"\d+")


class Lead(NamedTuple):
    kind: Kind
    url: str
    page: str | None = None
    """That links to it, or shows it."""
    via: str = "link"


class Start(NamedTuple):
    site: str
    visit: Visit
    at_front: bool


class Use(NamedTuple):
    start: Start
    in_crawl: bool
    listed_pictures: list[Shown]
    """To classify as if the user had listed them, which makes them no fair sample."""


def starts_of(visits: Iterable[Visit], namer: SourceNamer) -> Iterator[Start]:
    for visit in visits:
        asked, reached = parse_url(visit.url), parse_url(visit.final_url or visit.url)
        named, site = namer.source_of(asked), namer.source_of(reached)
        asked_front = asked.href == front_page(asked, named)
        if asked_front and named != site:  # A crawl that never began still concludes: it may be a recheck.
            moved = Visit(
                visit.kind, visit.url, failure=Reason.OFF_SITE, detail=f"it redirects to {site.name}"
            )
            yield Start(named.name, replace(moved, skipped=True), True)
        yield Start(
            site.name, visit, (asked_front and named == site) or reached.href == front_page(reached, site)
        )


def uses_of(starts: Iterable[Start], begun: Collection[str], options: JobOptions) -> Iterator[Use]:
    """A site's crawl begins with one document. Further pages may be a pile of complaints, and stay out."""
    begun = set(begun)
    for start in sorted(starts, key=lambda start: not start.at_front):
        visit, first = start.visit, start.site not in begun
        covered = first and (start.at_front or options.all_images or options.depth == 0)
        pictures = [one for one in visit.pictures if one.via != "data" and visit.is_page and not covered]
        most = None if options.all_images else PICTURES_PER_LISTED_PAGE
        yield Use(start, first or visit.is_sitemap, pictures[:most])
        if visit.final_url:
            begun.add(start.site)


def first_leads(start_url: str, front_url: str, visits: Sequence[Visit], options: JobOptions) -> list[Lead]:
    """What a crawl needs before it can map its site: the front page."""
    if not visits:
        return [Lead(Kind.SITE, start_url)]
    if any(visit.final_url for visit in visits):
        has_front = any(front_url in (visit.url, visit.final_url) for visit in visits)
        return [] if has_front or not options.depth else [Lead(Kind.PAGE, front_url)]
    url = parse_url(visits[0].url)
    bare = not url.host.startswith("www.") and not is_address(url.host) and "." in url.host
    if bare and len(visits) == 1 and visits[0].failure == Reason.DNS:
        return [Lead(Kind.SITE, url.href.replace("//", "//www.", 1))]
    return []


def sitemap_leads(front: Visit | None, visits: Sequence[Visit]) -> list[Lead]:
    """Those that robots.txt names, or else the usual one; of an index's numbered parts, one of each sort."""
    asked = [visit for visit in visits if visit.kind == Kind.SITEMAP or visit.is_sitemap]
    named = [url for visit in visits for url in visit.sitemaps]
    via = "link" if named else GUESSED
    if not named and front and front.final_url:
        named = [f"{parse_url(front.final_url).origin}/sitemap.xml"]
    sorts = {_NUMBER.sub("", visit.url) for visit in asked if not visit.sitemaps}
    urls = {visit.url for visit in asked}
    new = {
        sort: url
        for url in reversed(named)
        if url not in urls and (sort := _NUMBER.sub("", url)) not in sorts
    }
    return [
        Lead(Kind.SITEMAP, url, via=via) for url in sorted(new.values())[: max(0, MAX_SITEMAPS - len(asked))]
    ]


def parts_like(sitemap: Visit, visits: Sequence[Visit]) -> int:
    """How many of an index's parts this one stands for."""
    sort = _NUMBER.sub("", sitemap.url)
    return max(1, len({url for visit in visits for url in visit.sitemaps if _NUMBER.sub("", url) == sort}))
