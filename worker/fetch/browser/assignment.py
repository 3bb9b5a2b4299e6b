"""What the browser is given to render, and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

import httpx

from store.names.urls import Url
from worker.fetch.browser.buttons import Button
from worker.fetch.web.client import Request
from worker.fetch.web.subrequests import Reply

Send = Callable[[Request], Awaitable[Reply]]
"""One request, with no redirect followed. It raises Failure or Postponed."""


@dataclass(frozen=True)
class Assignment:
    """A page to render."""

    url: Url
    reply: Reply
    """The page itself, which has been fetched."""
    on_site: Callable[[Url], bool]
    send: Send
    cookies: httpx.Cookies
    """The rendering adds the site's cookies to these."""
    user_agent: str
    max_characters: int


class Markup(NamedTuple):
    """A frame's DOM as HTML."""

    url: Url
    html: str
    inline: bool


class Rendered(NamedTuple):
    page: Markup
    frames: list[Markup]
    redirect: Url | None
    pressed: frozenset[Button]
    complete: bool
