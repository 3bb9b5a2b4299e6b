"""Measure a GIF before decoding it: any frame may enlarge the canvas, and Pillow would allocate that."""

import struct
from contextlib import suppress

from classifiers.formats.essence import Essence

_IMAGE, _EXTENSION, _TRAILER = b",!;"
_CONTROL = b"!\xf9\x04"


def survey(blob: bytes, max_frames: int) -> tuple[int, int, Essence]:
    """The width and height that the frames reach, and the frames, counted to one past `max_frames`."""
    width, height, flags = struct.unpack_from("<HHB", blob, 6)
    at, frames = 13 + _palette_bytes(flags), 0
    kept, control, bytes_per_pixel = [blob[:at]], b"", []
    with suppress(IndexError, struct.error):  # where the file is cut
        while frames <= max_frames and (block := blob[at]) != _TRAILER:
            if block == _IMAGE:
                left, top, columns, rows, flags = struct.unpack_from("<HHHHB", blob, at + 1)
                data = at + 11 + _palette_bytes(flags)
                if data >= len(blob):
                    break
                width, height, frames = max(width, left + columns), max(height, top + rows), frames + 1
                start, at = at, _past_data(blob, data)
                kept += [control, blob[start:at]]
                bytes_per_pixel.append(len(kept[-1]) / max(1, columns * rows))
                control = b""
            elif block == _EXTENSION:
                control = blob[at : at + 7] + b"\0" if blob.startswith(_CONTROL, at) else control
                at = _past_data(blob, at + 2)
            else:
                at += 1
    # Pillow reads a block of data only when it is whole.
    padding = bytes(max(0, at - len(blob)))
    # A GIF does not count its frames. One that ends before much of its second lacks about half, or more.
    announced = frames == 1 and control and blob[at : at + 1] != b";"
    begun = frames == 2 and at > len(blob) + 1 and bytes_per_pixel[1] < bytes_per_pixel[0] / 2
    missing = 0.5 if announced or begun else 0.0
    return width, height, Essence(b"".join([*kept, padding, b";"]), frames, missing, padded=bool(padding))


def _palette_bytes(flags: int) -> int:
    return 3 << ((flags & 7) + 1) if flags & 0x80 else 0


def _past_data(blob: bytes, at: int) -> int:
    while at < len(blob) and (length := blob[at]):
        at += length + 1
    return at + 1
