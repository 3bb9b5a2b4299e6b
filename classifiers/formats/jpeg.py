"""What Pillow does not say about a JPEG."""

import io
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import cast

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from classifiers.formats.essence import Essence

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _EXIF = 0xDA, b"Exif\0\0"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_ANY_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_METADATA = frozenset([*range(0xE0, 0xF0), 0xFE])
_BETWEEN_SCANS = _METADATA | {_SCAN, 0xC4, 0xCC, 0xDB, 0xDC, 0xDD}  # tables and the like
_COLOUR_SPACE = re.compile(rb"\xff\xe0..JFIF\0.{9}|\xff\xee..Adobe.{7}", re.DOTALL)
_DEEP_FRAME = re.compile(rb"\xff[\xc1-\xc3\xc9-\xcb]\0[\x0b\x11\x14][\x09-\x10]")
_MAX_SEGMENTS = 10_000
_FILL = 128


def essence(blob: bytes) -> Essence:
    """Only the first image: any others are previews, depth or gain maps that no viewer shows."""
    kept, exif = [_START], b""
    for start, end in _segments(blob, 2):
        segment = blob[start:end]
        if segment[1] == _SCAN:
            if blob.endswith(_END):
                return Essence(b"".join([*kept, memoryview(blob)[start:]]), exif=exif)
            stop, missing = _end_of_scans(blob, start)
            return Essence(b"".join([*kept, memoryview(blob)[start:stop], _END]), 1, missing, exif)
        if segment[1] not in _METADATA or _COLOUR_SPACE.match(segment):
            kept.append(segment)
        elif segment[1] == 0xE1 and segment.startswith(_EXIF, 4):
            exif += segment[4 + len(_EXIF) if exif else 4 :]
    raise EOFError("it ends before its pixel data")


def has_deep_samples(blob: bytes) -> bool:
    return _DEEP_FRAME.search(blob) is not None


def coefficient_bytes_per_pixel(image: Image.Image) -> float:
    """A progressive file keeps all its 16-bit coefficients, however small it is decoded."""
    if not image.info.get("progressive"):
        return 0
    samples = [across * down for _, across, down, _ in cast(JpegImageFile, image).layer]
    return 2 * sum(samples) / max(samples)


def filled_share(image: Image.Image, blob: bytes) -> float:
    """How much of the loaded image is the grey with which libjpeg hides that the data stopped short.

    Bytes added before the end marker are ignored in a whole file, but decoded in one that was cut.
    """
    if not _is_fill(np.array(image.getpixel((image.width - 1, image.height - 1)))).all():
        return 0.0
    body, shown = blob.removesuffix(_END), _thumbnail(blob)
    # After a cut, a restart marker makes libjpeg go on even where it had just finished an interval.
    noise = b"".join(bytes([*range(1, 200), 0xFF, marker]) for marker in range(0xD0, 0xD8))
    if np.array_equal(shown, _thumbnail(body + noise + _END)):
        return 0.0
    grey = np.asarray(_is_fill(np.atleast_3d(shown)).all(axis=2))
    return float(np.logical_and.accumulate(grey[::-1]).mean())


def _is_fill(levels: np.ndarray) -> np.ndarray:
    return np.asarray((levels == _FILL) | (levels == 255 - _FILL))  # CMYK is stored inverted


def _segments(blob: bytes, at: int) -> Iterator[tuple[int, int]]:
    """Where each whole marker segment lies, up to the end marker. Like libjpeg, it skips what is between."""
    for _ in range(_MAX_SEGMENTS):
        if not (marker := _MARKER.search(blob, at)) or marker[0] in (_START, _END):
            return
        at = marker.end() + max(2, int.from_bytes(blob[marker.end() : marker.end() + 2]))
        if at > len(blob):
            return
        yield marker.start(), at


def _end_of_scans(blob: bytes, first: int) -> tuple[int, float]:
    """Where the last scan's data stops, and 1 if a progressive file stops before it shows any detail."""
    segments = takewhile(lambda span: blob[span[0] + 1] in _BETWEEN_SCANS, _segments(blob, first))
    scan_ends = [end for start, end in segments if blob[start + 1] == _SCAN]
    # A stray marker would make libjpeg give up a progressive picture before it has drawn any of it.
    marker = (_ANY_MARKER if len(scan_ends) > 1 else _MARKER).search(blob, scan_ends[-1])
    # A scan's header ends with the range of frequencies that it holds: 0 is a block's average, 63 the finest.
    *earlier, last = (blob[end - 2] for end in scan_ends)
    whole = any(earlier) or last == 63 or (marker is not None and marker[0] == _END)
    return marker.start() if marker else len(blob), 0.0 if whole else 1.0


def _thumbnail(blob: bytes) -> np.ndarray:
    with Image.open(io.BytesIO(blob), formats=["JPEG"]) as image:
        image.draft(None, (1, 1))
        return np.asarray(image)
