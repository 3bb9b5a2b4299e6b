"""Which bytes of a picture are counted."""

import io
import re

from PIL import Image

from classifiers.decode import Picture

_SEGMENT = re.compile(rb"\xff+([^\xff])(..)", re.DOTALL)
_START_OF_SCAN = b"\xda"
_QUALITY = 75


def coded_bytes(picture: Picture) -> list[bytes]:
    """A JPEG's coded image data. Other formats have other statistics, so each frame is coded as a JPEG."""
    if picture.format == "JPEG":
        return [scan_data(picture.blob)]
    streams = []
    for frame in picture.frames:
        coded = io.BytesIO()
        Image.fromarray(frame).save(coded, "JPEG", quality=_QUALITY)
        streams.append(scan_data(coded.getvalue()))
    return streams


def scan_data(jpeg: bytes) -> bytes:
    """What follows the tables and metadata. With those counted, every small file would look alike."""
    position = 2
    while segment := _SEGMENT.match(jpeg, position):
        position = segment.start(2) + int.from_bytes(segment[2])
        if segment[1] == _START_OF_SCAN:
            break
    return jpeg[position:]
