"""Undoing a Content-Encoding in bounded steps, so that the reader can stop a bomb at its own limit."""

import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Protocol

import brotli

from store.codes import Reason
from worker.outcomes import Failure

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
STEP_BYTES = 256 * 1024
MAX_LAYERS = 10
HEAD_BYTES = 4096
SLACK_BYTES = 1024 * 1024
"""How far a layer's input may run ahead of its output. Padding without end would yield nothing to count."""
ZSTD_WINDOW_BITS = 23  # RFC 9659
MAX_ZSTD_FRAMES = 4096
BROTLI_TAIL_BYTES = 256

_LABELS = ("gzip", "x-gzip", "deflate", "br", "zstd")
_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_ERRORS = (zlib.error, brotli.error, zstd.ZstdError)


class Inflater:
    def __init__(self, content_encoding: str) -> None:
        labels = [label for label in map(str.strip, content_encoding.lower().split(",")) if label in _LABELS]
        if len(labels) > MAX_LAYERS:
            raise Failure(Reason.BAD_REPLY, f"the body is compressed more than {MAX_LAYERS} times over")
        self._layers = [_Layer(label) for label in reversed(labels)]

    def feed(self, chunk: bytes) -> Iterable[bytes]:
        """An empty chunk ends the body. As in a browser, a stream that stops early gives what it holds."""
        pieces: Iterable[bytes] = [chunk] if chunk else []
        for layer in self._layers:
            pieces = layer.inflate(pieces, last=not chunk)
        return pieces


class _Decoder(Protocol):
    def feed(self, data: bytes) -> Iterator[bytes]:
        """Empty data ends the stream. No piece is empty, or much longer than a step."""


class _Layer:
    def __init__(self, label: str) -> None:
        self._label = label
        self._head = b""
        self._decoder: _Decoder | None = None
        self._slack = SLACK_BYTES

    def inflate(self, pieces: Iterable[bytes], *, last: bool) -> Iterator[bytes]:
        try:
            for piece in pieces:
                if self._decoder is None and len(self._head) + len(piece) < HEAD_BYTES:
                    self._head += piece
                else:
                    yield from self._decode(piece)
            if last and self._head:
                yield from self._decode(b"")
            if last and self._decoder:
                yield from self._decoder.feed(b"")
        except _ERRORS:
            raise Failure(Reason.BAD_REPLY, "the compressed body is damaged") from None

    def _decode(self, piece: bytes) -> Iterator[bytes]:
        piece, self._head = self._head + piece, b""
        self._decoder = self._decoder or _decoder_for(self._label, piece[:HEAD_BYTES])
        self._slack -= len(piece)
        for output in self._decoder.feed(piece):
            self._slack += len(output) + len(output) // 8
            yield output
        if self._slack < 0:
            raise Failure(Reason.BAD_REPLY, "the compressed body is mostly padding")


def _decoder_for(label: str, head: bytes) -> _Decoder:
    """Servers mislabel, so the bytes decide. Brotli and raw deflate have no signature, and are tried."""
    if head.startswith(b"\x1f\x8b"):
        return _Deflate(_gzip_header_length(head))
    if _ZSTD_FRAME.match(head):
        return _Zstd()
    if label == "br" and _decodes(_Brotli(), head):
        return _Brotli()
    if head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0 and _decodes(_Deflate(2), head):
        return _Deflate(2)
    return _Deflate(0) if label == "deflate" and _decodes(_Deflate(0), head) else _Plain()


def _decodes(decoder: _Decoder, head: bytes) -> bool:
    with suppress(*_ERRORS):
        next(chain(decoder.feed(head), decoder.feed(b"")), None)
        return True
    return False


def _gzip_header_length(head: bytes) -> int:
    """RFC 1952: ten bytes, then extra fields, a name, a comment and a checksum, each if its flag is set."""
    flags, length = int.from_bytes(head[3:4]), 10
    if head[2:3] != b"\x08":
        raise zlib.error("not deflate")
    if flags & 4:
        length += 2 + int.from_bytes(head[10:12], "little")
    for flag in (8, 16):
        if flags & flag:
            length = head.find(b"\0", length) + 1
    return length + (flags & 2)


class _Plain:
    def feed(self, data: bytes) -> Iterator[bytes]:
        return filter(None, [data])


class _Deflate:
    """The wrapper is passed over, as Chromium shows a body whose checksum is wrong or missing."""

    def __init__(self, header_bytes: int) -> None:
        self._skip = header_bytes
        self._stream = zlib.decompressobj(wbits=-zlib.MAX_WBITS)

    def feed(self, data: bytes) -> Iterator[bytes]:
        data, self._skip = data[self._skip :], max(self._skip - len(data), 0)
        while not self._stream.eof and (piece := self._stream.decompress(data, STEP_BYTES)):
            yield piece
            data = self._stream.unconsumed_tail


class _Brotli:
    """The library refuses a stray newline after the stream's end, so the last bytes go in one by one."""

    def __init__(self) -> None:
        self._stream = brotli.Decompressor()
        self._tail = b""

    def feed(self, data: bytes) -> Iterator[bytes]:
        held = self._tail + data
        self._tail = held[-BROTLI_TAIL_BYTES:]
        for part in [held[:-BROTLI_TAIL_BYTES]] if data else [bytes([byte]) for byte in held]:
            while not self._stream.is_finished() and (
                piece := self._stream.process(part, output_buffer_limit=STEP_BYTES)
            ):
                yield piece
                part = b""


class _Zstd:
    def __init__(self) -> None:
        self._frames = 0
        self._frame = self._new_frame()

    def _new_frame(self) -> zstd.ZstdDecompressor:
        self._frames += 1
        if self._frames > MAX_ZSTD_FRAMES:  # tiny ones would hold up the event loop
            raise zstd.ZstdError("too many frames")
        return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: ZSTD_WINDOW_BITS})

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data or not self._frame.needs_input:
            if piece := self._frame.decompress(data, STEP_BYTES):
                yield piece
            data = b""
            if self._frame.eof:
                data, self._frame = self._frame.unused_data, self._new_frame()
