"""Listing a watched bucket. S3 cannot list what is new, so the more keys it has, the rarer are the rounds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from scheduler.inputs.reader import bucket_context
from scheduler.watch.objects.listers import Found
from store.codes import Kind
from store.errors import UserError
from store.names.extents import Extent
from store.names.s3_urls import ObjectName, parse_s3
from store.queue.items import NewItem

PAGE_KEYS = 1000
REST_SECONDS_A_PAGE = 10.0
MAX_REST_SECONDS = 86400.0
LOOKING_THREADS = 8
MAX_FAILURES = 10
"""In a row, on one page. The server may have forgotten the token, so the listing then starts again."""

Page = tuple[Sequence[tuple[str, str, int]], str | None]
"""Each object's key, ETag and size, and the token of the next page."""


class ListingRefused(UserError):
    """Asking again will not help."""


class BucketLister:
    has_quick_rounds = False

    def __init__(self, extent: Extent, list_page: Callable[[ObjectName, str | None, int], Page]) -> None:
        """`list_page` takes a prefix, a token and the most keys. It raises UserError."""
        self.extent = extent
        self.problem: str | None = None
        self._list_page = list_page
        self._root = parse_s3(extent.root)
        self._context = bucket_context(extent)
        self.begin(full=True)

    def begin(self, *, full: bool) -> None:
        self._token: str | None = None
        self._pages = self._failures = 0

    def next_page(self) -> list[Found] | None:
        if self._pages and self._token is None:
            return None
        if self._failures == MAX_FAILURES:
            self.begin(full=True)
        self._failures += 1
        objects, self._token = self._list_page(self._root, self._token, PAGE_KEYS)
        self._pages, self._failures = self._pages + 1, 0
        found = (Found(self._root._replace(key=key).url, etag, size) for key, etag, size in objects)
        return [one for one in found if self.extent.covers(one.url)]

    def folders_listed(self) -> Collection[int]:
        return ()

    def rest_seconds(self, spent_seconds: float, *, full: bool) -> float:
        return min(self._pages * REST_SECONDS_A_PAGE, MAX_REST_SECONDS)

    def look_up(self, urls: Collection[str]) -> Mapping[str, Found | None]:
        with ThreadPoolExecutor(LOOKING_THREADS, "look-up") as threads:
            return {
                url: found for answer in threads.map(self._look_up, urls) for url, found in answer.items()
            }

    def mount(self, url: str) -> int:
        return 0

    def looks_unmounted(self) -> bool:
        return False

    def item(self, found: Found) -> NewItem:
        context = replace(self._context, etag=found.version, size=found.size).to_json()
        return NewItem(Kind.OBJECT, found.url, self._root.origin, self._root.origin, context)

    def _look_up(self, url: str) -> dict[str, Found | None]:
        """By a listing, because HEAD gives the same reply for a missing key and a missing bucket."""
        name = parse_s3(url)
        try:
            objects, token = self._list_page(name, None, 1)
            if token and all(key != name.key for key, _, _ in objects):  # not every server sorts
                objects, _ = self._list_page(name, token, PAGE_KEYS)
        except ListingRefused:
            self._list_page(self._root, None, 1)  # if this works, only the key is at fault
            return {}
        return {url: next((Found(url, etag, size) for key, etag, size in objects if key == name.key), None)}
