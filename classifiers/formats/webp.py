"""Pick out the chunks of a WebP that draw it. libwebp refuses a file whose lengths do not add up."""

import struct

from classifiers.formats.essence import Essence

_PIXELS = (b"VP8 ", b"VP8L", b"ANMF")
_DRAWING = (*_PIXELS, b"VP8X", b"ANIM", b"ALPH")
_LEAST_SHARE = 1 / 8
"""Of a chunk that is cut. Padding one of which less is left would only cost memory."""


def essence(blob: bytes) -> Essence:
    """A chunk that is cut is padded to its length, so what is missing is counted in bytes."""
    declared = 8 + int.from_bytes(blob[4:8], "little")
    kept, at, frames, missing, exif = [b"WEBP"], 12, 0, 0.0, b""
    while at + 8 <= min(len(blob), declared):
        name, length = struct.unpack_from("<4sI", blob, at)
        end = at + 8 + length + length % 2
        chunk = blob[at:end]
        if name == b"EXIF":
            exif = chunk[8:]
        elif name in _DRAWING and len(chunk) >= _LEAST_SHARE * length:
            kept.append(chunk.ljust(end - at, b"\0"))
            frames += name in _PIXELS
            missing = max(0.0, 1 - len(chunk) / (end - at)) if name != b"ANMF" else 0.0
        if name == b"ANMF" and end >= len(blob):  # any frames that should have followed
            missing = max(0.0, 1 - end / declared)
        at = end
    return Essence(b"".join([b"RIFF", struct.pack("<I", sum(map(len, kept))), *kept]), frames, missing, exif)
