"""Starting crawls and keeping their books. The scheduler chooses among their leads: scheduler.crawl."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select, update

from store.bulk import among, insert_rows, update_rows
from store.codes import LAST_RESORT_RANK, CrawlState, Kind, Reason
from store.keys import crawl_key, key_of
from store.names.source_names import Source
from store.names.urls import Url, parse_url
from store.queue.items import Context, NewItem
from store.schema.crawls import crawls, leads
from worker.discovery.page import Page, Sign
from worker.fetch.web.cookies import merge_cookies
from worker.leads import Lead, front_page, leads_of
from worker.outcomes import SKIPS, Failure
from worker.recording.findings import Findings
from worker.results import Document
from worker.work import Item, Work

IMAGES_PER_LISTED_PAGE = 8
PAGES_TO_COME_BACK = 10
_COUNTS = ("open_items", "pages_read", "pages_failed", "images_failed")


class CrawlNotes:
    def __init__(self, connection: Connection, work: Work, findings: Findings) -> None:
        self._connection = connection
        self._work = work
        self._findings = findings
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._signs: dict[int, set[str]] = defaultdict(set)
        self._cookies: dict[int, list[str]] = defaultdict(list)
        self._problems: dict[int, str] = {}
        self._leads: dict[tuple[int, int], tuple[Any, ...]] = {}
        self._new: list[NewItem] = []

    def ended(self, item: Item) -> None:
        if item.crawl_id is not None:
            self._counts[item.crawl_id]["open_items"] -= 1

    def failure(self, item: Item, failure: Failure) -> None:
        problem = f"{failure.reason}: {failure.detail}"
        if item.kind is Kind.SITE and not item.has_image_name:
            self._note_dead_end(item, problem)
        elif item.crawl_id is not None:
            if failure.reason == Reason.CHALLENGE:
                self._signs[item.crawl_id].add(Sign.challenge)
            if item.kind is not Kind.SITEMAP and (
                failure.reason == Reason.ROBOTS or failure.reason not in SKIPS
            ):
                self._problems[item.crawl_id] = problem
                if item.kind is Kind.IMAGE:
                    self._counts[item.crawl_id]["images_failed"] += 1
                elif failure.reason != Reason.NOT_FOUND:  # a page that is gone hides nothing
                    self._counts[item.crawl_id]["pages_failed"] += 1

    def document(self, item: Item, document: Document) -> Item:
        """Return the item as the owner of the images that its page holds inline."""
        source = self._work.rules.namer.source_of(document.url)
        crawl_id, aside = item.crawl_id, False
        if crawl_id is None:
            self._findings.touch(source)
            asked = parse_url(item.url)
            named = self._source_of(item)
            whole_site = item.kind is Kind.SITE or asked.href == front_page(asked, named)
            if whole_site and named != source:
                self._note_dead_end(item, f"it redirects to {source.name}")
            aside = not (whole_site and named == source) and self._starts_aside(source, document)
            crawl_id = self._start(source, document, aside)
        site = item.context.source or source.name
        found = leads_of(document, site, item.context.depth, self._work.options, self._work.rules)
        page = document.url.href
        if crawl_id is not None:
            self._counts[crawl_id]["pages_read"] += isinstance(document.content, Page) and not aside
            self._signs[crawl_id] |= document.content.signs if isinstance(document.content, Page) else set()
            self._cookies[crawl_id] += [document.cookies] if document.cookies else []
        if crawl_id is None or aside:
            crawl_id = None
            self._sample_listed_page(site, page, found)
        else:
            self._add_leads(crawl_id, found)
        context = replace(item.context, source=site, pages=[page], via="data")
        return item._replace(kind=Kind.IMAGE, crawl_id=crawl_id, context=context)

    def write(self) -> list[NewItem]:
        """Return the items to add to the job."""
        connection = self._connection
        columns, rows = "crawl_id key kind url page via depth rank taken", list(self._leads.values())
        # A page that was set aside takes its turn like any other once the site links to it.
        linked = f"rank = excluded.rank WHERE leads.rank = {LAST_RESORT_RANK}"
        insert_rows(connection, leads, columns, rows, on_conflict=linked)
        if self._counts:
            rows = [
                (
                    crawl.id,
                    *(getattr(crawl, name) + self._counts[crawl.id][name] for name in _COUNTS),
                    " ".join(sorted({*crawl.signs.split(), *self._signs[crawl.id]})),
                    self._merged_cookies(crawl),
                    self._problems.get(crawl.id, crawl.problem),
                )
                for crawl in connection.execute(
                    select(crawls).where(among(connection, crawls.c.id, self._counts))
                )
            ]
            update_rows(connection, crawls, f"id {' '.join(_COUNTS)} signs cookies problem", rows)
        return self._new

    def _merged_cookies(self, crawl: Any) -> str | None:
        cookies: str | None = crawl.cookies
        for new in dict.fromkeys(self._cookies[crawl.id]):
            cookies = merge_cookies(cookies, new)
        return cookies

    def _source_of(self, item: Item) -> Source:
        return self._work.rules.namer.source_of(parse_url(item.url))

    def _insert(self, source: Source, start_url: str, problem: str | None) -> int:
        crawl_id = crawl_key(self._work.job_id, source.name)
        row = (crawl_id, self._work.job_id, source.name, start_url, problem)
        insert_rows(self._connection, crawls, "id job_id source start_url problem", [row])
        return crawl_id

    def _note_dead_end(self, item: Item, problem: str) -> None:
        """A crawl that never began still has a conclusion: it may be a recheck."""
        source = self._source_of(item)
        self._findings.touch(source)
        self._insert(source, item.url, problem)

    def _starts_aside(self, source: Source, document: Document) -> bool:
        """A sample drawn around a page that somebody complained of would not be fair.

        So a crawl that is not to take everything begins at the front page, and comes back to an inner start
        page only if the site links to it, or if its links run out.
        """
        options, url = self._work.options, document.url
        samples = not options.all_images and options.depth > 0 and options.max_pages >= PAGES_TO_COME_BACK
        return samples and isinstance(document.content, Page) and url.href != front_page(url, source)

    def _start(self, source: Source, document: Document, aside: bool) -> int | None:
        """The crawl that this listed page or sitemap begins or adds to; None for a further listed page."""
        url = document.url
        crawl_id = self._insert(source, url.href, None)
        begin = {
            "state": CrawlState.OPEN,
            "pages_asked": 1,
            "problem": None,
            "recheck": None,
            "start_url": url.href,
        }
        first = self._connection.execute(
            update(crawls)
            .where(crawls.c.id == crawl_id, crawls.c.pages_asked == 0)
            .values(**begin, front_page=document.fingerprint)
        ).rowcount
        if not first:
            return None if isinstance(document.content, Page) else crawl_id
        itself = Lead(Kind.PAGE, url.href, url.href, "list", 0, LAST_RESORT_RANK if aside else 0)
        self._add_leads(crawl_id, [itself], taken=not aside)
        if self._work.options.depth > 0:
            around = [Lead(Kind.PAGE, front_page(url, source), url.href, "link", int(not aside), -1)]
            around += [Lead(Kind.SITEMAP, href, url.href, "robots", 1, 0) for href in document.sitemaps]
            self._add_leads(crawl_id, around)
        return crawl_id

    def _sample_listed_page(self, site: str, page: str, found: list[Lead]) -> None:
        """Many listed pages of one site may be a pile of complaints, so they stay out of its fair sample."""
        images = [lead for lead in found if lead.kind is Kind.IMAGE]
        for lead in images if self._work.options.all_images else images[:IMAGES_PER_LISTED_PAGE]:
            url: Url = parse_url(lead.url)
            context = Context(source=site, pages=[page], via=lead.via).to_json()
            self._new.append(
                NewItem(Kind.IMAGE, url.href, url.origin, url.host, context, scope=f"listed {site} ")
            )

    def _add_leads(self, crawl_id: int, found: list[Lead], *, taken: bool = False) -> None:
        for kind, url, page, via, depth, rank in found:
            key = key_of(f"{url} {page}" if kind is Kind.IMAGE else url)
            self._leads.setdefault(
                (crawl_id, key), (crawl_id, key, kind.value, url, page, via, depth, rank, taken)
            )
