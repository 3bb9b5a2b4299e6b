"""One site's tab, worked through the DevTools protocol.

Playwright's own routing is not called for the second step of a redirect, and costs more for each request.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any, NamedTuple, Self

import httpx
from playwright.async_api import BrowserContext, CDPSession, Dialog, Error, Page

from store.names.urls import BadUrl, Url, parse_url
from worker.fetch.browser.assignment import Assignment
from worker.fetch.browser.buttons import asks_for_age
from worker.fetch.browser.chromium import Chromium
from worker.fetch.browser.traffic import Traffic, fulfilment
from worker.fetch.web.subrequests import Reply

MAX_FRAMES = 12
MAX_ROUTES = 100
_WORLD = "pixsieve"
_READER, _TIMERS = (files(__package__).joinpath(name).read_text() for name in ("reader.js", "timers.js"))

log = logging.getLogger(__name__)


class TabFrame(NamedTuple):
    id: str
    url: Url
    inline: bool
    """It has no address of its own, so `url` is its parent's."""


class Tab:
    def __init__(self, context: BrowserContext, page: Page, session: CDPSession, top_frame: str) -> None:
        self.top_frame = top_frame
        self.crashed = asyncio.Event()
        self.routes: dict[str, None] = {}
        """The addresses that the page has given itself through the history API."""
        self.confirmed_age = False
        self._context = context
        self._page = page
        self._session = session
        self._static: dict[str, Reply] = {}
        self._traffic: Traffic | None = None
        self._answers: set[asyncio.Task[None]] = set()
        self._worlds: dict[str, int] = {}

    @classmethod
    async def open(cls, chromium: Chromium, user_agent: str) -> Self:
        context = await chromium.new_context(user_agent)
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        tab = cls(
            context, page, session, (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        )
        await tab._listen()
        return tab

    async def close(self) -> None:
        await self._context.close()

    @asynccontextmanager
    async def showing(self, assignment: Assignment) -> AsyncIterator[Traffic]:
        await self._give_cookies(assignment.cookies)
        self.routes, self.confirmed_age = {}, False
        self._traffic = Traffic(assignment, self.top_frame, self._static)
        try:
            await self._session.send("Page.navigate", {"url": assignment.url.href})
            yield self._traffic
        finally:
            self._traffic = None
            for answer in self._answers:
                answer.cancel()
            await asyncio.gather(*self._answers, return_exceptions=True)
        await self._take_cookies(assignment.cookies, assignment.on_site)
        await self._page.goto("about:blank", wait_until="commit", timeout=0)  # or its scripts would run on

    async def frames(self) -> list[TabFrame]:
        """The top one first."""
        found: list[TabFrame] = []
        trees: list[tuple[Any, Url | None]] = [
            ((await self._session.send("Page.getFrameTree"))["frameTree"], None)
        ]
        for tree, parent in trees:
            own = url_or_none(tree["frame"]["url"])
            if (url := own or parent) and len(found) < MAX_FRAMES:
                found.append(TabFrame(tree["frame"]["id"], url, own is None))
                trees += [(child, url) for child in tree.get("childFrames", ())]
        return found

    async def call(self, frame: str, function: str, *arguments: object) -> Any:
        """A function of reader.js. None if the frame has gone or moved on meanwhile."""
        try:
            code = f'globalThis[Symbol.for("reader")].{function}(...{json.dumps(arguments)})'
            if (world := self._worlds.get(frame)) is None:
                wanted = {"frameId": frame, "worldName": _WORLD}
                made = await self._session.send("Page.createIsolatedWorld", wanted)
                world = self._worlds[frame] = made["executionContextId"]
                code = _READER + code
            answer = await self._session.send(
                "Runtime.evaluate",
                {
                    "expression": code,
                    "contextId": world,
                    "returnByValue": True,
                    "awaitPromise": True,
                },
            )
        except Error:
            self._worlds.pop(frame, None)
            return None
        if "exceptionDetails" in answer:
            log.debug("reading a frame failed: %s", answer["result"].get("description"))
            self._worlds.pop(frame, None)
            return None
        return answer["result"].get("value")

    async def _listen(self) -> None:
        on = self._session.on
        on("Fetch.requestPaused", self._on_request)
        for event in ("requestWillBeSent", "loadingFinished", "loadingFailed"):
            on(f"Network.{event}", self._on_progress)
        on("Page.frameNavigated", self._on_navigation)
        on("Page.navigatedWithinDocument", self._on_route)
        self._page.on("crash", lambda _: self.crashed.set())
        self._page.on("close", lambda _: self.crashed.set())
        self._page.on("dialog", self._on_dialog)
        self._page.on("popup", self._on_popup)
        await self._session.send("Page.enable")
        await self._session.send("Page.addScriptToEvaluateOnNewDocument", {"source": _TIMERS})
        await self._session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        await self._session.send("Fetch.enable")

    def _on_request(self, event: dict[str, Any]) -> None:
        answer = asyncio.create_task(self._answer(event, self._traffic))
        self._answers.add(answer)
        answer.add_done_callback(self._answers.discard)

    async def _answer(self, event: dict[str, Any], traffic: Traffic | None) -> None:
        try:
            reply = await traffic.answer(event) if traffic else None
        except Exception:
            log.exception("a page's request met an unexpected error")
            reply = None
        with suppress(Error):  # the page no longer wants it
            if reply:
                await self._session.send("Fetch.fulfillRequest", fulfilment(event["requestId"], reply))
            else:
                refusal = {"requestId": event["requestId"], "errorReason": "Aborted"}
                await self._session.send("Fetch.failRequest", refusal)

    def _on_progress(self, event: dict[str, Any]) -> None:
        if self._traffic:
            (self._traffic.announce if "request" in event else self._traffic.finish)(event)

    def _on_navigation(self, event: dict[str, Any]) -> None:
        self._worlds.pop(event["frame"]["id"], None)

    def _on_route(self, event: dict[str, Any]) -> None:
        if event["frameId"] == self.top_frame and len(self.routes) < MAX_ROUTES:
            self.routes[event["url"]] = None

    async def _on_dialog(self, dialog: Dialog) -> None:
        about_age = dialog.type == "confirm" and asks_for_age(dialog.message[:2000])
        self.confirmed_age |= about_age
        with suppress(Error):
            await (dialog.accept() if about_age or dialog.type == "beforeunload" else dialog.dismiss())

    async def _on_popup(self, popup: Page) -> None:
        with suppress(Error):
            await popup.close()

    async def _give_cookies(self, cookies: httpx.Cookies) -> None:
        for cookie in cookies.jar:
            fields = {
                "name": cookie.name,
                "value": cookie.value or "",
                "path": cookie.path,
                "secure": cookie.secure,
            }
            with suppress(Error):  # one that Chromium would not have taken from the server either
                await self._session.send("Network.setCookie", {**fields, "domain": cookie.domain})

    async def _take_cookies(self, cookies: httpx.Cookies, on_site: Callable[[Url], bool]) -> None:
        secure = set()
        for cookie in await self._context.cookies():
            url = url_or_none(f"http://{cookie['domain'].lstrip('.')}{cookie['path']}")
            if url and on_site(url) and f"{cookie['name']}{cookie['value']}".isascii():
                cookies.set(cookie["name"], cookie["value"], cookie["domain"], cookie["path"])
                if cookie["secure"]:
                    secure.add((cookie["name"], cookie["domain"]))
        for kept in cookies.jar:
            kept.secure |= (kept.name, kept.domain) in secure


def url_or_none(text: str, base: str | None = None) -> Url | None:
    try:
        return parse_url(text, base)
    except BadUrl:
        return None
