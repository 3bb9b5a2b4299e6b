"""Take the largest picture out of an icon or cursor file, as a file of its own."""

import struct

from classifiers.formats import png

_ENTRY = struct.Struct("<BB4xHII")


def largest(blob: bytes) -> tuple[str, bytes]:
    """Its format and bytes. A bitmap's mask is left out, since that can only hide pixels."""
    directory = blob[6 : 6 + _ENTRY.size * int.from_bytes(blob[4:6], "little")]
    *_, offset = max(
        ((width or 256) * (height or 256), depth, offset)
        for width, height, depth, _, offset in _ENTRY.iter_unpack(directory)
    )
    if blob.startswith(png.SIGNATURE, offset):
        return "PNG", blob[offset:]
    header, width, both_heights, _, depth, colours = struct.unpack_from("<IiiHH16xI", blob, offset)
    palette = 4 * (colours or 1 << depth) if depth <= 8 else 0
    start = struct.pack("<2s8xIIii", b"BM", 14 + header + palette, header, width, both_heights // 2)
    return "BMP", start + blob[offset + 12 :]
