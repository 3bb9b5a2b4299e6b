"""Pick out the chunks of a PNG that draw it, and read a huge one a band of rows at a time."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image

from classifiers.formats.essence import Essence

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_FEED_BYTES = 1 << 16
_DRAWING = frozenset([b"IHDR", b"PLTE", b"IDAT", b"fdAT"])
_OPTIONAL = frozenset([b"tRNS", b"acTL", b"fcTL", b"eXIf"])
_END = b"\0\0\0\0IEND\xaeB`\x82"


def essence(blob: bytes) -> Essence:
    """Like a browser, it drops an optional chunk that fails its checksum, and checks none on pixel data."""
    if not blob.startswith(SIGNATURE):
        raise ValueError("the signature is wrong")
    kept: list[bytes | memoryview] = [SIGNATURE]
    frames, declared, exif, previous = 0, 0, b"", b""
    for name, chunk in _chunks(blob):
        if name == b"IEND":
            break
        sound = name in _OPTIONAL and _is_sound(chunk)
        if name == b"eXIf" and sound and not frames:
            exif = bytes(chunk[8:-4])
        elif name in _DRAWING or (sound and name != b"eXIf"):
            kept.append(chunk)
            frames += name in (b"IDAT", b"fdAT") and name != previous and len(chunk) > 12
            declared = int.from_bytes(chunk[8:12]) if name == b"acTL" and not frames else declared
            previous = name if len(chunk) > 12 else previous
    cut = len(kept) > 1 and len(kept[-1]) < 12 + int.from_bytes(kept[-1][:4])
    missing = max(0.0, 1 - frames / declared) if declared else 0.0
    return Essence(b"".join(kept if cut else [*kept, _END]), frames, missing, exif)


def can_stream(image: Image.Image, blob: bytes) -> bool:
    depth, interlaced = blob[24], blob[28]
    still = getattr(image, "n_frames", 1) == 1
    return still and depth == 8 and not interlaced and image.mode in ("RGB", "RGBA", "LA")


def bands(image: Image.Image, blob: bytes, rows: int) -> Iterator[Image.Image]:
    """A row is coded against the one above, so each band is decoded under a plain copy of that row.

    The bands stop where the data does.
    """
    width, height = image.size
    row_bytes = 1 + width * len(image.mode)
    inflater, feed = zlib.decompressobj(-zlib.MAX_WBITS), _deflated(blob)
    above = bytes(row_bytes)
    for top in range(0, height, rows):
        wanted = min(rows, height - top)
        coded = bytearray(above)
        with suppress(zlib.error):
            while missing := (wanted + 1) * row_bytes - len(coded):
                data = inflater.unconsumed_tail or next(feed, b"")
                inflated = inflater.decompress(data, missing)
                if not data and not inflated:
                    break
                coded += inflated
        if count := len(coded) // row_bytes - 1:
            band = Image.frombytes(image.mode, (width, count + 1), zlib.compress(coded, 0), "zip", image.mode)
            band.info = image.info
            above = b"\0" + band.crop((0, count, width, count + 1)).tobytes()
            yield band.crop((0, 1, width, count + 1))
        if count < wanted:
            return


def _chunks(blob: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each with its length, name and checksum. The last may be cut."""
    view, at = memoryview(blob), len(SIGNATURE)
    while at + 8 <= len(blob):
        length, name = struct.unpack_from(">I4s", blob, at)
        yield name, view[at : at + 12 + length]
        at += 12 + length


def _is_sound(chunk: memoryview) -> bool:
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])


def _deflated(blob: bytes) -> Iterator[memoryview]:
    """The pixel data, without the two bytes of zlib's header."""
    skip = 2
    for name, chunk in _chunks(blob):
        if name == b"IDAT":
            data = chunk[8 : 8 + int.from_bytes(chunk[:4])]
            yield from (data[at : at + _FEED_BYTES] for at in range(skip, len(data), _FEED_BYTES))
            skip = max(0, skip - len(data))
