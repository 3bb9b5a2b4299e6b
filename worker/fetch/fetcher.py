"""The one way to get an item's bytes, wherever they are."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import httpx

from store.names.urls import Url
from worker.fetch.memory import Hold
from worker.fetch.pacer import Pacer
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
    kept: set[Pacer] = field(default_factory=set)

    def keep(self, pacer: Pacer) -> None:
        """More requests will follow, so the host's allowance is not handed on until this attempt closes."""
        pacer.keepers += pacer not in self.kept
        self.kept.add(pacer)

    def close(self) -> None:
        while self.kept:
            self.kept.pop().keepers -= 1


class FetchedImage(NamedTuple):
    data: bytes | None
    """None when it has not changed since the last visit."""
    url: Url | None = None
    etag: str | None = None
    last_modified: str | None = None
    size: int | None = None
    """Set when the data is only the start of a large video: its size, or 0 if that is not known."""


class FetchedVideo(NamedTuple):
    """One that is too large to be read whole."""

    size: int
    read: Callable[[int, int], Awaitable[bytes]]
    """Given an offset and a count."""
    file: FetchedImage
    """Its address and validators."""


class FetchedDocument(NamedTuple):
    content: Content
    data: bytes
    url: Url
    headers: Mapping[str, str]
    charset: str | None
    sitemaps: Sequence[str]
    redirects: int


Fetched = FetchedImage | FetchedVideo | FetchedDocument


class Fetcher(Protocol):
    async def fetch(self, item: Item, attempt: Attempt) -> Fetched:
        """Keeps to the origin's pace and the job's limits. Raises Failure, Postponed or JobFailure."""
