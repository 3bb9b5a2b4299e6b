"""Doing one item: get its bytes from wherever they are, then classify them or read them as a page."""

import asyncio
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from classifiers.errors import ClassifierError
from classifiers.media.files import holds_stills
from classifiers.results import Refusal
from classifiers.sniff import PLAYLIST, file_kind
from store.codes import Kind, Reason
from store.keys import key_of
from store.names.urls import parse_url
from store.queue.job_options import JobOptions, NetworkPolicy
from store.queue.lanes import OriginNews
from store.queue.leases import GUILTY_STRIKES
from worker.discovery.page import Page, read_page
from worker.discovery.sheets import Rule
from worker.discovery.sitemap import Sitemap, SitemapError, SitemapTooLarge, read_sitemap
from worker.fetch.borrowing import Borrower, WriteStore
from worker.fetch.browser.tabs import Browser
from worker.fetch.buckets import BucketFetcher
from worker.fetch.fetcher import Attempt, FetchedDocument, FetchedImage, FetchedVideo, Fetcher
from worker.fetch.files import FileFetcher
from worker.fetch.memory import Hold, MemoryBudget
from worker.fetch.pacer import Pacer
from worker.fetch.web.cookies import dump_cookies, load_cookies
from worker.fetch.web.fetch import WebFetcher
from worker.fetch.web.network import Connections
from worker.fetch.web.parts import Parts
from worker.fetch.web.subrequests import Subrequests
from worker.media import Decoders, MediaScorer
from worker.outcomes import Failure, too_large
from worker.rendering import Renderer
from worker.results import Document, ImageResult, JobFailure, Postponed, Result
from worker.retries import back_off_seconds
from worker.scoring import Scorer
from worker.stopwatch import Stopwatch
from worker.styles import StyleSheets
from worker.work import Item, Work

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

INLINE_IMAGES_PER_PAGE = 8
FINGERPRINT_BYTES = 1 << 16
_STAMPS = re.compile(rb"[0-9a-fA-F-]{8,}+|[0-9]++")
"""Times and request ids, in which a filter's block page differs from one site to the next."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tools:
    """What the batches of one process share."""

    scorer: Scorer
    memory: MemoryBudget
    network: Callable[[NetworkPolicy], Connections]
    s3: Callable[[JobOptions], "S3Client"]
    stopwatch: Stopwatch
    browser: Browser
    write: WriteStore
    decoders: Decoders = field(default_factory=Decoders)


class Visitor:
    def __init__(
        self,
        work: Work,
        tools: Tools,
        pacers: Mapping[str, Pacer],
        news: Mapping[str, OriginNews],
        borrower: Borrower,
    ) -> None:
        network = tools.network(work.options.network)
        self.web = WebFetcher(work, network, pacers, news)
        subrequests = Subrequests(self.web, network, borrower, work)
        self._renderer = Renderer(work, tools.browser, self.web, subrequests)
        self._sheets = StyleSheets(work, subrequests)
        self._bucket = BucketFetcher(work, tools.s3, pacers, news)
        self._fetchers: dict[Kind, Fetcher] = {
            Kind.FILE: FileFetcher(work.options.limits, pacers),
            Kind.OBJECT: self._bucket,
        }
        self._jars = {crawl_id: load_cookies(text) for crawl_id, text in work.cookies.items()}
        self._work = work
        self._tools = tools
        self._media = MediaScorer(tools.scorer, tools.decoders, work)
        self._timing = tools.stopwatch.timing

    def attempt_for(self, item: Item) -> Attempt:
        own = item.context.cookies
        cookies = load_cookies(own) if own else self._jars.get(item.crawl_id or 0)
        return Attempt(
            self._work.options.timeout, back_off_seconds(item.attempts), Hold(self._tools.memory), cookies
        )

    async def visit(self, item: Item, attempt: Attempt) -> Result:
        """Raises only if the chain cannot run here, which is no fault of the item."""
        try:
            if item.strikes >= GUILTY_STRIKES:
                return Failure(Reason.CRASHED, "it killed or hung every process that worked on it")
            if item.lane.closure:
                return Failure(*item.lane.closure)
            if item.kind is Kind.LISTING:
                return await self._bucket.list(item, attempt)
            if item.kind is Kind.RENDER:
                with self._timing("render"):
                    fetched, page, rendering = await self._renderer.render(item, attempt)
                return replace(await self._document(item, fetched, page, attempt), rendering=rendering)
            return await self._examine(item, attempt)
        except (Failure, Postponed, JobFailure) as ending:
            if isinstance(ending, Failure) and item.kind is Kind.OBJECT and ending.reason in set(Refusal):
                ending.stamp = self._work.stamp(item)
            # Its traceback would keep the downloaded bytes alive until the batch is recorded.
            ending.__context__ = None
            return ending.with_traceback(None)
        except ClassifierError:
            raise
        except Exception as error:
            log.exception("an item met an unexpected error", extra={"item": item.id})
            return Failure(Reason.CRASHED, f"internal error: {error!r}")

    async def _examine(self, item: Item, attempt: Attempt) -> Result:
        parts = Parts(self.web, item, attempt)
        if item.context.playlist:
            return await self._media.playlist(parts)
        with self._timing("fetch"):
            fetched = await self._fetchers.get(item.kind, self.web).fetch(item, attempt)
            if isinstance(fetched, FetchedImage) and fetched.size is not None:
                fetched = await parts.large_video(fetched, self._work.options.limits.max_image_bytes)
        if isinstance(fetched, FetchedVideo):
            image, fetched = await self._media.by_ranges(fetched), fetched.file
        elif isinstance(fetched, FetchedDocument):
            attempt.hold.complete()
            return await self._read(item, fetched, attempt)
        elif fetched.data is None:
            assert item.known is not None
            image = ImageResult(item.known.sha256, None)
        elif not holds_stills(fetched.data):
            attempt.hold.complete()
            image = await self._tools.scorer.score(fetched.data, self._work)
        elif fetched.url and file_kind(fetched.data) == PLAYLIST:
            attempt.hold.release()
            return await self._media.playlist(parts, (fetched.data, fetched.url))
        else:
            attempt.close()
            attempt.hold.complete()
            image = await self._media.file(fetched.data, cut=fetched.size is not None)
        return image._replace(final_url=fetched.url, etag=fetched.etag, last_modified=fetched.last_modified)

    async def _read(self, item: Item, fetched: FetchedDocument, attempt: Attempt) -> Document:
        rules, fresh = await self._sheets.of(item, fetched)
        with self._timing("discover"):
            content = await asyncio.to_thread(self._parse, fetched, rules)
        if (
            isinstance(content, Page)
            and content.refresh
            and not content.images
            and set(content.links) <= {content.refresh}
        ):
            target, redirects = parse_url(content.refresh), fetched.redirects + 1
            self.web.check_redirect(item, target, redirects)
            raise Postponed(
                target,
                replace(item.context, target=target.href, redirects=redirects, cookies=_cookies(attempt)),
            )
        return replace(await self._document(item, fetched, content, attempt), styles=fresh)

    async def _document(
        self, item: Item, fetched: FetchedDocument, content: Page | Sitemap, attempt: Attempt
    ) -> Document:
        inline = []
        if isinstance(content, Page):
            blobs = [found.data for found in content.images if found.data]
            for data in blobs if self._work.options.all_images else blobs[:INLINE_IMAGES_PER_PAGE]:
                with suppress(Failure):
                    inline.append(await self._tools.scorer.score(data, self._work))
            content = content._replace(images=[found for found in content.images if found.url])
        anonymous = fetched.data.replace(fetched.url.host.encode(), b"") if item.crawl_id is None else b""
        fingerprint = key_of(_STAMPS.sub(b"", anonymous[:FINGERPRINT_BYTES]).decode("latin-1"))
        return Document(fetched.url, content, fingerprint, fetched.sitemaps, inline, _cookies(attempt))

    def _parse(self, fetched: FetchedDocument, rules: Sequence[Rule]) -> Page | Sitemap:
        if fetched.content == "page":
            return read_page(fetched.data, fetched.url.href, fetched.charset, fetched.headers, rules)
        limits = self._work.options.limits
        try:
            return read_sitemap(fetched.data, fetched.url.href, limits.max_sitemap_bytes)
        except SitemapTooLarge:
            raise too_large("sitemap", limits) from None
        except SitemapError as error:
            raise Failure(Reason.BAD_SITEMAP, str(error)) from None


def _cookies(attempt: Attempt) -> str | None:
    return dump_cookies(attempt.cookies) if attempt.cookies else None
