"""A file as the decoder sees it: every byte is asked of the process that started it."""

import io
from collections import deque
from collections.abc import Callable
from typing import Any

_FIRST_READ_BYTES = 256 * 1024
_LONGEST_READ_BYTES = 512 * 1024
_LARGEST_ASK_BYTES = 4 * 2**20
_KEPT_READS = 24

Read = Callable[[int, int], bytes]
"""Given an offset and a count. Fewer bytes than the file has there mean that no more may be fetched."""


class Ranges:
    """Reads ahead, and further while reading goes straight on, since each read may cost a request."""

    def __init__(self, size: int, read: Read) -> None:
        self.size = size
        self.starved = False
        self._read = read
        self._kept: deque[tuple[int, bytes]] = deque(maxlen=_KEPT_READS)
        self._ahead = _FIRST_READ_BYTES

    def at(self, offset: int, count: int) -> bytes:
        parts, end = [], min(offset + count, self.size)
        while offset < end and (part := self._some(offset, end - offset)):
            parts.append(part)
            offset += len(part)
        return b"".join(parts)

    def _some(self, offset: int, count: int) -> bytes:
        for start, data in self._kept:
            if start <= offset < start + len(data):
                return data[offset - start : offset - start + count]
        if self.starved:
            return b""
        straight_on = any(start + len(data) == offset for start, data in self._kept)
        self._ahead = min(2 * self._ahead, _LONGEST_READ_BYTES) if straight_on else _FIRST_READ_BYTES
        end = min([self.size, *(start for start, _ in self._kept if start > offset)])
        data = self._read(offset, min(max(min(count, _LARGEST_ASK_BYTES), self._ahead), end - offset))
        if data:
            self._kept.append((offset, data))
        self.starved = not data
        return data[:count]


class RangeFile(io.RawIOBase):
    """For libraries that want a file object."""

    def __init__(self, size: int, read: Read, *, seekable: bool = True) -> None:
        self._size, self._read, self._seekable, self._at = size, read, seekable, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self._read(self._at, max(0, min(len(view), self._size - self._at)))
        view[: len(data)] = data
        self._at += len(data)
        return len(data)
