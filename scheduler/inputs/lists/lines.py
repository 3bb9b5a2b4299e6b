"""A byte stream, perhaps gzipped and not seekable, as numbered lines of bounded length."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from scheduler.inputs.lists.entries import MAX_LINE_CHARACTERS, TOO_LONG, Line, ListError

_GZIP = b"\x1f\x8b"
_HEAD_BYTES = 8
_REFUSED = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "this is a workbook or a ZIP archive; save the list as CSV",
    (b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9"): "only gzip is unpacked here; unpack the file first",
    (b"PAR1",): "this is a Parquet file; save the list as CSV",
}


class _Peeked(io.RawIOBase):
    """A stream whose first bytes can be looked at. Closing it leaves the caller's stream open."""

    def __init__(self, stream: BinaryIO | gzip.GzipFile) -> None:
        self._stream = stream
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (more := stream.read(_HEAD_BYTES - len(self.head))):
            self.head += more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head[: len(buffer)] or self._stream.read(len(buffer))
        self.head = self.head[len(data) :]
        buffer[: len(data)] = data
        return len(data)


def read_lines(stream: BinaryIO) -> Iterator[Line]:
    """Lines end in "\\n", whatever the file used. Undecodable bytes become U+FFFD."""
    number = 0
    try:
        read_line = partial(_open_text(stream).readline, MAX_LINE_CHARACTERS + 1)
        for number, line in enumerate(iter(read_line, ""), 1):
            if len(line) > MAX_LINE_CHARACTERS and line[-1] != "\n":
                yield Line(number, TOO_LONG)
                while line and line[-1] != "\n":
                    line = read_line()
            else:
                yield Line(number, line)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ListError(f"the gzip data is damaged or cut short after line {number}") from error


def _open_text(stream: BinaryIO) -> io.TextIOWrapper:
    raw = _Peeked(stream)
    if raw.head.startswith(_GZIP):
        raw = _Peeked(gzip.GzipFile(fileobj=io.BufferedReader(raw)))
    for signatures, problem in _REFUSED.items():
        if raw.head.startswith(signatures):
            raise ListError(problem)
    encoding = "utf-16" if raw.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.TextIOWrapper(io.BufferedReader(raw), encoding, errors="replace")
