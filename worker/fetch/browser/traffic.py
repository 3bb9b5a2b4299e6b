"""Answering the requests of one rendering, within its limits."""

import io
import time
from base64 import b64decode, b64encode
from collections import Counter
from functools import cache
from http import HTTPStatus
from math import inf
from typing import Any

import httpx

from store.names.urls import BadUrl, Url, parse_url
from worker.fetch.browser.assignment import Assignment
from worker.fetch.browser.requests import Handling, handling, headers_to_send, headers_to_show, is_static
from worker.fetch.web.client import Request
from worker.fetch.web.subrequests import Reply
from worker.outcomes import Failure
from worker.results import Postponed

MAX_REQUESTS = 200
MAX_OTHER_SITES_REQUESTS = 80
"""Of those, so that ads cannot use up what the site's own scripts need."""
MAX_OTHER_HOSTS = 12
MAX_POSTS = 30
MAX_POST_BYTES = 64 << 10
MAX_NAVIGATIONS = 6
MAX_BYTES = 32 << 20
MAX_STATIC_BYTES = 16 << 20
MAX_IMAGES = 1000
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
        self.images: dict[str, str] = {}
        """By address, the frame that asked for it."""
        self._assignment = assignment
        self._top_frame = top_frame
        self._static = static
        self._page: Reply | None = assignment.reply
        self._under_way: dict[str, float] = {}
        self._counts = Counter[str]()
        self._other_hosts: set[str] = set()
        self._own_under_way = 0

    @property
    def waiting(self) -> bool:
        return max(self._under_way.values(), default=0) > time.monotonic()

    def give_up(self) -> None:
        self.complete &= not self._own_under_way

    def announce(self, event: dict[str, Any]) -> None:
        if event["request"]["url"].startswith("http"):
            self._under_way.setdefault(event["requestId"], time.monotonic() + UNHEARD_SECONDS)

    def finish(self, event: dict[str, Any]) -> None:
        self._under_way.pop(event["requestId"], None)

    async def answer(self, event: dict[str, Any]) -> Reply | None:
        """For a request that the browser has paused; None refuses it."""
        key = event.get("networkId", event["requestId"])
        self._under_way[key] = inf
        try:
            return await self._answer(event, parse_url(event["request"]["url"]))
        except BadUrl:
            return None
        finally:
            self.answered += event["resourceType"] != "Image"
            if self._under_way.pop(key, None) and "networkId" in event:
                self._under_way[key] = time.monotonic() + UNHEARD_SECONDS

    async def _answer(self, event: dict[str, Any], url: Url) -> Reply | None:
        kind, asked = event["resourceType"], event["request"]
        top, on_site = (
            kind == "Document" and event["frameId"] == self._top_frame,
            self._assignment.on_site(url),
        )
        if top and self._page:
            page, self._page = self._page, None
            return page
        match handling(kind, asked["method"], url, top=top, on_site=on_site, pressed=self.pressed):
            case Handling.NOTE_IMAGE:
                if len(self.images) < MAX_IMAGES:
                    self.images.setdefault(url.href, event["frameId"])
                return _blank_image(httpx.Headers(headers_to_send(asked["headers"])).get("origin", "*"))
            case Handling.FETCH:
                body = b"".join(b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
                request = Request(url, headers_to_send(asked["headers"]), asked["method"], body or None)
                reply = await self._fetch(request, top=top, on_site=on_site)
                # Ads and counters fail all the time, so only the site's own requests count.
                if on_site and kind not in ("Stylesheet", "Other") and _is_refusal(reply):
                    self.complete = False
                if reply and not (top and reply.status >= HTTPStatus.BAD_REQUEST):
                    return reply
            case Handling.STAY if top and not on_site and not self.pressed:
                self.redirect = self.redirect or url
        return Reply(HTTPStatus.NO_CONTENT, ()) if kind == "Document" else None

    async def _fetch(self, request: Request, *, top: bool, on_site: bool) -> Reply | None:
        static = is_static(request.method, request.url)
        if static and (known := self._static.get(request.url.href)):
            return known
        if not self._spend(request, top=top, on_site=on_site):
            return None
        self._own_under_way += on_site
        try:
            reply = await self._assignment.send(request)
        except Failure:
            return None
        except Postponed:  # the lack is ours, so it counts whoever's host it is
            self.complete = False
            return None
        finally:
            self._own_under_way -= on_site
        self._counts["bytes"] += len(reply.body)
        room = MAX_STATIC_BYTES - sum(len(kept.body) for kept in self._static.values())
        if static and reply.status == HTTPStatus.OK and len(reply.body) <= room:
            self._static[request.url.href] = reply
        return reply if self._counts["bytes"] <= MAX_BYTES else None

    def _spend(self, request: Request, *, top: bool, on_site: bool) -> bool:
        post = request.method == "POST"
        counts = self._counts + Counter(requests=1, others=not on_site, posts=post, navigations=top)
        hosts = self._other_hosts if on_site else self._other_hosts | {request.url.origin}
        within = (
            counts["requests"] <= MAX_REQUESTS
            and counts["others"] <= MAX_OTHER_SITES_REQUESTS
            and counts["posts"] <= MAX_POSTS
            and counts["navigations"] <= MAX_NAVIGATIONS
            and counts["bytes"] < MAX_BYTES
            and len(hosts) <= MAX_OTHER_HOSTS
            and len(request.body or b"") <= MAX_POST_BYTES
        )
        if within:
            self._counts, self._other_hosts = counts, hosts
        return within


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
