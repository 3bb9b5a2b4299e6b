"""Doing an item that needs a browser: fetch the page, render it, and read what it then shows."""

import asyncio
from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple

import httpx

from store.codes import Reason
from store.names.urls import Url, parse_url
from store.queue.processes import HEARTBEAT_SECONDS
from worker.discovery.page import Page, Sign, read_page
from worker.fetch.browser.assignment import Assignment, Markup, Rendered
from worker.fetch.browser.buttons import Button
from worker.fetch.browser.chromium import NoBrowser
from worker.fetch.browser.tabs import Browser
from worker.fetch.fetcher import Attempt, FetchedDocument
from worker.fetch.web.client import Request
from worker.fetch.web.fetch import WebFetcher
from worker.fetch.web.subrequests import Reply, Subrequests
from worker.outcomes import Failure
from worker.results import Frame, Postponed, Rendering
from worker.work import Item, Work

NEWS_SECONDS = 2 * HEARTBEAT_SECONDS
"""By then the scheduler has heard that this process has lost its browser."""


class RenderedPage(NamedTuple):
    fetched: FetchedDocument
    """With the address where it ended."""
    page: Page
    rendering: Rendering


class Renderer:
    def __init__(self, work: Work, browser: Browser, web: WebFetcher, subrequests: Subrequests) -> None:
        self._work = work
        self._browser = browser
        self._web = web
        self._subrequests = subrequests

    async def render(self, item: Item, attempt: Attempt) -> RenderedPage:
        url = parse_url(item.context.target or item.url, max_bytes=self._work.options.limits.max_url_bytes)
        site = self._site_of(url)
        try:
            if problem := self._browser.problem():
                raise NoBrowser(problem)
            async with self._browser.turn((self._work.job_id, site)):
                with self._subrequests.borrower.keep(url):
                    fetched = await self._web.fetch(item, attempt)
                if not isinstance(fetched, FetchedDocument) or fetched.content != "page":
                    raise Failure(Reason.NOT_A_PAGE, "not a page")
                if self._site_of(fetched.url) != site:
                    raise Failure(Reason.OFF_SITE, f"it redirects to {fetched.url.host}")
                await _refuse_challenge(fetched.data, fetched.url)
                attempt.hold.release()  # or downloads might wait for it as long as the rendering takes
                attempt.cookies = httpx.Cookies() if attempt.cookies is None else attempt.cookies
                assignment = self._assignment(item, fetched, site, attempt.cookies)
                rendered = await self._browser.render((self._work.job_id, site), assignment)
        except NoBrowser as error:
            if self._browser.seconds_since_failed_start() < NEWS_SECONDS:  # another process may have one
                await asyncio.sleep(NEWS_SECONDS)
                raise Postponed from None
            raise Failure(Reason.NO_BROWSER, str(error)) from None
        return await asyncio.to_thread(_read, fetched, rendered)

    def _site_of(self, url: Url) -> str:
        return self._work.rules.namer.source_of(url).name

    def _assignment(
        self, item: Item, fetched: FetchedDocument, site: str, cookies: httpx.Cookies
    ) -> Assignment:
        async def send(request: Request) -> Reply:
            reply = await self._subrequests.send(item, fetched.url, request)
            if request.headers.get("Accept", "").startswith("text/html"):
                await _refuse_challenge(reply.body, request.url)
            return reply

        charset = f"; charset={fetched.charset}" if fetched.charset else ""
        headers = [
            ("Content-Type", f"text/html{charset}"),
            *(h for h in fetched.headers.items() if h[0] == "refresh"),
        ]
        return Assignment(
            fetched.url,
            Reply(HTTPStatus.OK, headers, fetched.data),
            lambda url: self._site_of(url) == site,
            send,
            cookies,
            self._subrequests.user_agent,
            self._work.options.limits.max_page_bytes,
        )


async def _refuse_challenge(body: bytes, url: Url) -> None:
    """Running its scripts would solve it."""
    if Sign.challenge in (await asyncio.to_thread(read_page, body, url.href, None, {})).signs:
        raise Failure(Reason.CHALLENGE, "a bot challenge")


def _read(fetched: FetchedDocument, rendered: Rendered) -> RenderedPage:
    def page_of(markup: Markup, headers: Mapping[str, str]) -> Page:
        return read_page(markup.html.encode(), markup.url.href, "utf-8", headers)

    page = page_of(rendered.page, fetched.headers)
    if rendered.redirect:
        page = page._replace(refresh=rendered.redirect.href)
    if Button.AGE in rendered.pressed:
        page = page._replace(signs=page.signs | {Sign.age_gate})
    frames = [Frame(frame.url, page_of(frame, {}), frame.inline) for frame in rendered.frames]
    rendering = Rendering(frames, rendered.pressed, rendered.complete)
    return RenderedPage(fetched._replace(url=rendered.page.url), page, rendering)
