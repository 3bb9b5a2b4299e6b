"""HTTP/1 messages. Replies are read by Chromium's rules, because a site that only we refuse gets past us.

The strict parsers of aiohttp and httpx guard a shared proxy against smuggled replies. Here a connection is
used again only if its reply ended exactly where it said it would.
"""

import re
from collections.abc import AsyncIterator
from typing import NamedTuple, Protocol

import httpx

MAX_HEAD_BYTES = 256 * 1024
MAX_CHUNK_LINE_BYTES = 16 * 1024
MAX_INTERIM_REPLIES = 32
MAX_TRAILERS = 1000
MAX_BYTES_BEFORE_STATUS = 4

_TOKEN = rb"[!#$%&'*+.^_`|~0-9A-Za-z-]++"
_HEAD_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(
    rb"(?s:.{0,%d}?)http(?:/(\d)[^.\s]*+\.(\d))?[^ \r\n]*+ *+(\d{0,9})" % MAX_BYTES_BEFORE_STATUS, re.I
)
_FOLD = re.compile(rb"(?<![\r\n])[\r\n]++[ \t]++")
_FIELD = re.compile(rb"[\r\n](%s)[ \t]*+:([^\r\n]*+)" % _TOKEN)
_CHUNK_SIZE = re.compile(rb"[ \t]*+([0-9a-fA-F]++)[ \t]*+(?:;.*+)?", re.S)
_SENDABLE = re.compile(rb"%s [^\0-\x20]++ HTTP/1\.1(?:\r\n%s: [^\0\r\n]*+)*+" % (_TOKEN, _TOKEN))
_FRAMING = (b"content-length", b"transfer-encoding", b"connection")
_SINGLE = frozenset(b"content-type content-range etag last-modified refresh retry-after".split())
_NO_BODY = (101, 204, 205, 304)


class CutShort(httpx.RemoteProtocolError):
    def __init__(self) -> None:
        super().__init__("the connection broke before the reply was complete")


class Incoming(Protocol):
    buffer: bytearray

    async def more(self) -> bool:
        """Wait until the buffer has grown. False when the connection has ended."""


class Head(NamedTuple):
    status: int
    fields: list[tuple[bytes, bytes]]
    """Names are in lower case. Content-Length is there only if it holds, and then once."""
    chunked: bool = False
    length: int | None = None
    keep_alive: bool = False


def request_head(request: httpx.Request, target: bytes) -> bytes:
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), target), *map(b": ".join, request.headers.raw)]
    head = b"\r\n".join(lines)
    if head.count(b"\n") >= len(lines) or not _SENDABLE.fullmatch(head):
        raise httpx.LocalProtocolError("the request has a character that HTTP does not allow")
    return head + b"\r\n\r\n"


def parse_head(text: bytes, method: str) -> Head:
    """A status that cannot be read is 200, and a line that is no field is passed over."""
    if not (start := _STATUS.match(text)):
        raise httpx.RemoteProtocolError(f"it begins with {text[:20]!r}")
    major, minor, digits = start.groups(b"")
    status, modern = int(digits or 200), (major, minor) >= (b"1", b"1")
    found, framing = [], dict[bytes, set[bytes]]()
    for name, value in _FIELD.findall(_FOLD.sub(b" ", text[start.end() :]).replace(b"\0", b" ")):
        name = name.lower()
        if name in _FRAMING:
            framing.setdefault(name, set()).update(map(bytes.strip, value.lower().split(b",")))
        else:
            found.append((name, value.strip(b" \t")))
    fields = _without_repeats(found)
    lengths, codings, options = (framing.get(name, set()) - {b""} for name in _FRAMING)
    keep_alive = b"close" not in options and (modern or b"keep-alive" in options) and status != 101
    if status in _NO_BODY or method == "HEAD":
        # Some servers send the body all the same, and it would pass for the next reply.
        announced = status != 304 and method != "HEAD" and bool(lengths - {b"0"})
        return Head(status, fields, length=0, keep_alive=keep_alive and not announced and not codings)
    if modern and b"chunked" in codings:
        return Head(status, fields, chunked=True, keep_alive=keep_alive)
    if len(lengths) > 1:
        raise httpx.RemoteProtocolError("it gives several lengths that differ")
    if (length := lengths.pop() if lengths else b"").isdigit() and len(length.lstrip(b"0")) <= 18:
        known = int(length[-18:])
        return Head(
            status, [*fields, (b"content-length", b"%d" % known)], length=known, keep_alive=keep_alive
        )
    return Head(status, fields)


def _without_repeats(fields: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """An application and its web server may both set a field, and httpx would join the two with a comma."""
    kept: dict[bytes | int, tuple[bytes, bytes]] = {}
    for number, (name, value) in enumerate(fields):
        if name not in _SINGLE:
            kept[number] = name, value
        elif name not in kept or (name == b"content-type" and b"charset" not in kept[name][1].lower()):
            kept[name] = name, value
    return list(kept.values())


async def read_head(incoming: Incoming, method: str, *, may_be_bare: bool) -> Head:
    """`may_be_bare`: a reply with no head at all is taken for HTTP/0.9."""
    for number in range(MAX_INTERIM_REPLIES + 1):
        head = await _next_head(incoming, method, may_be_bare=may_be_bare and not number)
        if not 100 <= head.status < 200 or head.status == 101:
            return head
    raise httpx.RemoteProtocolError(f"it sends more than {MAX_INTERIM_REPLIES} interim replies")


async def _next_head(incoming: Incoming, method: str, *, may_be_bare: bool) -> Head:
    # The bytes before the status may be empty lines, which end nothing.
    buffer, searched = incoming.buffer, MAX_BYTES_BEFORE_STATUS
    while True:
        if len(buffer) >= MAX_BYTES_BEFORE_STATUS + len("http") and not _STATUS.match(buffer, 0, 8):
            return Head(200, []) if may_be_bare else parse_head(bytes(buffer), method)
        if end := _HEAD_END.search(buffer, searched, MAX_HEAD_BYTES):
            return parse_head(_take(buffer, end.end()), method)
        if len(buffer) >= MAX_HEAD_BYTES:
            raise httpx.RemoteProtocolError(f"its headers are longer than {MAX_HEAD_BYTES} bytes")
        searched = max(len(buffer) - 2, searched)
        if not await incoming.more():
            # Routers and small scripts end a redirect without the empty line.
            if buffer.endswith(b"\n") and 300 < (head := parse_head(bytes(buffer), method)).status < 304:
                return Head(head.status, head.fields, length=0)
            raise CutShort


async def read_content(incoming: Incoming, head: Head) -> AsyncIterator[bytes]:
    """What follows the body is left in the buffer."""
    buffer = incoming.buffer
    if head.length is None and not head.chunked:
        while buffer or await incoming.more():
            yield _take(buffer, len(buffer))
        return
    left = await _chunk_size(incoming) if head.chunked else head.length
    while left:
        if not buffer and not await incoming.more():
            raise CutShort
        piece = _take(buffer, left)
        left -= len(piece)
        yield piece
        if head.chunked and not left:
            if await _line(incoming):
                raise httpx.RemoteProtocolError("a chunk is longer than it says")
            left = await _chunk_size(incoming)


async def _chunk_size(incoming: Incoming) -> int:
    if not (found := _CHUNK_SIZE.fullmatch(await _line(incoming))):
        raise httpx.RemoteProtocolError("a chunk has no size")
    if size := int(found[1], 16):
        return size
    for _ in range(MAX_TRAILERS + 1):
        if not await _line(incoming):
            return 0
    raise httpx.RemoteProtocolError(f"it sends more than {MAX_TRAILERS} trailers")


async def _line(incoming: Incoming) -> bytes:
    while (end := incoming.buffer.find(b"\n")) < 0:
        if len(incoming.buffer) > MAX_CHUNK_LINE_BYTES:
            raise httpx.RemoteProtocolError("a line between chunks is too long")
        if not await incoming.more():
            raise CutShort
    return _take(incoming.buffer, end + 1).rstrip(b"\r\n")


def _take(buffer: bytearray, count: int) -> bytes:
    taken = bytes(buffer) if count >= len(buffer) else bytes(buffer[:count])
    del buffer[: len(taken)]
    return taken
