"""A real Chromium, whose requests a dictionary answers."""

import asyncio
from contextlib import ExitStack, closing
from itertools import count

import httpx
import pytest
import uvloop

from store.codes import Reason
from store.names.urls import parse_url
from worker.discovery.page import read_page
from worker.fetch.browser.assignment import Assignment
from worker.fetch.browser.tabs import Browser
from worker.fetch.web.subrequests import Reply
from worker.outcomes import Failure

SITE = "http://site.test"
_TYPES = {"js": "text/javascript", "css": "text/css", "json": "application/json"}


class Rendering:
    def __init__(self, files, cookies=None):
        """A file is text, a Reply, a function from the request to either, or `...` for no answer."""
        self.files = {parse_url(path, SITE).href: file for path, file in files.items()}
        self.cookies = httpx.Cookies() if cookies is None else cookies
        self.requests = []

    async def send(self, request):
        self.requests.append(request)
        file = self.files.get(request.url.href.partition("?")[0])
        if file is None:
            raise Failure(Reason.ADDRESS_REFUSED, "not one of the test's files")
        if file is ...:
            await asyncio.Event().wait()
        file = file(request) if callable(file) else file
        if isinstance(file, Reply):
            return file
        kind = _TYPES.get(request.url.path.rpartition(".")[2], "text/html; charset=utf-8")
        return Reply(200, [("Content-Type", kind)], file.encode())

    @property
    def asked(self):
        return [f"{request.method} {request.url.href.removeprefix(SITE)}" for request in self.requests]

    @property
    def page(self):
        return read_page(self.result.page.html.encode(), self.result.page.url.href, "utf-8", {})

    @property
    def images(self):
        return {found.url.removeprefix(SITE) for found in self.page.images if found.url}


class Renderer:
    def __init__(self, home, choice="auto"):
        self._loop = uvloop.new_event_loop()
        self.run = self._loop.run_until_complete
        self.browser = Browser(choice, home)
        self._sites = count()

    def __call__(self, html, files=(), *, site=None, cookies=None):
        rendering = Rendering(dict(files), cookies)
        page = Reply(200, [("Content-Type", "text/html; charset=utf-8")], f"<!doctype html>{html}".encode())
        assignment = Assignment(
            parse_url(SITE),
            page,
            lambda url: url.host == "site.test",
            rendering.send,
            rendering.cookies,
            "pixsieve/0 (test)",
            1 << 20,
        )

        async def render(site):
            async with self.browser.turn(site):
                return await self.browser.render(site, assignment)

        rendering.result = self.run(render(site or next(self._sites)))
        return rendering

    def pause(self):
        self.run(asyncio.sleep(0.1))

    def close(self):
        self.run(self.browser.close())
        self.pause()
        self._loop.close()


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    renderer = Renderer(tmp_path_factory.mktemp("browser"))
    if problem := renderer.browser.problem():
        pytest.skip(problem)
    yield renderer
    renderer.close()


@pytest.fixture
def new_renderer(render, tmp_path):
    with ExitStack() as stack:
        yield lambda choice="auto": stack.enter_context(closing(Renderer(tmp_path, choice)))
