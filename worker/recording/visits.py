"""Putting what a URL showed into the form that the scheduler reads."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from store.codes import FRAMED, Sign
from store.keys import key_of
from store.names.source_names import SourceKind
from store.names.urls import BadUrl, Url, parse_url
from store.queue.visits import Shown, Visit
from worker.discovery.links import page_link
from worker.discovery.page import Found, Page
from worker.discovery.sitemap import Sitemap
from worker.discovery.traps import is_trap, url_shape
from worker.outcomes import SKIPS, Failure
from worker.results import Document
from worker.work import Item, Work

LINKS_PER_ALLOWED_PAGE = 4
"""A visit is read again in every round of its crawl, so it holds no more than the crawl could use."""
MIN_LINKS = 400
PICTURES_KEPT = 200
SITEMAPS_PER_INDEX = 200
_WAY_OUT = re.compile(r"=https?(?::|%3a)|\A/(?:out|click|redirect|away|goto)(?:\.\w+)?[/?]", re.I)


def plain_visit(item: Item, work: Work, failure: Failure | None = None) -> Visit:
    visit = Visit(item.kind, item.url, item.context.round, item.context.depth, work.ignores_robots(item))
    if failure is None:
        return visit
    return replace(visit, failure=failure.reason, detail=failure.detail, skipped=failure.reason in SKIPS)


def document_visit(item: Item, work: Work, document: Document, site: str, inline: Sequence[str]) -> Visit:
    """`inline` are the names that the pictures within the page were given."""
    reach = _Reach(work, document.url, site)
    visit = replace(
        plain_visit(item, work),
        final_url=document.url.href,
        fingerprint=document.fingerprint,
        cookies=document.cookies,
        styles=document.styles,
    )
    content = document.content
    if isinstance(content, Sitemap):
        links, scale = reach.links(content.pages)
        kept = {url for urls in links.values() for url in urls}
        shown = {image: Shown(image, "sitemap", page) for page, image in content.images if page in kept}
        return replace(
            visit,
            is_sitemap=True,
            links=links,
            link_scale=scale,
            sitemaps=[url.href for url in islice(reach.usable(content.sitemaps), SITEMAPS_PER_INDEX)],
            pictures=reach.pictures(shown),
        )
    links, _ = reach.links([*content.links, *filter(None, [content.refresh])], content.frames)
    shown = {str(found.url): reach.shown(found) for found in content.images}
    named = (
        document.sitemaps if visit.is_start or (document.url.path == "/" and item.context.round == 1) else ()
    )
    ahead = content.forwards or [
        url for url in [content.refresh] if url and document.rendering and not content.images
    ]
    forwards = [url.href for url in reach.usable(ahead) if reach.is_one_party(url)]
    return replace(
        visit,
        links=links,
        forwards=forwards,
        sitemaps=[url.href for url in islice(reach.usable(named), SITEMAPS_PER_INDEX)],
        pictures=[*reach.pictures(shown), *(Shown(url, "data") for url in inline)],
        signs=sorted(_signs(document, content)),
        text=content.prose,
        title=content.title,
        description=content.description,
    )


def _signs(document: Document, page: Page) -> Iterator[Sign]:
    yield from page.signs | page.hints
    if rendering := document.rendering:
        yield from [Sign.cut_short] * (not rendering.complete)


class _Reach:
    """What a block of the site would cover: itself and its subdomains. And the site that it only frames."""

    def __init__(self, work: Work, here: Url, site: str) -> None:
        self._options, self._namer, self._here = work.options, work.rules.namer, here
        source = self._namer.source_of(here)
        self._names = {site, source.name}
        self._parents = tuple(f".{name}" for name in self._names if source.kind is SourceKind.host)

    def is_one_party(self, url: Url) -> bool:
        return self._namer.source_of(url).kind is not SourceKind.shared

    def usable(self, hrefs: Iterable[str]) -> Iterator[Url]:
        # In the order of a hash: where a page puts a thing says nothing, and a second run picks the same.
        for href in sorted(hrefs, key=key_of):
            with suppress(BadUrl):
                yield parse_url(href, max_bytes=self._options.limits.max_url_bytes)

    def links(self, hrefs: Sequence[str], frames: Sequence[str] = ()) -> tuple[dict[str, list[str]], float]:
        """By shape, and how many links each stands for."""
        most = max(MIN_LINKS, LINKS_PER_ALLOWED_PAGE * self._options.max_pages)
        by_shape, kept = defaultdict(list), 0
        for looked_at, url in enumerate(self.usable(hrefs), 1):
            if self._covers(url) and not is_trap(url):
                by_shape[FRAMED * (url.href in frames) + url_shape(url)].append(url.href)
                if (kept := kept + 1) == most:
                    return by_shape, len(hrefs) / looked_at
        return by_shape, 1

    def pictures(self, shown: dict[str, Shown]) -> list[Shown]:
        most = None if self._options.all_images else PICTURES_KEPT
        return [shown[url.href] for url in islice(self.usable(shown), most)]

    def shown(self, found: Found) -> Shown:
        url, target = str(found.url), found.link
        if target and not self._covers(target):
            return Shown(url, found.via, exit=True, mark=found.mark)
        link = page_link(target) if target else None
        return Shown(url, found.via, link, mark=found.mark)

    def _covers(self, url: Url) -> bool:
        name = self._namer.source_of(url).name
        return (name in self._names or name.endswith(self._parents)) and not _WAY_OUT.search(url.path)
