"""What the pages and sitemaps that a user listed are good for. Pure functions."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from store.codes import Reason
from store.names.source_names import SourceNamer, front_page
from store.names.urls import parse_url
from store.queue.job_options import JobOptions
from store.queue.visits import Shown, Visit

PICTURES_PER_LISTED_PAGE = 8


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
        pictures = list(visit.pictures) if visit.is_page and not covered else []
        most = None if options.all_images else PICTURES_PER_LISTED_PAGE
        yield Use(start, first or visit.is_sitemap, pictures[:most])
        if visit.final_url:
            begun.add(start.site)
