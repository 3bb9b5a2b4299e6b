"""Measure a GIF before decoding it: any frame may enlarge the canvas, and Pillow would allocate that."""

import struct

_IMAGE, _EXTENSION, _TRAILER = b",!;"


def survey(blob: bytes, max_frames: int) -> tuple[int, int, int]:
    """The width and height that the frames reach, and their number, counted to one past `max_frames`."""
    width, height, flags = struct.unpack_from("<HHB", blob, 6)
    at, frames = 13 + _palette_bytes(flags), 0
    try:
        while frames <= max_frames and (block := blob[at]) != _TRAILER:
            if block == _IMAGE:
                left, top, columns, rows, flags = struct.unpack_from("<HHHHB", blob, at + 1)
                width, height, frames = max(width, left + columns), max(height, top + rows), frames + 1
                at = _past_data(blob, at + 11 + _palette_bytes(flags))
            elif block == _EXTENSION:
                at = _past_data(blob, at + 2)
            else:
                at += 1
    except (IndexError, struct.error):
        raise EOFError("the file is truncated") from None
    return width, height, frames


def _palette_bytes(flags: int) -> int:
    return 3 << ((flags & 7) + 1) if flags & 0x80 else 0


def _past_data(blob: bytes, at: int) -> int:
    while length := blob[at]:
        at += length + 1
    return at + 1
