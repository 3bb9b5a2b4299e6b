"""One batch's single requests: guarded, paced, under a deadline, and counted for the breaker."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx

from store.codes import Reason
from store.names.urls import BadUrl, Url, parse_url
from store.queue.job_options import JobOptions
from worker.fetch.pacer import Pacer
from worker.fetch.web.failures import NETWORK_ERRORS, SLOW_DOWN, failure_of_error, retry_after
from worker.fetch.web.network import Connections
from worker.outcomes import Failure
from worker.results import OriginNews

REDIRECTS = (301, 302, 303, 307, 308)


@dataclass
class Attempt:
    """What the requests of one fetch share."""

    seconds_left: float
    pause_seconds: float
    """How long to leave a host alone that says to slow down and not for how long."""
    cookies: httpx.Cookies | None = None
    asked: bool = False
    answered: bool = False
    deadline: asyncio.Timeout = field(init=False)


class Client:
    def __init__(self, network: Connections, options: JobOptions) -> None:
        self.news: dict[str, OriginNews] = defaultdict(OriginNews)
        self._network = network
        self._options = options
        self._opened: dict[str, bool] = {}
        # A throttled host passes from process to process. Idle connections left behind would add up
        # to more than its limit, so the batch has its own and closes them.
        self._own = network.new_transport()

    @asynccontextmanager
    async def get(
        self, url: Url, headers: Mapping[str, str], pacer: Pacer, attempt: Attempt, *, follow_up: bool = False
    ) -> AsyncIterator[httpx.Response]:
        """The reply, with its body unread. Errors, also while it is read, come out as a Failure."""
        clock = asyncio.get_running_loop().time
        response = None
        try:
            if url.origin not in self._opened:
                await self._admit(url, pacer)
            async with (
                pacer.turn(follow_up=follow_up),
                asyncio.timeout(attempt.seconds_left) as attempt.deadline,
            ):
                attempt.asked = True
                response = await self._send(url, headers, pacer, attempt)
                try:
                    yield response
                finally:
                    attempt.seconds_left = (attempt.deadline.when() or clock()) - clock()
                    await response.aclose()
        except NETWORK_ERRORS as error:
            failure = failure_of_error(error, self._options.timeout)
            if response is None and failure.retry:
                self.count_failure(url.origin, failure)
            raise failure from None

    def count_failure(self, origin: str, failure: Failure) -> None:
        news = self.news[origin]
        news.failures += 1
        news.failure_reason = failure.reason

    def redirect_target(self, response: httpx.Response, url: Url) -> Url | None:
        if response.status_code not in REDIRECTS:
            return None
        if not (locations := response.headers.get_list("location")):
            raise Failure(Reason.BAD_REDIRECT, f"HTTP {response.status_code} with no Location")
        try:
            return parse_url(locations[0], url.href, self._options.limits.max_url_bytes)
        except BadUrl as error:
            raise Failure(Reason.BAD_REDIRECT, str(error)) from None

    async def close(self) -> None:
        await self._own.close()

    async def _admit(self, url: Url, pacer: Pacer) -> None:
        opened = await self._network.admit(url)
        if url.origin not in self._opened:
            self._opened[url.origin] = self.news[url.origin].opened = opened
            if opened and self._options.host_rate is None:
                pacer.interval = pacer.crawl_delay

    async def _send(
        self, url: Url, headers: Mapping[str, str], pacer: Pacer, attempt: Attempt
    ) -> httpx.Response:
        usual = {"User-Agent": self._network.user_agent, "Accept-Encoding": "gzip"}
        request = httpx.Request("GET", url.href, headers={**usual, **headers}, cookies=attempt.cookies)
        response = await (self._own if pacer.throttled else self._network.shared).send(request)
        response.request = request
        attempt.answered = True
        if response.status_code < 500:
            news = self.news[url.origin]
            news.answered, news.failures = True, 0
        if response.status_code in SLOW_DOWN:
            asked = retry_after(response.headers.get("retry-after"))
            pacer.close(attempt.pause_seconds if asked is None else asked)
        if "set-cookie" in response.headers:
            attempt.cookies = httpx.Cookies() if attempt.cookies is None else attempt.cookies
            attempt.cookies.extract_cookies(response)
        return response
