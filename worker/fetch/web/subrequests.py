"""The requests that reading a page takes, to any host, under the guard, robots.txt and politeness."""

from collections.abc import Sequence
from typing import NamedTuple

from store.codes import Reason
from store.names.urls import Url
from worker.fetch.borrowing import Borrower
from worker.fetch.fetcher import Attempt
from worker.fetch.memory import Hold, MemoryBudget
from worker.fetch.web.body import read_start
from worker.fetch.web.client import Request
from worker.fetch.web.failures import NETWORK_ERRORS, failure_of_error
from worker.fetch.web.fetch import WebFetcher
from worker.fetch.web.network import Connections
from worker.outcomes import Failure, too_large
from worker.retries import back_off_seconds
from worker.work import Item, Work


class Reply(NamedTuple):
    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes = b""


class Subrequests:
    def __init__(self, web: WebFetcher, network: Connections, borrower: Borrower, work: Work) -> None:
        self.user_agent = network.user_agent
        self.borrower = borrower
        self._web = web
        self._network = network
        self._work = work

    async def send(self, item: Item, page: Url, request: Request) -> Reply:
        """One request, with no redirect followed and no cookie added. Raises Failure or Postponed."""
        url, options = request.url, self._work.options
        if len(url.href) > options.limits.max_url_bytes:
            raise too_large("url", options.limits)
        if url.origin != page.origin and await self._is_opened(url) and not await self._is_opened(page):
            raise Failure(Reason.ADDRESS_REFUSED, "a public page may not reach into an opened network")
        limit = options.limits.max_page_bytes
        attempt = Attempt(options.timeout, back_off_seconds(0), Hold(MemoryBudget(limit)))
        async with self.borrower.host(url) as (pacer, robots):
            if not self._work.ignores_robots(item):
                await self._web.robots.permit(url, robots, pacer)
            async with self._web.client.open(request, pacer, attempt, follow_up=True) as response:
                body = await read_start(response, limit + 1)
        if len(body) > limit:
            raise too_large("page", options.limits)
        return Reply(response.status_code, response.headers.multi_items(), body)

    async def _is_opened(self, url: Url) -> bool:
        try:
            return await self._network.admit(url)
        except NETWORK_ERRORS as error:
            raise failure_of_error(error, self._work.options.timeout) from None
