"""What a watch needs from a bucket or a folder."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from store.names.extents import Extent
from store.queue.items import NewItem


class Found(NamedTuple):
    url: str
    version: str | None
    """Its ETag, or a file's size and times. None while a file is still being written."""
    size: int = 0
    folder: int = 0
    """The key of a file's folder."""


class Lister(Protocol):
    """It lists in rounds, a page at a time. A full round shows all; a quick one, some folders."""

    extent: Extent
    has_quick_rounds: bool
    problem: str | None
    """What the last round could not read."""

    def begin(self, *, full: bool) -> None: ...

    def next_page(self) -> list[Found] | None:
        """None when the round is over. After an error it goes on where it was."""

    def folders_listed(self) -> Collection[int]:
        """In the round that is over."""

    def rest_seconds(self, spent_seconds: float, *, full: bool) -> float:
        """Until the next round of the kind that is over."""

    def look_up(self, urls: Collection[str]) -> Mapping[str, Found | None]:
        """None for one that is gone. One is left out if that cannot be told."""

    def mount(self, url: str) -> int:
        """The key of the mount point that it lies under now, whether or not it exists."""

    def looks_unmounted(self) -> bool: ...

    def item(self, found: Found) -> NewItem: ...
