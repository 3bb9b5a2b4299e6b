"""Answering the requests of one rendering, within its limits."""

import asyncio
import io
import time
from base64 import b64decode, b64encode
from functools import cache
from http import HTTPStatus
from typing import Any

from store.names.source_names import registrable_domain
from store.names.urls import BadUrl, Url, parse_url
from worker.fetch.borrowing import WAIT_SECONDS
from worker.fetch.browser.assignment import Assignment
from worker.fetch.browser.budget import Budget
from worker.fetch.browser.requests import Handling, handling, headers_to_send, headers_to_show, is_static
from worker.fetch.web.client import Request
from worker.fetch.web.subrequests import Reply
from worker.outcomes import Failure
from worker.results import Postponed

AT_ONCE = 6
"""Of the site's own requests, and as many of other sites'."""
OWN_PATIENCE_SECONDS = 15.0
OTHERS_PATIENCE_SECONDS = WAIT_SECONDS + 1  # so that a host which we could not borrow is noticed
"""How long the page is held up for one reply. Some never come."""
MAX_STATIC_BYTES = 16 << 20
MAX_NOTED = 1000
UNHEARD_SECONDS = 2.0
"""How long a request counts as under way when the browser says no more of it, as with a worker's script."""
_BLANK_SIZE = (320, 240)
_REFUSALS = (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)


class Traffic:
    """`static` holds the scripts and style sheets that the site's earlier pages fetched."""

    def __init__(self, assignment: Assignment, top_frame: str, static: dict[str, Reply]) -> None:
        self.pressed = False
        self.complete = True
        self.answered = 0
        self.redirect: Url | None = None
        """Where a script tried to take the page, on another site."""
        self.noted: dict[str, str] = {}
        """The pictures and playlists that were asked for, and the frame that asked."""
        self._assignment = assignment
        self._top_frame = top_frame
        self._static = static
        self._page: Reply | None = assignment.reply
        self._under_way: dict[str, float] = {}
        self._needed: dict[str, float] = {}
        self._budget = Budget()
        self._at_once = {on_site: asyncio.Semaphore(AT_ONCE) for on_site in (True, False)}

    @property
    def waiting(self) -> bool:
        return max(self._under_way.values(), default=0) > time.monotonic()

    @property
    def stalled(self) -> bool:
        """The page has long been waiting for a reply from its own site."""
        return any(time.monotonic() - since > UNHEARD_SECONDS for since in self._needed.values())

    def announce(self, event: dict[str, Any]) -> None:
        if event["request"]["url"].startswith("http"):
            self._under_way.setdefault(event["requestId"], time.monotonic() + UNHEARD_SECONDS)

    def finish(self, event: dict[str, Any]) -> None:
        self._under_way.pop(event["requestId"], None)

    async def answer(self, event: dict[str, Any]) -> Reply | None:
        """For a request that the browser has paused; None refuses it."""
        key = event.get("networkId", event["requestId"])
        try:
            url = parse_url(event["request"]["url"])
            on_site = self._assignment.on_site(url)
            self._under_way[key] = time.monotonic() + (
                OWN_PATIENCE_SECONDS if on_site else OTHERS_PATIENCE_SECONDS
            )
            return await self._answer(event, url, on_site)
        except BadUrl:
            return None
        finally:
            if self._under_way.pop(key, None) and "networkId" in event:
                self._under_way[key] = time.monotonic() + UNHEARD_SECONDS

    async def _answer(self, event: dict[str, Any], url: Url, on_site: bool) -> Reply | None:
        kind, asked = event["resourceType"], event["request"]
        top = kind == "Document" and event["frameId"] == self._top_frame
        if top and self._page:
            page, self._page = self._page, None
            return page
        body = b"".join(b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
        request = Request(url, headers_to_send(asked["headers"]), asked["method"], body or None)
        match handling(kind, request, top=top, on_site=on_site, pressed=self.pressed):
            case Handling.NOTE:
                if len(self.noted) < MAX_NOTED:
                    self.noted.setdefault(url.href, event["frameId"])
                return _blank_image(request.headers.get("Origin", "*")) if kind == "Image" else None
            case Handling.FETCH if not self._budget.is_poll(request):
                # Ads and counters fail all the time, so only the site's own requests can leave it unseen.
                # Its API is often on a host of its own, whose robots.txt forbids everything.
                own = registrable_domain(url.host) == registrable_domain(self._assignment.url.host)
                needed = (on_site or own) and kind not in ("Stylesheet", "Other")
                if needed:
                    self._needed[event["requestId"]] = time.monotonic()
                reply = await self._fetch(request, top=top, on_site=on_site)
                self._needed.pop(event["requestId"], None)
                self.complete &= not (needed and _is_refusal(reply))
                self.answered += reply is not None
                if reply and not (top and reply.status >= HTTPStatus.BAD_REQUEST):
                    return reply
            case Handling.STAY if top and not on_site and not self.pressed:
                self.redirect = self.redirect or url
        return Reply(HTTPStatus.NO_CONTENT, ()) if kind == "Document" else None

    async def _fetch(self, request: Request, *, top: bool, on_site: bool) -> Reply | None:
        static = is_static(request.method, request.url)
        if static and (known := self._static.get(request.url.href)):
            return known
        async with self._at_once[on_site]:
            if not self._budget.spend(request, top=top, on_site=on_site):
                return None
            try:
                reply = await self._assignment.send(request)
            except Failure:
                return None
            except Postponed:  # the lack is ours, so it counts whoever's host it is
                self.complete = False
                return None
            self._budget.bytes += len(reply.body)
        room = MAX_STATIC_BYTES - sum(len(kept.body) for kept in self._static.values())
        # A gate may answer any address with its own page.
        if static and reply.status == HTTPStatus.OK and len(reply.body) <= room and reply.body[:1] != b"<":
            self._static[request.url.href] = reply
        return None if self._budget.overdrawn else reply


def fulfilment(request_id: str, reply: Reply) -> dict[str, Any]:
    """The parameters of the DevTools command Fetch.fulfillRequest."""
    return {
        "requestId": request_id,
        "responseCode": reply.status,
        "responsePhrase": "-",  # or Chromium refuses a status that it does not know
        "responseHeaders": [{"name": name, "value": value} for name, value in headers_to_show(reply.headers)],
        "body": b64encode(reply.body).decode(),
    }


def _is_refusal(reply: Reply | None) -> bool:
    """A 401 is none: apps ask who is signed in, and show their pages to nobody all the same."""
    return reply is None or reply.status in _REFUSALS or reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR


def _blank_image(origin: str) -> Reply:
    """It has a size, so that the page lays itself out and scrolls as it would with its pictures."""
    cors = [("Access-Control-Allow-Origin", origin), ("Access-Control-Allow-Credentials", "true")]
    return Reply(HTTPStatus.OK, [("Content-Type", "image/png"), *cors], _blank_png())


@cache
def _blank_png() -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.new("1", _BLANK_SIZE).save(file, "PNG")
    return file.getvalue()
