"""A process's browser: started when first needed, a tab for each site, and closed when idle."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from store.codes import Reason
from worker.fetch.browser.chromium import CLOSE_SECONDS, Chromium, NoBrowser, find_chromium
from worker.fetch.browser.traffic import Assignment
from worker.outcomes import Failure

if TYPE_CHECKING:
    from worker.fetch.browser.reading import Rendered
    from worker.fetch.browser.tab import Tab

MAX_TABS = 4
PAGE_SECONDS = 45.0
IDLE_SECONDS = 60.0
WATCH_SECONDS = 0.5
RETRY_START_SECONDS = 300.0

log = logging.getLogger(__name__)


class Browser:
    """A site is any key. Two keys never share a tab, a cookie or a cached script."""

    def __init__(self, choice: str, home: Path) -> None:
        self._choice = choice
        self._home = home
        self._chromium: Chromium | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._not_started: tuple[str, float] | None = None
        self._idle_tabs: dict[Hashable, Tab] = {}
        self._busy: set[Hashable] = set()
        self._freed = asyncio.Event()
        self._changing = asyncio.Lock()
        self._used_at = 0.0

    def problem(self) -> str | None:
        """Why this process cannot render, and what to do about it."""
        if self._not_started and time.monotonic() - self._not_started[1] < RETRY_START_SECONDS:
            return self._not_started[0]
        try:
            find_chromium(self._choice)
        except NoBrowser as error:
            return str(error)
        return None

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

    async def render(self, site: Hashable, assignment: Assignment) -> "Rendered":
        """Raises NoBrowser or a Failure."""
        from playwright.async_api import Error

        from worker.fetch.browser.tab import Tab

        chromium = await self._running()
        tab = self._idle_tabs.pop(site, None)
        try:
            async with asyncio.timeout(PAGE_SECONDS):
                if tab is None or tab.crashed.is_set():
                    await self._make_room(chromium)
                    tab = await Tab.open(chromium, assignment.user_agent)
                rendered = await _read_unless_crashed(tab, assignment)
        except BaseException as error:
            if tab:
                await self._discard(tab, chromium)
            if isinstance(error, TimeoutError):
                if tab is None:
                    await self._end(chromium)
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

    async def _running(self) -> Chromium:
        if self._chromium and not self._chromium.alive:
            await self._end(self._chromium)
        async with self._changing:
            if self._chromium is None:
                if problem := self.problem():
                    raise NoBrowser(problem)
                try:
                    self._chromium = await Chromium.start(find_chromium(self._choice), self._home)
                except NoBrowser as error:
                    log.warning("%s", error)
                    self._not_started = str(error), time.monotonic()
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
                log.warning("the browser has stopped answering: %r", error)
        await self._end(chromium)


async def _read_unless_crashed(tab: "Tab", assignment: Assignment) -> "Rendered":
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
