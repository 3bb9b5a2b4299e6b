"""Tell pages and sitemaps from everything else, by content first: servers mislabel both."""

import re
import zlib
from typing import Literal

import webencodings

HEAD_BYTES = 4096  # how much of a body is looked at

_GZIP = b"\x1f\x8b"
_FIRST_TAG = re.compile(r"(?:\s++|<\?[^>]*+>|<!--(?>.*?-->))*<(!doctype\s++[\w:]++|[\w:-]++)", re.S)
_HTML_TAGS = frozenset(
    "html head body title meta link base script style div p a br h1 h2 h3 img table iframe frameset "  # noqa: SIM905
    "center font b span ul main header section picture figure noscript form video".split()
)
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_URL_LINES = re.compile(r"https?://\S++\s*?\n\s*+https?://")


def sniff_document(head: bytes, content_type: str) -> Literal["page", "sitemap"] | None:
    """`head` is the start of the body, after any Content-Encoding is undone."""
    head = head[:HEAD_BYTES]
    if head.startswith(_GZIP):
        try:
            inflated = zlib.decompressobj(wbits=31).decompress(head, HEAD_BYTES)
        except zlib.error:
            return None
        return "sitemap" if _sniff_text(inflated, "") == "sitemap" else None
    return _sniff_text(head, content_type.partition(";")[0].strip().lower())


def _sniff_text(head: bytes, media_type: str) -> Literal["page", "sitemap"] | None:
    text = webencodings.decode(head, "utf-8")[0].lower().lstrip()
    if first := _FIRST_TAG.match(text):
        root = first[1].split()[-1].rpartition(":")[2]
        if root in ("urlset", "sitemapindex"):
            return "sitemap"
        if root in _HTML_TAGS:
            return "page"
        if root == "svg" and media_type != "text/html":
            return None
    if media_type in ("text/html", "application/xhtml+xml"):
        return None if _BINARY.search(text[:512]) else "page"
    return "sitemap" if _URL_LINES.match(text) else None
