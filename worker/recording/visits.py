"""Putting what a URL showed into the form that the scheduler reads."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from store.keys import key_of
from store.names.urls import BadUrl, Url, parse_url
from store.queue.visits import Shown, Visit
from worker.discovery.page import Page
from worker.discovery.traps import is_trap, url_shape
from worker.outcomes import SKIPS, Failure
from worker.results import Document
from worker.work import Item, Work

LINKS_PER_ALLOWED_PAGE = 4
"""A visit is read again in every round of its crawl, so it holds no more than the crawl could use."""
SITEMAPS_PER_INDEX = 50


def plain_visit(item: Item, failure: Failure | None = None) -> Visit:
    visit = Visit(item.kind, item.url, item.context.round, item.context.depth)
    if failure is None:
        return visit
    return replace(visit, failure=failure.reason, detail=failure.detail, skipped=failure.reason in SKIPS)


def document_visit(item: Item, document: Document, site: str, work: Work) -> Visit:
    content, options = document.content, work.options

    def usable(hrefs: Iterable[str]) -> Iterable[Url]:
        # In the order of a hash: where a page puts a thing says nothing, and a second run picks the same.
        for href in sorted(hrefs, key=key_of):
            with suppress(BadUrl):
                yield parse_url(href, max_bytes=options.limits.max_url_bytes)

    def on_site(url: Url) -> bool:
        return work.rules.namer.source_of(url).name == site and not is_trap(url)

    if isinstance(content, Page):
        links, sitemaps = [*content.links, *filter(None, [content.refresh])], document.sitemaps
        shown = {str(found.url): Shown(str(found.url), found.via) for found in content.images}
    else:
        links, sitemaps = content.pages, content.sitemaps
        own = {url.href for url in usable({page for page, _ in content.images}) if on_site(url)}
        shown = {image: Shown(image, "sitemap", page) for page, image in content.images if page in own}
    by_shape = defaultdict(list)
    for url in list(filter(on_site, usable(links)))[: LINKS_PER_ALLOWED_PAGE * options.max_pages]:
        by_shape[url_shape(url)].append(url.href)
    pictures = [shown[url.href] for url in usable(shown)]
    return replace(
        plain_visit(item),
        final_url=document.url.href,
        is_sitemap=not isinstance(content, Page),
        links=by_shape,
        sitemaps=[url.href for url in usable(sitemaps)][:SITEMAPS_PER_INDEX],
        pictures=pictures if options.all_images else pictures[: work.rules.max_images],
        signs=sorted(content.signs) if isinstance(content, Page) else (),
        fingerprint=document.fingerprint,
        cookies=document.cookies,
    )
