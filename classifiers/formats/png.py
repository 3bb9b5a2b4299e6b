"""Check a PNG's chunks, and read a huge one a band of rows at a time."""

import struct
import zlib
from collections.abc import Iterator

from PIL import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_FEED_BYTES = 1 << 16


def check(blob: bytes) -> None:
    """Pillow checks neither the pixel data's checksums nor that the file has an end."""
    for _ in _pixel_data(blob):
        pass


def can_stream(image: Image.Image, blob: bytes) -> bool:
    depth, interlaced = blob[24], blob[28]
    still = getattr(image, "n_frames", 1) == 1
    return still and depth == 8 and not interlaced and image.mode in ("RGB", "RGBA", "LA")


def bands(image: Image.Image, blob: bytes, rows: int) -> Iterator[Image.Image]:
    """A row is coded against the one above, so each band is decoded under a plain copy of that row."""
    width, height = image.size
    row_bytes = 1 + width * len(image.mode)
    inflater, feed = zlib.decompressobj(), _pixel_data(blob)
    above = bytes(row_bytes)
    for top in range(0, height, rows):
        count = min(rows, height - top)
        coded = bytearray(above)
        while missing := (count + 1) * row_bytes - len(coded):
            data = inflater.unconsumed_tail or next(feed, b"")
            inflated = inflater.decompress(data, missing)
            if not data and not inflated:
                raise EOFError("the pixel data ends early")
            coded += inflated
        band = Image.frombytes(image.mode, (width, count + 1), zlib.compress(coded, 0), "zip", image.mode)
        band.info = image.info
        above = b"\0" + band.crop((0, count, width, count + 1)).tobytes()
        yield band.crop((0, 1, width, count + 1))


def _pixel_data(blob: bytes) -> Iterator[memoryview]:
    if not blob.startswith(_SIGNATURE):
        raise ValueError("the signature is wrong")
    view, at = memoryview(blob), len(_SIGNATURE)
    while at + 12 <= len(blob):
        length, name = struct.unpack_from(">I4s", blob, at)
        end = at + 8 + length
        if name == b"IEND":
            return
        if name == b"IDAT" and end + 4 <= len(blob):
            if zlib.crc32(view[at + 4 : end]) != int.from_bytes(view[end : end + 4]):
                raise ValueError("the pixel data fails its checksum")
            yield from (view[i : min(i + _FEED_BYTES, end)] for i in range(at + 8, end, _FEED_BYTES))
        at = end + 4
    raise EOFError("the file is truncated")
