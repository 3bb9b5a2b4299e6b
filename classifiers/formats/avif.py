"""Hide an AVIF's or HEIF's metadata from its decoder, which would refuse the picture for a fault there."""

import re

_METADATA_ITEM = re.compile(rb"(infe(?:\x02\0\0.{5}|\x03\0\0.{7}))(?:Exif|mime)", re.DOTALL)


def without_metadata(blob: bytes) -> bytes:
    """Decoders pass over an item of a type that they do not know. Orientation is not kept in these items."""
    return _METADATA_ITEM.sub(rb"\1skip", blob)
