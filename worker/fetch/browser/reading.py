"""The course of one rendering: wait, press, scroll, and write down what the page then shows."""

import asyncio
import re
import time
from collections import Counter
from html import escape
from typing import Any

from store.codes import Reason
from store.names.urls import Url
from worker.discovery.images import is_image_url
from worker.discovery.links import page_link
from worker.fetch.browser.assignment import Assignment, Markup, Rendered
from worker.fetch.browser.buttons import Button, Control, choose
from worker.fetch.browser.requests import is_playlist
from worker.fetch.browser.tab import Tab, TabFrame, url_or_none
from worker.fetch.browser.traffic import Traffic
from worker.outcomes import Failure

WORK_SECONDS = 30.0
"""After this long a page is read as it stands."""
LOAD_PATIENCE_SECONDS = 4.0
STEP_PATIENCE_SECONDS = 1.5
"""How long to wait for a page that keeps changing, or has timers running, though it waits for no reply."""
POLL_SECONDS = 0.02
BUSY_SECONDS = 0.1
MAX_ROUNDS = 60
MAX_PRESSES = 4
MAX_SCROLLS = 20
ENOUGH_PICTURES = 200
MAX_HASH_ROUTES = 12


async def read(tab: Tab, assignment: Assignment) -> Rendered:
    async with tab.showing(assignment) as traffic:
        return await _Reading(tab, assignment, traffic).run()


class _Reading:
    def __init__(self, tab: Tab, assignment: Assignment, traffic: Traffic) -> None:
        self._tab = tab
        self._assignment = assignment
        self._traffic = traffic
        self._deadline = time.monotonic() + WORK_SECONDS
        self._pressed: set[Button] = set()
        self._shown: set[str] = set()
        self._room = assignment.max_characters
        self._hashes: dict[str, None] = {}
        self._restless = False

    async def run(self) -> Rendered:
        await self._settle(LOAD_PATIENCE_SECONDS)
        await self._pass_gates()
        await self._scroll()
        frames = await self._tab.frames()
        htmls = {frame: await self._snapshot(frame) for frame in frames}
        if not frames or not htmls[frames[0]]:
            raise Failure(Reason.RENDER_FAILED, "the browser showed no page")
        htmls[frames[0]] += await self._hash_routes(frames[0])
        htmls[frames[0]] += "".join(f'<a href="{escape(route)}"></a>' for route in self._tab.routes)
        page, *inner = [
            Markup(frame.url, html + self._unshown(frame), frame.inline)
            for frame, html in htmls.items()
            if html
        ]
        pressed = self._pressed | ({Button.AGE} if self._tab.confirmed_age else set())
        complete = self._traffic.complete and not self._traffic.stalled
        return Rendered(page, inner, self._traffic.redirect, frozenset(pressed), complete)

    @property
    def _out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    async def _settle(self, patience: float) -> None:
        """Until no reply is awaited and the page is at rest. One that never rests is waited for only once."""
        traffic = self._traffic
        patience = 0.0 if self._restless else patience
        await self._replies()
        for _ in range(MAX_ROUNDS):
            answered, started = traffic.answered, time.monotonic()
            busy = await self._tab.call(self._tab.top_frame, "isBusy")
            asked = traffic.waiting
            await self._replies()
            if self._out_of_time or traffic.redirect:
                return
            if busy is None or traffic.answered != answered:
                continue
            if not (busy or asked):
                return
            await asyncio.sleep(BUSY_SECONDS)
            if (patience := patience - (time.monotonic() - started)) <= 0:
                self._restless = True
                return

    async def _replies(self) -> None:
        while self._traffic.waiting and not self._out_of_time:
            await asyncio.sleep(POLL_SECONDS)

    async def _pass_gates(self) -> None:
        for _ in range(MAX_PRESSES):
            if self._out_of_time or not await self._press():
                return
            self._restless = False
            await self._settle(LOAD_PATIENCE_SECONDS)

    async def _press(self) -> bool:
        for frame in await self._tab.frames():
            found = await self._tab.call(frame.id, "controls") or {"controls": []}
            controls = [self._control(control, found["boxes"], frame) for control in found["controls"]]
            # Consent dialogs often come in another site's frame. An age button there would be an ad.
            own = self._assignment.on_site(frame.url) and not frame.inline
            if choice := choose(controls, list(Button) if own else [Button.COOKIES]):
                self._pressed.add(choice[1])
                self._traffic.pressed = True
                await self._tab.call(frame.id, "press", choice[0])
                return True
        return False

    def _control(self, found: dict[str, Any], boxes: list[str], frame: TabFrame) -> Control:
        target = url_or_none(found["target"], frame.url.href) if found["target"] else None
        leaves = target is not None and not self._assignment.on_site(target)
        return Control(found["label"], boxes[found["box"]], found["prominent"], found["asks"], leaves)

    async def _scroll(self) -> None:
        before = None
        for _ in range(MAX_SCROLLS):
            frames = [frame for frame in await self._tab.frames() if self._assignment.on_site(frame.url)]
            steps = list(filter(None, [await self._tab.call(frame.id, "scroll") for frame in frames]))
            pictures = sum(step["pictures"] for step in steps)
            at_end = not any(step["moved"] for step in steps) and pictures == before
            if at_end or pictures >= ENOUGH_PICTURES or self._out_of_time:
                return
            before = pictures
            await self._settle(STEP_PATIENCE_SECONDS)

    async def _hash_routes(self, top: TabFrame) -> str:
        """The views behind `#/` links have no address that a server knows, so they count as this page."""
        html, visited, shapes = "", set[str](), Counter[str]()
        while len(visited) < MAX_HASH_ROUTES and len(self._shown) < ENOUGH_PICTURES and not self._out_of_time:
            # The latest found of the rarest kind, which leads down to the leaves and not along the menu.
            fresh = [route for route in reversed(self._hashes) if route not in visited]
            if (route := min(fresh, key=lambda route: shapes[_shape(route)], default=None)) is None:
                break
            visited.add(route)
            shapes[_shape(route)] += 1
            await self._tab.call(top.id, "go", route)
            await self._settle(STEP_PATIENCE_SECONDS)
            html += await self._snapshot(top)
        return html

    async def _snapshot(self, frame: TabFrame) -> str:
        if (snapshot := await self._tab.call(frame.id, "snapshot", self._room)) is None:
            return ""
        html: str = snapshot["html"]
        self._room -= len(html)
        self._shown.update(url.href for url in map(url_or_none, snapshot["shown"]) if url)
        if frame.id == self._tab.top_frame:
            self._traffic.complete &= snapshot["whole"]
            self._hashes |= dict.fromkeys(route for route in snapshot["hashes"] if _is_view(route, frame.url))
        return html

    def _unshown(self, frame: TabFrame) -> str:
        """What it drew on a canvas, loaded ahead or gave to a player. One without a suffix is a counter."""
        asked = [href for href, asker in self._traffic.noted.items() if asker == frame.id]
        urls = list(filter(None, (url_or_none(href) for href in asked if href not in self._shown)))
        images = [f'<img src="{escape(url.href)}">' for url in urls if is_image_url(url)]
        # The first playlist names the others.
        return "".join(
            images + [f'<video src="{escape(url.href)}"></video>' for url in urls if is_playlist(url)][:1]
        )


def _is_view(route: str, page: Url) -> bool:
    """Not `#/logout` or `#/cart/add`."""
    as_path = url_or_none(f"{page.origin}/{route.lstrip('#!/')}")
    return as_path is not None and page_link(as_path) is not None


def _shape(route: str) -> str:
    first, *rest = route.lstrip("#!/").split("/")
    return re.sub(r"\d+", "", first) + "/" * len(rest)
