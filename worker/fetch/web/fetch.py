"""Fetching one item: robots.txt, headers, redirects and revalidation."""

import asyncio
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import unquote_to_bytes

import httpx

from classifiers.sniff import PLAYLIST, file_kind
from store.codes import Kind, Reason
from store.names.suffixes import has_video_path
from store.names.urls import Url, parse_url
from store.queue.lanes import OriginNews
from worker.discovery.media import VIDEO
from worker.discovery.page import Sign, read_page
from worker.fetch.fetcher import Attempt, Content, Fetched, FetchedDocument, FetchedImage
from worker.fetch.pacer import Pacer
from worker.fetch.web.body import peek, read_body
from worker.fetch.web.client import Client, Request
from worker.fetch.web.cookies import dump_cookies
from worker.fetch.web.failures import failure_of_status
from worker.fetch.web.network import Connections
from worker.fetch.web.robots_cache import RobotsCache
from worker.outcomes import Failure
from worker.results import Postponed
from worker.work import Item, Work

MAX_VALIDATOR_CHARACTERS = 200
_ACCEPT_IMAGE = "image/jpeg,image/png,image/webp,image/*;q=0.8,*/*;q=0.5"
_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_NO_HTTPS = (Reason.CONNECT, Reason.TLS, Reason.TIMEOUT, Reason.BAD_REPLY)


class WebFetcher:
    def __init__(
        self, work: Work, network: Connections, pacers: Mapping[str, Pacer], news: Mapping[str, OriginNews]
    ) -> None:
        self.client = Client(network, work.options, news)
        self._work = work
        self._pacers = pacers
        self.robots = RobotsCache(self.client, work.options)

    async def fetch(self, item: Item, attempt: Attempt) -> Fetched:
        context = item.context
        url = parse_url(context.target or item.url, max_bytes=self._work.options.limits.max_url_bytes)
        try:
            return await self._follow(item, url, attempt)
        except Failure as failure:
            if item.kind is not Kind.SITE or failure.reason not in _NO_HTTPS:
                raise
            if context.target is None and url.scheme == "https" and not attempt.answered:
                plain = parse_url("http" + url.href.removeprefix("https"))
                cause = failure.detail if failure.reason == Reason.TLS else None
                raise Postponed(plain, replace(context, target=plain.href, https_failure=cause)) from None
            if context.https_failure and failure.reason == Reason.CONNECT:
                raise Failure(Reason.TLS, context.https_failure) from None
            raise

    def check_redirect(self, item: Item, target: Url, redirects: int) -> None:
        limit = self._work.options.limits.max_redirects
        if redirects > limit:
            raise Failure(
                Reason.TOO_MANY_REDIRECTS, f"more than the limit of {limit} redirects (max_redirects)"
            )
        if item.kind in (Kind.PAGE, Kind.RENDER):
            source_of = self._work.rules.namer.source_of
            own = source_of(parse_url(item.url, max_bytes=len(item.url))).name
            if source_of(target).name not in (item.context.source, own):
                raise Failure(Reason.OFF_SITE, f"it redirects to {target.host}")

    async def permit(self, item: Item, url: Url) -> tuple[Pacer, Sequence[str]]:
        """The origin's pacer and sitemaps, if the batch has an allowance there and robots.txt agrees."""
        lane = self._work.lanes.get(url.origin)
        if lane is None or lane.allowance is None:
            raise Postponed
        pacer = self._pacers[url.origin]
        if self._work.ignores_robots(item):
            return pacer, []
        return pacer, (await self.robots.permit(url, lane.robots, pacer)).sitemaps

    async def close(self) -> None:
        self.robots.close()
        await self.client.close()

    async def _follow(self, item: Item, url: Url, attempt: Attempt) -> Fetched:
        redirects = item.context.redirects
        while True:
            try:
                answer = await self._ask(item, url, attempt, redirects)
            except Postponed:
                if redirects == item.context.redirects:
                    raise
                cookies = dump_cookies(attempt.cookies) if attempt.cookies else None
                moved = replace(item.context, target=url.href, redirects=redirects, cookies=cookies)
                raise Postponed(url, moved) from None
            if not isinstance(answer, Url):
                return answer
            url, redirects = answer, redirects + 1
            self.check_redirect(item, url, redirects)

    async def _ask(self, item: Item, url: Url, attempt: Attempt, redirects: int) -> Fetched | Url:
        """One request. A Url is where it redirects to."""
        pacer, sitemaps = await self.permit(item, url)
        wanted = _wanted(item)
        headers = _headers(item, url, wanted)
        async with self.client.open(Request(url, headers), pacer, attempt) as response:
            status = response.status_code
            conditional = "If-None-Match" in headers or "If-Modified-Since" in headers
            if status == HTTPStatus.NOT_MODIFIED and conditional and item.known:
                await peek(response)
                return FetchedImage(None, url, item.known.etag, item.known.last_modified)
            if response.is_success:
                limits = self._work.options.limits
                last = item.attempts + 1 >= limits.max_attempts
                content, data, size = await read_body(response, wanted, limits, attempt, last=last)
                if content == "image":
                    if size is not None or file_kind(data) == PLAYLIST:
                        attempt.keep(pacer)
                    validators = _validator(response, "etag"), _validator(response, "last-modified")
                    return FetchedImage(data, url, *validators, size)
                charset = response.charset_encoding
                return FetchedDocument(content, data, url, response.headers, charset, sitemaps, redirects)
            start = await peek(response)
        if target := self.client.redirect_target(response, url):
            return target
        failure = failure_of_status(status)
        if failure.reason != Reason.NOT_FOUND and "page" in wanted:
            page = await asyncio.to_thread(read_page, start, url.href, None, response.headers)
            if Sign.challenge in page.signs:
                raise Failure(Reason.CHALLENGE, f"a bot challenge (HTTP {status})")
        raise failure


def _validator(response: httpx.Response, name: str) -> str | None:
    value: str = response.headers.get(name, "")
    usable = value.isascii() and value.isprintable() and 0 < len(value) <= MAX_VALIDATOR_CHARACTERS
    return value if usable else None


def _wanted(item: Item) -> tuple[Content, ...]:
    if item.kind in (Kind.PAGE, Kind.RENDER, Kind.SITEMAP):
        return ("page", "sitemap")
    return ("image",) if item.kind is Kind.IMAGE or item.has_image_name else ("image", "page", "sitemap")


def item_headers(item: Item, url: Url) -> dict[str, str]:
    """Those of every request for the item."""
    context, headers = item.context, {}
    if context.pages:
        headers["Referer"] = context.pages[0]
    if context.userinfo and item.url.startswith(url.origin + "/"):
        headers["Authorization"] = "Basic " + b64encode(unquote_to_bytes(context.userinfo)).decode()
    return headers


def _headers(item: Item, url: Url, wanted: tuple[Content, ...]) -> dict[str, str]:
    known = item.known
    headers = {"Accept": _ACCEPT_PAGE if "page" in wanted else _ACCEPT_IMAGE, **item_headers(item, url)}
    if "image" in wanted and (item.context.via == VIDEO or has_video_path(url.path)):
        headers["Range"] = "bytes=0-"  # A player always sends it, and some servers insist.
    if known and known.final_url == url.href and "image" in wanted:
        if known.etag:
            headers["If-None-Match"] = known.etag
        elif known.last_modified:
            headers["If-Modified-Since"] = known.last_modified
    return headers
