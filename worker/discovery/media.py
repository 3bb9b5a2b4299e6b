"""Collect the files of a page that may hold pictures: videos, PDFs, and drawings that are no furniture."""

import re
from collections.abc import Mapping
from itertools import islice

from classifiers.media import svg
from store.names.suffixes import has_pdf_path, has_video_path
from store.names.urls import Url
from worker.discovery import furniture
from worker.discovery.images import Found
from worker.discovery.links import Resolver
from worker.discovery.markup import Tag

VIDEO, PDF, DRAWING = "video", "document", "drawing"
"""How each was found, in place of `img` and the like."""
MAX_FILES = 200

_PLAYERS = ("video", "amp-video", "video-js")
_DRAWING_NAME = re.compile(r"\.(?:svgz?|ico|cur)\Z", re.I)
_DRAWING_DATA = re.compile(r"data:image/(?:svg|x-icon|vnd\.microsoft\.icon)", re.I)
_SOCIAL = ("og:video", "og:video:url", "og:video:secure_url", "twitter:player:stream")


class MediaCollector:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._found: dict[str | bytes, Found] = {}
        self._parent: Mapping[str, str] = {}  # the start tag just before, which may say "logo"
        self._wants_source = False  # A player's sources are one video in several formats.

    @property
    def files(self) -> list[Found]:
        return list(self._found.values())

    def see(self, tag: Tag) -> None:
        name, attributes, _ = tag
        if name in _PLAYERS or (name == "source" and self._wants_source):
            self._wants_source = not self._add_source(attributes)
        elif name.removeprefix("/") in (*_PLAYERS, "audio", "picture"):
            self._wants_source = False
        elif name == "source":
            return
        elif name == "meta" and (attributes.get("property") or attributes.get("name", "")).lower() in _SOCIAL:
            self._add_named(attributes.get("content", ""))
        elif name in ("object", "embed"):
            self._add_named(attributes.get("data") or attributes.get("src", ""))
        if name in ("img", "object", "embed"):
            self._see_drawing(attributes)
        self._parent = attributes
        # Each site has a name of its own for the attribute that holds a thumbnail's moving preview.
        previews = (value for key, value in attributes.items() if key.startswith("data-"))
        self._add_named(next(filter(has_video_path, previews), ""))

    def add_link(self, url: Url) -> bool:
        """Whether it leads to a video or a PDF."""
        via = VIDEO if has_video_path(url.path) else PDF if has_pdf_path(url.path) else None
        if via and "/File:" not in url.path:  # a wiki's page about a file
            self._add(url, via)
            return True
        return False

    def _see_drawing(self, attributes: Mapping[str, str]) -> None:
        reference = (
            attributes.get("data-src") or attributes.get("data") or attributes.get("src", "")
        ).strip()
        inline = _DRAWING_DATA.match(reference)
        if not inline and not _DRAWING_NAME.search(reference.partition("?")[0].partition("#")[0]):
            return
        sides = furniture.shown_sides(attributes)
        large = furniture.is_large(sides)
        labelled = furniture.is_labelled(attributes) or furniture.is_labelled(self._parent)
        if not large and (labelled or max(sides, default=furniture.MIN_SIDE) < furniture.MIN_SIDE):
            return
        if inline:
            text = '"' + reference.replace('"', "%22")
            for data in islice(svg.embedded(text.encode(errors="replace")), MAX_FILES - len(self._found)):
                self._found.setdefault(data, Found(None, data, DRAWING))
            return
        url = self._resolver.resolve(reference)
        # Its name is judged as a picture's would be.
        if url and (large or not furniture.is_named(_DRAWING_NAME.sub(".png", url.path.partition("?")[0]))):
            self._add(url, DRAWING)

    def _add_source(self, attributes: Mapping[str, str]) -> bool:
        kind = attributes.get("type", "").lower()
        url = self._resolver.resolve(attributes.get("data-src") or attributes.get("src", ""))
        if url is None or "dash" in kind or url.path.partition("?")[0].endswith(".mpd"):
            return False
        self._add(url, VIDEO)
        return True

    def _add_named(self, reference: str) -> None:
        if url := self._resolver.resolve(reference):
            self.add_link(url)

    def _add(self, url: Url, via: str) -> None:
        if len(self._found) < MAX_FILES:
            self._found.setdefault(url.href, Found(url.href, None, via))
