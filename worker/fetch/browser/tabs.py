"""A process's browser: started when first needed, a tab for each site, and closed when idle."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from store.codes import Reason
from worker.fetch.browser.assignment import Assignment, Rendered
from worker.fetch.browser.chromium import CLOSE_SECONDS, Chromium, NoBrowser, find_chromium
from worker.outcomes import Failure

if TYPE_CHECKING:
    from worker.fetch.browser.tab import Tab

MAX_TABS = 4
PAGE_SECONDS = 45.0
IDLE_SECONDS = 60.0
WATCH_SECONDS = 0.5
RETRY_START_SECONDS = 300.0

log = logging.getLogger(__name__)


class Browser:
    """A site is any key. Two keys never share a tab, a cookie or a cached script."""

    def __init__(self, choice: str, cache_dir: Path) -> None:
        self._choice = choice
        self._cache_dir = cache_dir
        self._chromium: Chromium | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._why_not_started = ""
        self._failed_start_at = -inf
        self._idle_tabs: dict[Hashable, Tab] = {}
        self._busy: set[Hashable] = set()
        self._freed = asyncio.Event()
        self._changing = asyncio.Lock()
        self._used_at = 0.0

    def problem(self) -> str | None:
        """Why this process cannot render, and what to do about it."""
        if self.seconds_since_failed_start() < RETRY_START_SECONDS:
            return self._why_not_started
        try:
            find_chromium(self._choice)
        except NoBrowser as error:
            return str(error)
        return None

    def seconds_since_failed_start(self) -> float:
        return time.monotonic() - self._failed_start_at

    @asynccontextmanager
    async def turn(self, site: Hashable) -> AsyncIterator[None]:
        """Hold this around `render`: a site has one page open at a time, and a process has a few."""
        while site in self._busy or len(self._busy) >= MAX_TABS:
            self._freed.clear()
            await self._freed.wait()
        self._busy.add(site)
        try:
            yield
        finally:
            self._busy.remove(site)
            self._used_at = time.monotonic()
            self._freed.set()

    async def render(self, site: Hashable, assignment: Assignment) -> Rendered:
        """Raises NoBrowser or a Failure."""
        from playwright.async_api import Error

        chromium, tab = await self._tab_for(site, assignment.user_agent)
        try:
            async with asyncio.timeout(PAGE_SECONDS):
                rendered = await _read_unless_crashed(tab, assignment)
        except BaseException as error:
            await self._discard(tab, chromium)
            if isinstance(error, TimeoutError):
                detail = f"the page kept the browser busy for more than {PAGE_SECONDS:.0f} s"
                raise Failure(Reason.RENDER_FAILED, detail, retry=not chromium.alive) from None
            if isinstance(error, Error) or (isinstance(error, Exception) and not chromium.alive):
                raise _crashed() from error
            raise
        self._idle_tabs[site] = tab
        return rendered

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        if self._chromium:
            await self._end(self._chromium)

    async def _tab_for(self, site: Hashable, user_agent: str) -> tuple[Chromium, "Tab"]:
        from playwright.async_api import Error

        from worker.fetch.browser.tab import Tab

        for _ in range(2):  # a browser that has just died may still look alive
            chromium = await self._running()
            if tab := self._idle_tabs.pop(site, None):
                if not tab.crashed.is_set():
                    return chromium, tab
                await self._discard(tab, chromium)
            await self._make_room(chromium)
            try:
                return chromium, await asyncio.wait_for(Tab.open(chromium, user_agent), PAGE_SECONDS)
            except (Error, TimeoutError):
                await self._end(chromium)
        raise _crashed()

    async def _running(self) -> Chromium:
        if self._chromium and not self._chromium.alive:
            await self._end(self._chromium)
        async with self._changing:
            if self._chromium is None:
                if problem := self.problem():
                    raise NoBrowser(problem)
                try:
                    self._chromium = await Chromium.start(find_chromium(self._choice), self._cache_dir)
                except NoBrowser as error:
                    log.warning("%s", error)
                    self._why_not_started, self._failed_start_at = str(error), time.monotonic()
                    raise
                self._watcher = asyncio.create_task(self._watch(self._chromium))
            return self._chromium

    async def _make_room(self, chromium: Chromium) -> None:
        while self._idle_tabs and len(self._idle_tabs.keys() | self._busy) > MAX_TABS:
            await self._discard(self._idle_tabs.pop(next(iter(self._idle_tabs))), chromium)

    async def _discard(self, tab: "Tab", chromium: Chromium) -> None:
        try:
            await asyncio.wait_for(tab.close(), CLOSE_SECONDS)
        except Exception:
            await self._end(chromium)

    async def _end(self, chromium: Chromium) -> None:
        async with self._changing:
            if chromium is self._chromium:
                self._chromium, self._idle_tabs = None, {}
                await chromium.close()

    async def _watch(self, chromium: Chromium) -> None:
        try:
            while chromium.alive and (self._busy or time.monotonic() - self._used_at < IDLE_SECONDS):
                await asyncio.sleep(WATCH_SECONDS)
                await asyncio.wait_for(chromium.limit_memory(), PAGE_SECONDS)
        except Exception as error:
            if chromium is self._chromium:
                log.warning("the browser has stopped answering: %s", type(error).__name__)
        await self._end(chromium)


async def _read_unless_crashed(tab: "Tab", assignment: Assignment) -> Rendered:
    """A crashed tab leaves its commands unanswered."""
    from worker.fetch.browser.reading import read

    reading, crash = asyncio.create_task(read(tab, assignment)), asyncio.create_task(tab.crashed.wait())
    try:
        await asyncio.wait([reading, crash], return_when=asyncio.FIRST_COMPLETED)
        if tab.crashed.is_set():
            raise _crashed()
        return reading.result()
    finally:
        reading.cancel()
        crash.cancel()
        await asyncio.gather(reading, crash, return_exceptions=True)


def _crashed() -> Failure:
    return Failure(Reason.RENDER_FAILED, "the browser crashed on it, or it took too much memory", retry=True)
