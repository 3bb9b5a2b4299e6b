"""The ways in which work on an item can end."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from classifiers.results import Scored
from store.names.urls import Url
from store.queue.items import Context
from store.queue.lanes import OriginNews
from worker.discovery.page import Page
from worker.discovery.sitemap import Sitemap
from worker.fetch.browser.buttons import Button
from worker.outcomes import Failure


class Postponed(Exception):
    """The batch may not make the item's next request. It is queued again, at no cost in attempts."""

    def __init__(self, to: Url | None = None, context: Context | None = None) -> None:
        self.to = to
        self.context = context


class JobFailure(Exception):
    """No item of the job can work, so it stops with this message."""


class ImageResult(NamedTuple):
    sha256: bytes
    scored: Scored | None
    """None when the store has the scores already."""
    final_url: Url | None = None
    etag: str | None = None
    last_modified: str | None = None


class Frame(NamedTuple):
    url: Url
    page: Page
    inline: bool
    """It has no address of its own, so `url` is its parent's. Ads often come so."""


class Rendering(NamedTuple):
    frames: Sequence[Frame]
    """The visible ones. The document's content holds nothing of theirs."""
    pressed: frozenset[Button]
    complete: bool
    """False if a limit cut it short, or a script, frame or API call of the site's own was refused."""


@dataclass(frozen=True)
class Document:
    url: Url
    content: Page | Sitemap
    fingerprint: int
    """The same for one page shown under different host names."""
    sitemaps: Sequence[str] = ()
    """Those that the site's robots.txt names."""
    inline: Sequence[ImageResult] = ()
    cookies: str | None = None
    styles: str | None = None
    """JSON: the style sheets that were fetched for it, by their URLs."""
    rendering: Rendering | None = None
    """None for a page that was read without a browser."""


class StoredObject(NamedTuple):
    key: str
    etag: str
    size: int


class Listing(NamedTuple):
    objects: Sequence[StoredObject]
    token: str | None


Result = ImageResult | Document | Listing | Failure | Postponed | JobFailure


@dataclass(frozen=True)
class Report:
    """What a batch records in one transaction."""

    results: dict[int, Result]
    news: dict[str, OriginNews] = field(default_factory=dict)
    pauses: dict[str, float] = field(default_factory=dict)
    """By host: the seconds that must pass before anybody's next request."""
    released: dict[str, int] = field(default_factory=dict)
    """By host: the batch will start no more requests, and still has this many running."""
    load: int | None = None
    """The remaining items that wait for this process rather than for a host; None when none remain."""
