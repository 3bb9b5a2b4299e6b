"""Getting an origin's robots.txt: from the store if the job has it, else by one request that others await."""

import asyncio
from functools import lru_cache
from http import HTTPStatus

from store.codes import Reason
from store.names.urls import Url, parse_url
from store.queue.job_options import JobOptions
from store.queue.leases import Allowance
from worker.fetch.fetcher import Attempt
from worker.fetch.memory import Hold, MemoryBudget
from worker.fetch.pacer import Pacer
from worker.fetch.web.body import peek, read_start
from worker.fetch.web.client import Client, Request
from worker.fetch.web.robots import Robots
from worker.outcomes import Failure
from worker.results import Postponed

MAX_REDIRECTS = 5
PAUSE_SECONDS = 1
QUICK_CHARACTERS = 4096
"""A longer file could hold up the event loop, so it is read and matched in a thread."""

_parse = lru_cache(maxsize=32)(Robots.parse)


class RobotsCache:
    def __init__(self, client: Client, options: JobOptions) -> None:
        self._client = client
        self._options = options
        self._long: set[str] = set()
        self._answers: dict[str, asyncio.Future[Robots | Failure | None]] = {}

    async def permit(self, url: Url, stored: str | None, pacer: Pacer) -> Robots:
        """Fail unless robots.txt allows the URL."""
        if url.origin not in self._answers:
            self._answers[url.origin] = asyncio.ensure_future(self._get(url.origin, stored, pacer))
        future = self._answers[url.origin]
        answer = future.result() if future.done() else await asyncio.shield(future)
        if answer is None:
            raise Postponed
        if isinstance(answer, Failure):
            raise Failure(answer.reason, answer.detail, retry=answer.retry)
        slow = url.origin in self._long
        if not (await asyncio.to_thread(answer.allows, url.href) if slow else answer.allows(url.href)):
            raise Failure(Reason.ROBOTS, "robots.txt does not allow it")
        return answer

    def close(self) -> None:
        for future in self._answers.values():
            future.cancel()

    async def _get(self, origin: str, stored: str | None, pacer: Pacer) -> Robots | Failure | None:
        try:
            text = await self._download(origin, pacer) if stored is None else stored
        except Postponed:
            return None
        except Failure as failure:
            return failure
        if len(text) > QUICK_CHARACTERS:
            self._long.add(origin)
        robots = await asyncio.to_thread(_parse, text) if origin in self._long else _parse(text)
        pacer.obey(robots.crawl_delay)
        if stored is None:
            news = self._client.news[origin]
            news.robots, news.crawl_delay = text, robots.crawl_delay
        return robots

    async def _download(self, origin: str, pacer: Pacer) -> str:
        """By RFC 9309, a file that is not there allows everything, and a server error allows nothing."""
        url = first = parse_url(f"{origin}/robots.txt")
        limit = self._options.limits.max_robots_bytes
        attempt = Attempt(self._options.timeout, PAUSE_SECONDS, Hold(MemoryBudget(limit)))
        for hop in range(MAX_REDIRECTS + 1):
            # A redirect cannot be queued as an item's can, so it is followed to any host.
            hop_pacer = pacer if url.host == first.host else Pacer(Allowance(1, share=1))
            try:
                async with self._client.open(
                    Request(url, {}), hop_pacer, attempt, follow_up=hop > 0
                ) as response:
                    status = response.status_code
                    if response.is_success:
                        body = await read_start(response, limit)
                        whole_lines = body if len(body) < limit else body.rpartition(b"\n")[0]
                        return whole_lines.decode(errors="replace").replace("\0", "")
                    await peek(response)
                    target = self._client.redirect_target(response, url)
            except Failure as failure:
                if failure.reason == Reason.BAD_REDIRECT or (hop and not failure.retry):
                    return ""
                raise
            if status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS:
                unavailable = Failure(Reason.ROBOTS_UNAVAILABLE, f"robots.txt gave HTTP {status}", retry=True)
                self._client.news[origin].count_failure(unavailable)
                raise unavailable
            if target is None:
                break
            url = target
        return ""
