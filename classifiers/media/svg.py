"""The raster pictures inside an SVG. It is not drawn, and nothing that it refers to is opened."""

import binascii
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote_to_bytes

from classifiers.errors import RefusedImageError
from classifiers.media.stills import Still, Stills
from classifiers.results import Refusal, gap_of
from classifiers.sniff import is_picture, looks_like_svg

MAX_RASTERS = 32
_MAX_DATA_URLS = 10_000
_MAX_DEPTH = 2
_PIECE = re.compile(rb".{1,65536}+[^%&]*+", re.S)
# Once started, each branch matches, so no stretch of text is scanned twice.
_DATA_URL = re.compile(
    rb"""data:(?:(?<="data:)([^,"]*+),?([^"]*+)|(?<='data:)([^,']*+),?([^']*+)"""
    rb"""|([^,"'()<]*+),?([^"'()<]*+))""",
    re.I,
)


def rasters(blob: bytes) -> Stills:
    """The largest, if there are too many."""
    if next(islice(_DATA_URL.finditer(blob), _MAX_DATA_URLS, None), None):
        raise RefusedImageError(Refusal.TOO_COSTLY, f"the SVG drawing has over {_MAX_DATA_URLS:,} data URLs")
    found = sorted(dict.fromkeys(embedded(blob)), key=len, reverse=True)
    if not found:
        raise RefusedImageError(Refusal.SVG, "the SVG drawing holds no raster picture")
    unseen = sum(map(len, found[MAX_RASTERS:])) / sum(map(len, found))
    gap = gap_of(unseen, Refusal.TOO_COSTLY, f"only {MAX_RASTERS} of its {len(found)} pictures were judged")
    return Stills([Still(raster) for raster in found[:MAX_RASTERS]], gap)


def embedded(text: bytes, depth: int = 0) -> Iterator[bytes]:
    """The pictures in a text's `data:` URLs, and in those of the drawings there."""
    for url in islice(_DATA_URL.finditer(text), _MAX_DATA_URLS):
        media_type, payload = (group for group in url.groups() if group is not None)
        # In pieces: the standard library takes 200 bytes for each escape.
        data = b"".join(_unescaped(piece[0]) for piece in _PIECE.finditer(payload))
        if media_type.strip().lower().endswith(b"base64"):
            with suppress(binascii.Error):
                data = binascii.a2b_base64(data + b"==")
        if is_picture(data):
            yield data
        elif depth < _MAX_DEPTH and looks_like_svg(data):
            yield from embedded(data, depth + 1)


def _unescaped(text: bytes) -> bytes:
    return unquote_to_bytes(html.unescape(text.decode("utf-8", "replace")))
