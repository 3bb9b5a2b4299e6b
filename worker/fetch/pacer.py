"""Keeping one batch's requests to one origin within the allowance that the scheduler gave it."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from store.queue.leases import Allowance
from worker.results import Postponed


class Pacer:
    def __init__(self, allowance: Allowance | None) -> None:
        self.interval = allowance.interval if allowance else 0.0
        self.throttled = allowance is not None and allowance.share > 0
        self.crawl_delay = 0.0
        self.running = 0
        self.keepers = 0
        """Items that have follow-ups to make, for which the batch keeps its allowance."""
        self.released = False
        """The allowance has gone back to the scheduler."""
        self._kept_until = 0.0
        self._connections = asyncio.Semaphore(allowance.connections if allowance else 1)
        self._order = asyncio.Lock()
        self._closes_at = time.monotonic() + allowance.window if allowance else 0.0
        self._longest_delay = allowance.longest_delay if allowance else 0.0
        self._last_start = float("-inf")
        self._paused_until = 0.0

    @property
    def closed(self) -> bool:
        return time.monotonic() >= self._closes_at

    @property
    def paused(self) -> bool:
        """The host has asked to be left alone for a while."""
        return self._paused_until > time.monotonic()

    @property
    def pause(self) -> float:
        """The seconds that must still pass before anybody's next request to the host."""
        return max(self._last_start + self.interval, self._paused_until) - time.monotonic()

    @property
    def kept(self) -> bool:
        return not self.paused and (self.keepers > 0 or time.monotonic() < self._kept_until)

    @contextmanager
    def keep(self, seconds: float) -> Iterator[None]:
        """Hold on to the allowance, and for this long after, since more requests may follow."""
        self.keepers += 1
        try:
            yield
        finally:
            self.keepers -= 1
            self._kept_until = time.monotonic() + seconds

    def obey(self, crawl_delay: float | None) -> None:
        self.crawl_delay = min(crawl_delay or 0.0, self._longest_delay)
        self.interval = max(self.interval, self.crawl_delay)

    def close(self, pause_seconds: float = 0) -> None:
        self._closes_at = 0.0
        self._paused_until = max(self._paused_until, time.monotonic() + pause_seconds)

    @asynccontextmanager
    async def turn(self, *, follow_up: bool = False) -> AsyncIterator[None]:
        """Wait until a request may start, or raise Postponed.

        A `follow_up` is a step that cannot be queued, so it may start after closing, though not in a pause.
        """
        try:
            async with asyncio.timeout(None if follow_up else self._closes_at - time.monotonic()):
                await self._connections.acquire()
        except TimeoutError:
            raise Postponed from None
        try:
            async with self._order:
                while (wait := self._last_start + self.interval - time.monotonic()) > 0:
                    if not follow_up and time.monotonic() + wait >= self._closes_at:
                        raise Postponed
                    await asyncio.sleep(wait)
                if self.paused or (self.closed and not follow_up):
                    raise Postponed
                self._last_start = time.monotonic()
            self.running += 1
            try:
                yield
            finally:
                self.running -= 1
        finally:
            self._connections.release()
