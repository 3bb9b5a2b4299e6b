"""Which of a document's links and images a crawl keeps, and how early each should come."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from reports.verdicts.policy import VerdictRules
from store.codes import Kind
from store.keys import key_of
from store.names.source_names import Source, SourceKind
from store.names.urls import BadUrl, Url, parse_url
from store.queue.job_options import JobOptions
from worker.discovery.page import Page
from worker.discovery.traps import is_trap, url_shape
from worker.results import Document

PAGES_PER_SHAPE = 4
"""So many pages of one kind come before the next kind has had its turn."""
SITEMAPS_PER_INDEX = 50


class Lead(NamedTuple):
    kind: Kind
    url: str
    page: str
    via: str
    depth: int
    rank: int
    """Lower goes first. Taking the same rank from every page spreads a sample over the pages."""


def front_page(url: Url, source: Source) -> str:
    tenant = source.name.partition("/")[2] if source.kind is SourceKind.tenant else ""
    return f"{url.origin}/{tenant}/" if tenant else f"{url.origin}/"


def leads_of(
    document: Document, site: str, depth: int, options: JobOptions, rules: VerdictRules
) -> list[Lead]:
    here, content = document.url.href, document.content

    def usable(hrefs: Iterable[str]) -> list[Url]:
        # In the order of a hash: where a page puts a thing says nothing, and a second run picks the same.
        return list(filter(None, (_parse(href, options) for href in sorted(hrefs, key=key_of))))

    def on_site(url: Url) -> bool:
        return rules.namer.source_of(url).name == site and not is_trap(url)

    leads = []
    if isinstance(content, Page):
        links, link_depth = [*content.links, *filter(None, [content.refresh])], depth + 1
        shown = {str(found.url): (here, found.via) for found in content.images}
    else:
        links, link_depth = content.pages, depth
        own_pages = {url.href for url in usable({page for page, _ in content.images}) if on_site(url)}
        shown = {image: (page, "sitemap") for page, image in content.images if page in own_pages}
        for rank, url in enumerate(usable(content.sitemaps)[:SITEMAPS_PER_INDEX]):
            leads.append(Lead(Kind.SITEMAP, url.href, here, "sitemap", depth, rank))

    pages, shapes = [], Counter[str]()
    for url in filter(on_site, usable(links if link_depth <= options.depth else [])):
        shape = url_shape(url)
        pages.append(Lead(Kind.PAGE, url.href, here, "link", link_depth, shapes[shape] // PAGES_PER_SHAPE))
        shapes[shape] += 1
    leads += sorted(pages, key=lambda lead: lead.rank)[: 2 * options.max_pages]

    on_page = Counter[str]()
    for url in usable(shown)[: None if options.all_images else rules.max_images]:
        page, via = shown[url.href]
        leads.append(Lead(Kind.IMAGE, url.href, page, via, depth, on_page[page]))
        on_page[page] += 1
    return leads


def _parse(href: str, options: JobOptions) -> Url | None:
    try:
        return parse_url(href, max_bytes=options.limits.max_url_bytes)
    except BadUrl:
        return None
