"""One batch's single requests: guarded, paced, under a deadline, and counted for the breaker."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.parse import quote_from_bytes

import httpx

from store.codes import Reason
from store.names.urls import BadUrl, Url, parse_url
from store.queue.job_options import JobOptions
from store.queue.lanes import OriginNews
from worker.fetch.fetcher import Attempt
from worker.fetch.inflater import ACCEPT_ENCODING
from worker.fetch.pacer import Pacer
from worker.fetch.web.cookie_headers import keep_cookies, send_cookies
from worker.fetch.web.failures import NETWORK_ERRORS, SLOW_DOWN, failure_of_error, retry_after
from worker.fetch.web.network import Connections
from worker.outcomes import Failure

REDIRECTS = (301, 302, 303, 307, 308)


class Request(NamedTuple):
    url: Url
    headers: Mapping[str, str]
    method: str = "GET"
    body: bytes | None = None


class Client:
    def __init__(self, network: Connections, options: JobOptions, news: Mapping[str, OriginNews]) -> None:
        self.news = news
        self._network = network
        self._options = options
        self._opened: dict[str, bool] = {}
        # A throttled host passes from process to process. Idle connections left behind would add up
        # to more than its limit, so the batch has its own and closes them.
        self._own = network.new_transport()

    @asynccontextmanager
    async def open(
        self, request: Request, pacer: Pacer, attempt: Attempt, *, follow_up: bool = False
    ) -> AsyncIterator[httpx.Response]:
        """The reply, with its body unread. Errors, also while it is read, come out as a Failure."""
        clock = asyncio.get_running_loop().time
        url, response = request.url, None
        try:
            if url.origin not in self._opened:
                await self._admit(url, pacer)
            async with (
                pacer.turn(follow_up=follow_up),
                asyncio.timeout(attempt.seconds_left) as attempt.deadline,
            ):
                attempt.asked = True
                response = await self._send(request, pacer, attempt)
                try:
                    yield response
                finally:
                    attempt.seconds_left = (attempt.deadline.when() or clock()) - clock()
                    await response.aclose()
        except NETWORK_ERRORS as error:
            failure = failure_of_error(error, self._options.timeout)
            if response is None:
                self.news[url.origin].count_failure(failure)
            raise failure from None

    def redirect_target(self, response: httpx.Response, url: Url) -> Url | None:
        if response.status_code not in REDIRECTS:
            return None
        if not (
            locations := [value for name, value in response.headers.raw if name == b"location" and value]
        ):
            raise Failure(Reason.BAD_REDIRECT, f"HTTP {response.status_code} with no Location")
        try:
            # The server expects its own bytes back, in whatever encoding they are.
            location = quote_from_bytes(locations[0], safe=bytes(range(128)))
            return parse_url(location, url.href, self._options.limits.max_url_bytes)
        except BadUrl as error:
            raise Failure(Reason.BAD_REDIRECT, str(error)) from None

    async def close(self) -> None:
        await self._own.aclose()

    async def _admit(self, url: Url, pacer: Pacer) -> None:
        opened = await self._network.admit(url)
        if url.origin not in self._opened:
            self._opened[url.origin] = self.news[url.origin].opened = opened
            if opened and self._options.host_rate is None:
                pacer.interval = pacer.crawl_delay

    async def _send(self, ours: Request, pacer: Pacer, attempt: Attempt) -> httpx.Response:
        url = ours.url
        # httpx would refuse some host names that browsers take, and escape a path in its own way.
        usual = {"Host": url.origin.partition("//")[2], "User-Agent": self._network.user_agent}
        given = {name.title(): value for name, value in ours.headers.items()}
        headers = httpx.Headers({**usual, "Accept-Encoding": ACCEPT_ENCODING, **given}, "utf-8")
        exact = {"target": url.path.encode()}
        request = httpx.Request(ours.method, url.href, headers=headers, content=ours.body, extensions=exact)
        if attempt.cookies:
            send_cookies(attempt.cookies, request)
        response = await self._network.send(request, self._own if pacer.throttled else self._network.shared)
        attempt.answered = True
        if response.status_code < 500:
            self.news[url.origin].count_answer()
        if response.status_code in SLOW_DOWN:
            asked = retry_after(response.headers.get("retry-after"))
            pacer.close(attempt.pause_seconds if asked is None else asked)
        if "set-cookie" in response.headers:
            attempt.cookies = httpx.Cookies() if attempt.cookies is None else attempt.cookies
            keep_cookies(attempt.cookies, response)
        return response
