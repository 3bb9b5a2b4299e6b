"""The one way to get an item's bytes, wherever they are."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import httpx

from store.names.urls import Url
from worker.fetch.memory import Hold
from worker.work import Item

Content = Literal["image", "page", "sitemap"]


@dataclass
class Attempt:
    """What the requests of one try at an item share."""

    seconds_left: float
    pause_seconds: float
    """How long to leave a host alone that says to slow down and not for how long."""
    hold: Hold
    cookies: httpx.Cookies | None = None
    asked: bool = False
    answered: bool = False
    deadline: asyncio.Timeout = field(init=False)


class FetchedImage(NamedTuple):
    data: bytes | None
    """None when it has not changed since the last visit."""
    url: Url | None = None
    etag: str | None = None
    last_modified: str | None = None


class FetchedDocument(NamedTuple):
    content: Content
    data: bytes
    url: Url
    headers: Mapping[str, str]
    charset: str | None
    sitemaps: Sequence[str]
    redirects: int


Fetched = FetchedImage | FetchedDocument


class Fetcher(Protocol):
    async def fetch(self, item: Item, attempt: Attempt) -> Fetched:
        """Keeps to the origin's pace and the job's limits. Raises Failure, Postponed or JobFailure."""
