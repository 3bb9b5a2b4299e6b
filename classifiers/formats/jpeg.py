"""What Pillow does not say about a JPEG."""

import io
import re
from typing import cast

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from classifiers.pixels import Pixels

_DEEP_FRAME = re.compile(rb"\xff[\xc1-\xc3\xc9-\xcb]\0[\x0b\x11\x14][\x09-\x10]")
_FILL = 128


def has_deep_samples(blob: bytes) -> bool:
    return _DEEP_FRAME.search(blob) is not None


def coefficient_bytes_per_pixel(image: Image.Image) -> float:
    """A progressive file keeps all its 16-bit coefficients, however small it is decoded."""
    if not image.info.get("progressive"):
        return 0
    samples = [across * down for _, across, down, _ in cast(JpegImageFile, image).layer]
    return 2 * sum(samples) / max(samples)


def ends_early(blob: bytes, frame: Pixels) -> bool:
    """Whether the data stops short of an end marker, which libjpeg hides by filling the rest with grey.

    Bytes added before the marker are ignored in a whole file, but decoded in one that was cut.
    """
    if frame[-1, -1, 1] != _FILL or not np.all(frame[-1] == _FILL):
        return False
    body, marker, rest = blob.rpartition(b"\xff\xd9")
    return bool(marker) and _thumbnail(blob) != _thumbnail(body + bytes(range(1, 200)) + marker + rest)


def _thumbnail(blob: bytes) -> bytes:
    with Image.open(io.BytesIO(blob), formats=["JPEG"]) as image:
        image.draft(None, (1, 1))
        return image.tobytes()
