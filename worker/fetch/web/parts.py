"""The further requests of one video: ranges of its file, or the parts that its playlist names."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from http import HTTPStatus

import httpx

from classifiers.media.files import SMALL_VIDEO_BYTES
from classifiers.sniff import HEAD_BYTES
from store.codes import Reason
from store.names.urls import Url
from worker.fetch.fetcher import Attempt, FetchedImage, FetchedVideo
from worker.fetch.web.body import is_unencoded, peek, read_start, sent_range
from worker.fetch.web.client import Request
from worker.fetch.web.failures import failure_of_status
from worker.fetch.web.fetch import WebFetcher, item_headers
from worker.outcomes import Failure
from worker.results import Postponed
from worker.work import Item


@dataclass(frozen=True)
class Parts:
    """Each request is guarded, allowed by robots.txt and paced, like the item's first."""

    web: WebFetcher
    item: Item
    attempt: Attempt

    async def large_video(self, found: FetchedImage, whole_bytes: int) -> FetchedImage | FetchedVideo:
        """From a server that ignores ranges, the whole if it is within `whole_bytes`, or else its start."""
        assert found.url and found.size is not None
        url, size = found.url, found.size
        with _in_place(url):
            async with self.open(url, _range(0, HEAD_BYTES)) as (url, response):
                # A reply that is chunked or compressed on the way gives no length, but a range of it does.
                if (sent := sent_range(response)) and sent.size and is_unencoded(response):
                    size = sent.size
                if not size:
                    return found
                if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                    count = size if size <= whole_bytes else SMALL_VIDEO_BYTES
                    data = await read_start(response, count, self.attempt)
                    return found._replace(data=data, size=None if count == size else size)
                await peek(response)
        self.attempt.hold.release()

        async def read(offset: int, count: int) -> bytes:
            with _in_place(url):
                return (await self.read(url, offset, count, size))[1]

        return FetchedVideo(size, read, found._replace(data=None))

    async def read(self, url: Url, offset: int, count: int, size: int | None = None) -> tuple[Url, bytes]:
        """Where the bytes were, and up to `count` of them. `size` is what the whole is known to have."""
        async with self.open(url, _range(offset, count) if offset or size else {}) as (url, response):
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                if offset and (size or offset > SMALL_VIDEO_BYTES):
                    # A cache that does not hold the file yet may do so once.
                    raise Failure(
                        Reason.BAD_REPLY, "the server sent the whole file for a range of it", retry=True
                    )
                return url, (await read_start(response, offset + count))[offset:]
            sent = sent_range(response)
            if not sent or sent.offset != offset or (size and sent.size not in (size, None)):
                raise Failure(Reason.BAD_REPLY, "the server sent another range than was asked", retry=True)
            # One more than there should be, so that the reply is read to its end and its connection kept.
            return url, (await read_start(response, count + 1))[:count]

    @asynccontextmanager
    async def open(self, url: Url, headers: Mapping[str, str]) -> AsyncIterator[tuple[Url, httpx.Response]]:
        """Follows redirects. Raises Postponed, with the address, where the batch may not ask that host."""
        web, attempt, redirects = self.web, self.attempt, 0
        while True:
            try:
                pacer, _ = await web.permit(self.item, url)
                if pacer.paused:
                    raise Postponed
                request = Request(url, {**item_headers(self.item, url), "Accept": "*/*", **headers})
                async with web.client.open(
                    request, pacer, attempt, follow_up=pacer in attempt.kept
                ) as response:
                    attempt.keep(pacer)
                    if response.is_success:
                        yield url, response
                        return
                    await peek(response)
            except Postponed:
                raise Postponed(url) from None
            if (target := web.client.redirect_target(response, url)) is None:
                raise failure_of_status(response.status_code)
            url, redirects = target, redirects + 1
            web.check_redirect(self.item, url, redirects)


@contextmanager
def _in_place(url: Url) -> Iterator[None]:
    """The ranges of one file cannot follow it to another lane."""
    try:
        yield
    except Postponed as postponed:
        if postponed.to and postponed.to.origin != url.origin:
            raise Failure(Reason.BAD_REDIRECT, f"a range of it is at {postponed.to.host}") from None
        raise Postponed from None


def _range(offset: int, count: int) -> dict[str, str]:
    return {"Range": f"bytes={offset}-{offset + count - 1}", "Accept-Encoding": "identity"}
