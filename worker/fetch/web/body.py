"""Reading a reply's body within its limit, counted after inflating."""

import asyncio
import io
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import NamedTuple

import httpx

from classifiers.media.files import SMALL_VIDEO_BYTES
from classifiers.sniff import ARCHIVE, VIDEO, file_kind, looks_like_image, looks_like_svg
from store.codes import Reason
from store.names.suffixes import has_image_path
from store.queue.job_options import Limits
from worker.discovery.documents import HEAD_BYTES, sniff_document
from worker.fetch.fetcher import Attempt, Content
from worker.fetch.inflater import Inflater
from worker.fetch.web.failures import NETWORK_ERRORS
from worker.fetch.web.http1 import CutShort
from worker.outcomes import Failure, archive, too_large

PEEK_BYTES = 64 * 1024
PEEK_SECONDS = 1
_CONTENT_RANGE = re.compile(r"bytes[ =](\d{1,18})-\d+/(?:(\d{1,18})|\*)", re.I)


class SentRange(NamedTuple):
    offset: int
    size: int | None
    """Of the whole file."""


class Body(NamedTuple):
    content: Content
    data: bytes
    size: int | None = None
    """Set for a large video, of which `data` is only the start; 0 if the server does not say."""


async def read_body(
    response: httpx.Response, wanted: tuple[Content, ...], limits: Limits, attempt: Attempt, *, last: bool
) -> Body:
    """The first bytes say what it is, and so which limit holds and whether to read on at all.

    A browser shows a page that breaks off. It is taken if it looks whole, or if this attempt is the `last`.
    """
    caps: dict[Content, int] = {content: getattr(limits, f"max_{content}_bytes") for content in wanted}
    length = response.headers.get("content-length", "")
    announced = int(length) if length.isdecimal() else 0
    if announced > max(caps.values()) and not _may_be_video(response, wanted):
        raise too_large(wanted[0], limits)
    buffer = io.BytesIO()
    content: Content | None = None
    video = False
    try:
        async with aclosing(_inflated(response)) as chunks:  # type: ignore[type-var]
            async for chunk in chunks:
                await _make_room(attempt, len(chunk))
                buffer.write(chunk)
                if content is None and buffer.tell() >= HEAD_BYTES:
                    content = _content_of(buffer.getvalue(), response, wanted)
                    video = file_kind(buffer.getvalue()) == VIDEO
                if video:
                    if (
                        max(buffer.tell(), size := announced if is_unencoded(response) else 0)
                        > SMALL_VIDEO_BYTES
                    ):
                        return Body("image", buffer.getvalue(), size)
                elif content is not None and max(buffer.tell(), announced) > caps[content]:
                    raise too_large(content, limits)
    except CutShort:
        data = buffer.getvalue()
        is_page = (
            "page" in wanted and sniff_document(data, response.headers.get("content-type", "")) == "page"
        )
        if not is_page or not (last or b"</html>" in data[-HEAD_BYTES:].lower()):
            raise
    data = buffer.getvalue()
    content = content or _content_of(data, response, wanted)
    if len(data) > caps[content] and not video:
        raise too_large(content, limits)
    # Servers made for players send a video piece by piece, however much is asked for.
    sent = sent_range(response) if video and is_unencoded(response) else None
    return Body(content, data, sent.size if sent and sent.size and sent.size > len(data) else None)


async def read_start(response: httpx.Response, count: int, attempt: Attempt | None = None) -> bytes:
    """With an `attempt`, the bytes count towards its memory."""
    buffer = io.BytesIO()
    async with aclosing(_inflated(response)) as chunks:  # type: ignore[type-var]
        async for chunk in chunks:
            if attempt:
                await _make_room(attempt, len(chunk))
            buffer.write(chunk[: count - buffer.tell()])
            if buffer.tell() >= count:
                break
    return buffer.getvalue()


async def peek(response: httpx.Response) -> bytes:
    """The body of a redirect or an error, if it comes quickly. Reading it keeps the connection usable."""
    with suppress(Failure, *NETWORK_ERRORS):
        async with asyncio.timeout(PEEK_SECONDS):
            return await read_start(response, PEEK_BYTES)
    return b""


def sent_range(response: httpx.Response) -> SentRange | None:
    found = _CONTENT_RANGE.match(response.headers.get("content-range", ""))
    if not found or response.status_code != httpx.codes.PARTIAL_CONTENT:
        return None
    offset, size = found.groups()
    return SentRange(int(offset), int(size) if size else None)


def is_unencoded(response: httpx.Response) -> bool:
    return bool(response.headers.get("content-encoding", "identity") == "identity")


async def _make_room(attempt: Attempt, count: int) -> None:
    """The wait is ours, so it does not count against the host's time."""
    if attempt.hold.try_take(count):
        return
    clock, deadline = asyncio.get_running_loop().time, attempt.deadline
    left = (deadline.when() or 0) - clock()
    if not deadline.expired():
        deadline.reschedule(None)
    await attempt.hold.take(count)
    deadline.reschedule(clock() + left)


def _may_be_video(response: httpx.Response, wanted: tuple[Content, ...]) -> bool:
    """Or an archive: either is told by its first bytes, whatever its size."""
    claimed = response.headers.get("content-type", "")
    is_picture = claimed.startswith("image/") or has_image_path(response.request.url.path)
    return claimed.startswith("video/") or ("image" in wanted and not is_picture)


def _content_of(head: bytes, response: httpx.Response, wanted: tuple[Content, ...]) -> Content:
    content_type = response.headers.get("content-type", "")
    found = "image" if looks_like_image(head) or looks_like_svg(head) else sniff_document(head, content_type)
    if found in wanted:
        return found
    if "image" not in wanted:
        raise Failure(Reason.NOT_A_PAGE, f"not a page or a sitemap ({content_type or 'no type given'})")
    if file_kind(head) == ARCHIVE:
        raise archive()
    what = "an HTML page" if found == "page" else "content of another kind" if head else "an empty body"
    raise Failure(Reason.NOT_AN_IMAGE, f"the server sent {what}")


async def _inflated(response: httpx.Response) -> AsyncIterator[bytes]:
    inflater = Inflater(response.headers.get("content-encoding", ""))
    inflated, broke = 0, None
    try:
        async for chunk in response.aiter_raw():
            for piece in inflater.feed(chunk):
                inflated += len(piece)
                yield piece
    except CutShort as error:
        broke = error
    for piece in inflater.feed(b""):
        inflated += len(piece)
        yield piece
    # Some servers compress a body and keep the length that it had before.
    if broke and response.headers.get("content-length") != str(inflated):
        raise broke
