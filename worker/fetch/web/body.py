"""Reading a reply's body within its limit, counted after inflating."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

import httpx

from classifiers.results import Refusal
from classifiers.sniff import VIDEO, file_kind, looks_like_image, looks_like_svg
from store.codes import Reason
from store.queue.job_options import Limits
from worker.discovery.documents import HEAD_BYTES, sniff_document
from worker.fetch.fetcher import Attempt, Content
from worker.fetch.inflater import Inflater
from worker.fetch.web.failures import NETWORK_ERRORS
from worker.fetch.web.http1 import CutShort
from worker.outcomes import Failure, too_large

PEEK_BYTES = 64 * 1024
PEEK_SECONDS = 1


async def read_body(
    response: httpx.Response, wanted: tuple[Content, ...], limits: Limits, attempt: Attempt, *, last: bool
) -> tuple[Content, bytes]:
    """The first bytes say what it is, and so which limit holds and whether to read on at all.

    A browser shows a page that breaks off. It is taken if it looks whole, or if this attempt is the `last`.
    """
    caps: dict[Content, int] = {content: getattr(limits, f"max_{content}_bytes") for content in wanted}
    length = response.headers.get("content-length", "")
    announced = int(length) if length.isdecimal() else 0
    if announced > max(caps.values()) and not response.headers.get("content-type", "").startswith("video/"):
        raise too_large(wanted[0], limits)
    buffer = io.BytesIO()
    content: Content | None = None
    try:
        async with aclosing(_inflated(response)) as chunks:  # type: ignore[type-var]
            async for chunk in chunks:
                if not attempt.hold.try_take(len(chunk)):
                    await _wait_for_memory(attempt, len(chunk))
                buffer.write(chunk)
                if content is None and buffer.tell() >= HEAD_BYTES:
                    content = _content_of(buffer.getvalue(), response, wanted)
                if content is not None and max(buffer.tell(), announced) > caps[content]:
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
    if len(data) > caps[content]:
        raise too_large(content, limits)
    return content, data


async def read_start(response: httpx.Response, count: int) -> bytes:
    buffer = bytearray()
    async with aclosing(_inflated(response)) as chunks:  # type: ignore[type-var]
        async for chunk in chunks:
            buffer += chunk
            if len(buffer) >= count:
                break
    return bytes(buffer[:count])


async def peek(response: httpx.Response) -> bytes:
    """The body of a redirect or an error, if it comes quickly. Reading it keeps the connection usable."""
    with suppress(Failure, *NETWORK_ERRORS):
        async with asyncio.timeout(PEEK_SECONDS):
            return await read_start(response, PEEK_BYTES)
    return b""


async def _wait_for_memory(attempt: Attempt, count: int) -> None:
    """The wait is ours, so it does not count against the host's time."""
    clock, deadline = asyncio.get_running_loop().time, attempt.deadline
    left = (deadline.when() or 0) - clock()
    if not deadline.expired():
        deadline.reschedule(None)
    await attempt.hold.take(count)
    deadline.reschedule(clock() + left)


def _content_of(head: bytes, response: httpx.Response, wanted: tuple[Content, ...]) -> Content:
    content_type = response.headers.get("content-type", "")
    if file_kind(head) == VIDEO:
        raise Failure(Refusal.VIDEO, "videos are not classified")
    found = "image" if looks_like_image(head) or looks_like_svg(head) else sniff_document(head, content_type)
    if found in wanted:
        return found
    if "image" not in wanted:
        raise Failure(Reason.NOT_A_PAGE, f"not a page or a sitemap ({content_type or 'no type given'})")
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
