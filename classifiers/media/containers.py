"""Entering a long video that has no index: at any byte, the next fragment, cluster or packet is found."""

import re
import struct
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile

from classifiers.media.remote_file import RangeFile, Ranges

_HEAD_BYTES = 256 * 1024
_STEP_BYTES = 128 * 1024
_SEARCH_BYTES = 6 * 2**20
_FRAGMENT = re.compile(rb"moof\0\0\0\x10mfhd")
_CLUSTER = re.compile(rb"\x1f\x43\xb6\x75.{1,14}?\xe7[\x81-\x88]", re.DOTALL)
_CUES = b"\x1c\x53\xbb\x6b"

Enter = Callable[[int], RangeFile | None]
"""A playable file that begins at the first entry point after this offset."""


def entry_points(demuxer: str, file: Ranges) -> Enter | None:
    """None for a file in which FFmpeg can seek without reading all that lies before."""
    head = file.at(0, _HEAD_BYTES)
    if demuxer == "mpegts":
        return partial(_joined, file, b"")
    if demuxer == "matroska" and (cluster := _CLUSTER.search(head)):
        header = head[: cluster.start()]
        return None if _CUES in header else partial(_enter_cluster, file, header)
    if demuxer == "mov" and (fragment := _FRAGMENT.search(head)):
        first = fragment.start() - 4
        before = takewhile(lambda box: box[0] < first, _boxes(file, 0))
        # A short index describes only the fragment that follows it.
        if not any(name == b"sidx" and length > 64 for _, name, length in before):
            return partial(_enter_fragment, file, first, _listed_fragments(file))
    return None


def _listed_fragments(file: Ranges) -> list[int]:
    """Their offsets, if the file ends with a table of them. FFmpeg would take no length from it."""
    name, length = struct.unpack(">4s4xI", file.at(file.size - 12, 12).ljust(12))
    table = file.at(file.size - length, min(length, 2**20)) if name == b"mfro" and length < file.size else b""
    if (at := table.find(b"tfra")) < 0:
        return []
    version, widths, count = struct.unpack_from(">B7xII", table, at + 4)
    rest = sum(1 + (widths >> shift & 3) for shift in (0, 2, 4))
    entry = struct.Struct(f">{'8xQ' if version else '4xI'}{rest}x")
    count = min(count, (len(table) - at - 20) // entry.size)
    return sorted(offset for (offset,) in entry.iter_unpack(table[at + 20 :][: count * entry.size]))


def _boxes(file: Ranges, at: int) -> Iterator[tuple[int, bytes, int]]:
    while len(header := file.at(at, 16)) == 16:
        length, name, long_length = struct.unpack(">I4sQ", header)
        length = {0: file.size - at, 1: long_length}.get(length, length)
        yield at, name, length
        at += max(length, 8)


def _find(file: Ranges, pattern: re.Pattern[bytes], offset: int) -> int | None:
    for start in range(offset, min(file.size, offset + _SEARCH_BYTES), _STEP_BYTES):
        if found := pattern.search(file.at(start, _STEP_BYTES + 32)):
            return start + found.start()
    return None


def _joined(file: Ranges, header: bytes, offset: int) -> RangeFile:
    def read(at: int, count: int) -> bytes:
        return header[at : at + count] or file.at(offset + at - len(header), count)

    return RangeFile(len(header) + min(file.size - offset, _SEARCH_BYTES), read, seekable=False)


def _enter_cluster(file: Ranges, header: bytes, offset: int) -> RangeFile | None:
    start = _find(file, _CLUSTER, offset)
    return None if start is None else _joined(file, header, start)


def _enter_fragment(file: Ranges, header_end: int, listed: list[int], offset: int) -> RangeFile | None:
    """A fragment may address its samples from the file's start, so it stays in place behind a filler box."""
    offset = next((start for start in listed if start >= offset), offset)
    if (found := _find(file, _FRAGMENT, offset)) is None:
        return None
    start = found - 4
    header = file.at(0, header_end)
    header += struct.pack(">I4sQ", 1, b"free", start - header_end) if start > header_end else b""
    end = next((at + length for at, name, length in _boxes(file, start) if name == b"mdat"), file.size)

    def read(at: int, count: int) -> bytes:
        if at >= start:
            return file.at(at, count)
        return header[at : at + count] or bytes(min(count, start - at))

    return RangeFile(end, read)
