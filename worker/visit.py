"""Doing one item: get its bytes from wherever they are, then classify them or read them as a page."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from classifiers.errors import ClassifierError
from classifiers.results import Refusal
from store.codes import Kind, Reason
from store.keys import key_of
from store.names.file_names import path_of_name
from store.names.s3_urls import parse_s3
from store.names.urls import parse_url
from store.queue.job_options import JobOptions, NetworkPolicy
from store.queue.leases import GUILTY_STRIKES
from worker.discovery.page import Page, read_page
from worker.discovery.sitemap import Sitemap, SitemapError, SitemapTooLarge, read_sitemap
from worker.fetch.files import image_size, read_file
from worker.fetch.memory import Hold, MemoryBudget
from worker.fetch.pacer import Pacer
from worker.fetch.web.body import Body
from worker.fetch.web.client import Attempt
from worker.fetch.web.cookies import dump_cookies, load_cookies
from worker.fetch.web.fetch import Fetched, Fetcher
from worker.fetch.web.network import Connections
from worker.outcomes import Failure, too_large
from worker.results import Document, ImageResult, JobFailure, Listing, Postponed, Result
from worker.retries import back_off_seconds
from worker.scoring import Scorer
from worker.stopwatch import Stopwatch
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


class Visitor:
    def __init__(self, work: Work, tools: Tools, pacers: Mapping[str, Pacer]) -> None:
        self.fetcher = Fetcher(work, tools.network(work.options.network), pacers)
        self._work = work
        self._tools = tools
        self._timing = tools.stopwatch.timing
        self._pacers = pacers

    def attempt_for(self, item: Item) -> Attempt:
        if item.context.cookies:
            cookies = load_cookies(item.context.cookies)
        else:
            cookies = self._jars.get(item.crawl_id or 0)  # type: ignore[assignment]
        return Attempt(self._work.options.timeout, back_off_seconds(item.attempts), cookies)

    async def visit(self, item: Item, attempt: Attempt, hold: Hold) -> Result:
        """Raises only if the chain cannot run here, which is no fault of the item."""
        try:
            if item.strikes >= GUILTY_STRIKES:
                return Failure(Reason.CRASHED, "it killed or hung every process that worked on it")
            if item.lane.closure:
                return Failure(*item.lane.closure)
            if item.kind is Kind.FILE:
                return await self._file(item, hold)
            if item.kind is Kind.LISTING:
                return await self._listing(item, attempt)
            if item.kind is Kind.OBJECT:
                return await self._object(item, attempt, hold)
            return await self._url(item, attempt, hold)
        except (Failure, Postponed, JobFailure) as ending:
            # Its traceback would keep the downloaded bytes alive until the batch is recorded.
            ending.__context__ = None
            return ending.with_traceback(None)
        except ClassifierError:
            raise
        except Exception as error:
            log.exception("an item met an unexpected error", extra={"item": item.id})
            return Failure(Reason.CRASHED, f"internal error: {error!r}")

    @cached_property
    def _jars(self) -> dict[int, httpx.Cookies]:
        return {crawl_id: load_cookies(text) for crawl_id, text in self._work.cookies.items()}

    async def _file(self, item: Item, hold: Hold) -> ImageResult:
        path = path_of_name(item.url)
        async with self._pacers[item.lane.origin].turn():
            size = await asyncio.to_thread(image_size, path, self._work.options.limits)
            await hold.take(size)
            with self._timing("fetch"):
                data = await asyncio.to_thread(read_file, path, size)
        hold.complete()
        return await self._tools.scorer.score(data, self._work)

    async def _listing(self, item: Item, attempt: Attempt) -> Listing:
        from worker.fetch.buckets import list_page

        async with self._asking_bucket(item, attempt) as client:
            return await asyncio.to_thread(list_page, client, parse_s3(item.url), item.context.token)

    async def _object(self, item: Item, attempt: Attempt, hold: Hold) -> ImageResult:
        from worker.fetch.buckets import read_object

        work, limits = self._work, self._work.options.limits
        if item.known and item.known.etag == item.context.etag:
            return ImageResult(item.known.sha256, None, etag=item.known.etag)
        try:
            if (skip := work.skips.get(item.url)) and skip.stamp == work.stamp(item):
                raise Failure(skip.reason, skip.detail)
            async with self._asking_bucket(item, attempt) as client:
                await hold.take(min(item.context.size or 0, limits.max_image_bytes))
                with self._timing("fetch"):
                    data, etag = await asyncio.to_thread(read_object, client, parse_s3(item.url), limits)
            hold.complete()
            return (await self._tools.scorer.score(data, work))._replace(etag=etag)
        except Failure as failure:
            if failure.reason in set(Refusal):
                failure.stamp = work.stamp(item)
            raise

    @asynccontextmanager
    async def _asking_bucket(self, item: Item, attempt: Attempt) -> AsyncIterator["S3Client"]:
        """Counted for the breaker, or a short outage would use up the attempts of every object."""
        origin, web = item.lane.origin, self.fetcher.client
        client = await asyncio.to_thread(self._tools.s3, self._work.options)
        async with self._pacers[origin].turn():
            attempt.asked = True
            try:
                yield client
            except Failure as failure:
                if failure.retry:
                    web.count_failure(origin, failure)
                raise
            web.news[origin].answered, web.news[origin].failures = True, 0

    async def _url(self, item: Item, attempt: Attempt, hold: Hold) -> Result:
        with self._timing("fetch"):
            fetched = await self.fetcher.fetch(item, attempt, hold)
        if fetched.body is None:
            assert item.known is not None
            return ImageResult(
                item.known.sha256, None, fetched.url, item.known.etag, item.known.last_modified
            )
        if fetched.body.content != "image":
            return await self._document(item, fetched, fetched.body, attempt)
        sha256, scored, *_ = await self._tools.scorer.score(fetched.body.data, self._work)
        return ImageResult(
            sha256, scored, fetched.url, fetched.validator("etag"), fetched.validator("last-modified")
        )

    async def _document(self, item: Item, fetched: Fetched, body: Body, attempt: Attempt) -> Document:
        with self._timing("discover"):
            content = await asyncio.to_thread(self._parse, fetched, body)
        cookies = dump_cookies(attempt.cookies) if attempt.cookies else None
        inline = []
        if isinstance(content, Page):
            if content.refresh and not content.images and set(content.links) <= {content.refresh}:
                target, redirects = parse_url(content.refresh), fetched.redirects + 1
                self.fetcher.check_redirect(item, target, redirects)
                raise Postponed(
                    target, replace(item.context, target=target.href, redirects=redirects, cookies=cookies)
                )
            blobs = [found.data for found in content.images if found.data]
            for data in blobs if self._work.options.all_images else blobs[:INLINE_IMAGES_PER_PAGE]:
                with suppress(Failure):
                    inline.append(await self._tools.scorer.score(data, self._work))
            content = content._replace(images=[found for found in content.images if found.url])
        anonymous = body.data.replace(fetched.url.host.encode(), b"") if item.crawl_id is None else b""
        fingerprint = key_of(_STAMPS.sub(b"", anonymous[:FINGERPRINT_BYTES]).decode("latin-1"))
        return Document(fetched.url, content, fingerprint, fetched.sitemaps, inline, cookies)

    def _parse(self, fetched: Fetched, body: Body) -> Page | Sitemap:
        if body.content == "page":
            return read_page(body.data, fetched.url.href, fetched.charset, fetched.headers)
        limits = self._work.options.limits
        try:
            return read_sitemap(body.data, fetched.url.href, limits.max_sitemap_bytes)
        except SitemapTooLarge:
            raise too_large("sitemap", limits) from None
        except SitemapError as error:
            raise Failure(Reason.BAD_SITEMAP, str(error)) from None
