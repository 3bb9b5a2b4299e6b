"""Sitemaps: XML, indexes, the image extension, plain text and gzip."""

import codecs
import gzip
import io
import re
import zlib
from itertools import islice
from typing import NamedTuple
from xml.parsers import expat

from store.names.urls import MAX_URL_BYTES, BadUrl, Url, parse_url
from worker.discovery.links import page_link

MAX_ENTRIES = 50_000  # of each kind: the protocol's own limit for pages. The rest is left unread.
_MAX_ELEMENTS = 1_000_000
_MAX_DEPTH = 32
_CHUNK_BYTES = 1 << 16
_MAX_TOKEN_BYTES = 1 << 20  # Expat reads an unfinished tag or comment again with every chunk

_TEXT_ENTRY = re.compile(rb"https?://\S++", re.I)


class SitemapError(ValueError):
    """The body is not a readable sitemap."""


class SitemapTooLarge(SitemapError):
    """The sitemap, once inflated, is past the limit."""


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]
    images: list[tuple[str, str]]  # (page, image)


def read_sitemap(body: bytes, url: str, max_bytes: int) -> Sitemap:
    """Canonical hrefs, each once, on any site. Entries that are not http(s) URLs of pages are left out."""
    if body.startswith(b"\x1f\x8b"):
        body = _inflate(body, max_bytes + 1)
    if len(body) > max_bytes:
        raise SitemapTooLarge(f"the sitemap is larger than the limit of {max_bytes} bytes")
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()  # templates often print a blank line first
    reader = _Reader(url)
    if _TEXT_ENTRY.match(body):
        for entry in islice(_TEXT_ENTRY.finditer(body), MAX_ENTRIES):
            reader.add_page(entry[0].decode(errors="replace"), [])
    else:
        reader.read_xml(body)
    return Sitemap(list(reader.pages), list(reader.sitemaps), list(reader.images))


def _inflate(body: bytes, limit: int) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise SitemapError("the sitemap's gzip data is damaged or cut short") from error


class _Reader:
    def __init__(self, url: str) -> None:
        self.pages: dict[str, None] = {}
        self.sitemaps: dict[str, None] = {}
        self.images: dict[tuple[str, str], None] = {}
        # Entries should be absolute. Others start at the root, so a long path is not copied 50,000 times.
        self._base = parse_url(url).origin
        self._open: list[str] = []
        self._text = self._page = ""
        self._page_images: list[str] = []
        self._elements = self._entries = self._image_entries = 0

    def read_xml(self, body: bytes) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.StartDoctypeDeclHandler = self._doctype
        try:
            for start in range(0, len(body) + 1, _CHUNK_BYTES):
                parser.Parse(body[start : start + _CHUNK_BYTES], start + _CHUNK_BYTES > len(body))
                if self._entries >= MAX_ENTRIES or self._elements >= _MAX_ELEMENTS:
                    return
                if start - parser.CurrentByteIndex > _MAX_TOKEN_BYTES:
                    raise SitemapError(f"the sitemap has a tag or comment of over {_MAX_TOKEN_BYTES} bytes")
        except SitemapError:
            raise
        except (expat.ExpatError, ValueError, LookupError) as error:  # the last two: a declared encoding
            raise SitemapError(f"the sitemap is not well-formed XML: {str(error)[:100]}") from error

    def add_page(self, reference: str, images: list[str]) -> None:
        url = self._resolve(reference)
        if page := page_link(url) if url else None:
            self.pages[page] = None
            for image in filter(None, map(self._resolve, images)):
                self.images[page, image.href] = None

    def _resolve(self, reference: str) -> Url | None:
        try:
            return parse_url(reference.strip(), self._base) if reference.strip() else None
        except BadUrl:
            return None

    def _doctype(self, _name: str, _system: str | None, _public: str | None, has_subset: int) -> None:
        if has_subset:
            raise SitemapError("the sitemap has a DTD, which could define entities")

    def _start(self, name: str, _attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if not self._open and name not in ("urlset", "sitemapindex"):
            raise SitemapError(f"not a sitemap: its root element is {name[:40]!r}")
        if len(self._open) == _MAX_DEPTH:
            raise SitemapError(f"the sitemap is nested more than {_MAX_DEPTH} deep")
        self._open.append(name)
        self._elements += 1
        self._text = ""

    def _characters(self, text: str) -> None:
        if self._open[-1] == "loc" and len(self._text) <= MAX_URL_BYTES:
            self._text = (self._text + text).lstrip()

    def _end(self, _name: str) -> None:
        place = self._open[1:]
        self._open.pop()
        if self._entries >= MAX_ENTRIES:
            return
        if place == ["url", "loc"]:
            self._page = self._text
        elif place == ["url", "image", "loc"] and self._image_entries < MAX_ENTRIES:
            self._image_entries += 1
            self._page_images.append(self._text)
        elif place == ["url"]:
            self._entries += 1
            self.add_page(self._page, self._page_images)
            self._page, self._page_images = "", []
        elif place == ["sitemap", "loc"]:
            self._entries += 1
            if url := self._resolve(self._text):
                self.sitemaps[url.href] = None
