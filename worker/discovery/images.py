"""Collect the images that a page's tags show."""

import binascii
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from store.codes import Mark
from store.names.suffixes import has_image_path, is_image_name
from store.names.urls import Url
from worker.discovery import css, embedded, furniture, sheets, srcset
from worker.discovery.links import Resolver
from worker.discovery.markup import Tag
from worker.discovery.surroundings import Surroundings, is_ad_address

MAX_IMAGES = 1000
_SPRITE_PARTS = 3
_STYLE_READ = 100_000
_MIN_DATA_BYTES = 100  # below this, a `data:` image is a one-pixel placeholder

_LAZY_SRCSET = ("data-srcset", "data-lazy-srcset", "data-original-set")
_LAZY_SRC = ("data-src", "data-lazy-src", "data-cfsrc", "data-flickity-lazyload", "data-splide-lazy")
# These also hold flags, ids and the addresses of pages.
_MAYBE_LAZY_SRC = ("data-original", "data-lazy", "data-lazyload", "data-echo")
_MAYBE_LAZY_FILE = ("data-url", "data-image", "data-img", "data-thumb")
_LAZY_BACKGROUND = ("data-bg", "data-background", "data-background-image", "data-bg-src", "data-bg-image")
_SOCIAL = frozenset({"og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src"})
_SOURCE_TYPES = frozenset({"", *(f"image/{kind}" for kind in ("jpeg", "jpg", "png", "webp", "avif", "gif"))})
_OFFSET = re.compile(r"(?<![\w-])(?:-?\d++(?:px)?\s++-[1-9]\d\d++px|-[1-9]\d\d++px\s++-?\d++)")
_SMALL_SIDE = re.compile(r"(?<![\w-])(?:width|height)\s*+:\s*+[1-5]?\dpx")
_RULE = re.compile(r"([^{}]*+)(?:\{([^{}]*+)|\}|\Z)")
_CLASS = re.compile(r"\.[\w-]++")
_DATA_URL = re.compile(r"data:image/(?!svg|x-icon|vnd\.microsoft\.icon)([^,]{1,200}),", re.I)
_DATA_PIECE = re.compile(r".{1,65536}+[^%]*+", re.S)


class Found(NamedTuple):
    url: str | None  # a canonical href, or None for a `data:` image
    data: bytes | None
    via: str  # img, srcset, lazy, css, sheet, json, og, link, poster or object
    link: Url | None = None  # the page that a click on it leads to
    mark: Mark | None = None


def is_image_url(url: Url) -> bool:
    path = url.path.partition("?")[0]
    return is_image_name(path) and "/File:" not in path  # a wiki's page about a file


class ImageCollector:
    def __init__(self, resolver: Resolver, around: Surroundings) -> None:
        self._resolver = resolver
        self._around = around
        self._offsets: dict[str, set[str]] = defaultdict(set)  # by background, or by .class
        self._styles: list[str] = []
        self._found: dict[str | bytes, Found] = {}
        self._sources: list[Mapping[str, str]] = []  # of the open <picture>
        self._parent: Mapping[str, str] = {}  # the start tag just before, which may say "logo"

    @property
    def images(self) -> list[Found]:
        for rule in _RULE.finditer(" ".join(self._styles)) if self._offsets else ():
            for reference in css.backgrounds(rule[2]) if rule[2] and not _SMALL_SIDE.search(rule[2]) else ():
                for name in _CLASS.findall(rule[1]):
                    self._offsets[reference] |= self._offsets.get(name, set())
        for reference, offsets in self._offsets.items():
            if (
                len(offsets) >= _SPRITE_PARTS
                and not _CLASS.fullmatch(reference)
                and (url := self._resolver.resolve(reference))
            ):
                self._found[url.href] = Found(url.href, None, "css", mark=Mark.SPRITE)
        return list(self._found.values())

    def see(self, tag: Tag) -> None:
        name, attributes, text = tag
        if len(self._found) >= MAX_IMAGES:
            return
        if name in ("img", "amp-img", "image"):
            self._see_img(attributes)
            self._sources = []
        elif name == "source":
            self._sources.append(attributes)
        elif name in ("picture", "/picture"):
            self._sources = []
        elif name == "style":
            self._add_backgrounds(text)
            self._styles.append(text[:_STYLE_READ])
            self._see_offsets(text[:_STYLE_READ])
        elif attributes:
            self._see_other(name, attributes)
        if attributes:
            self._see_backgrounds(name, attributes)
        for picture in islice(embedded.pictures(tag), MAX_IMAGES):
            self._add(picture.reference, "json", link=picture.link)
        self._parent = attributes if name in ("a", "div", "span", "h1") else {}

    def add_url(self, url: Url, via: str, large: bool = False, link: str | None = None) -> None:
        if len(self._found) < MAX_IMAGES and (large or not furniture.is_named(url.path.partition("?")[0])):
            target = self._resolver.resolve(link or self._around.link)
            mark = Mark.AD if is_ad_address(url.href) else self._around.mark
            found = Found(
                url.href, None, via, None if target is None or is_image_url(target) else target, mark
            )
            # A picture may first be named in the head, or in a script's data, and then shown.
            if url.href not in self._found or (
                self._found[url.href].via in ("og", "json") and via not in ("og", "json")
            ):
                self._found[url.href] = found

    def _add(self, reference: str | None, via: str, large: bool = False, link: str | None = None) -> None:
        reference = (reference or "").strip()
        if inline := _DATA_URL.match(reference):
            data = _decode_data(reference[inline.end() :], inline[1].lower().endswith("base64"))
            if len(data) >= _MIN_DATA_BYTES and len(self._found) < MAX_IMAGES:
                self._found.setdefault(data, Found(None, data, via))
        elif url := self._resolver.resolve(reference):
            self.add_url(url, via, large and is_image_url(url), link)

    def _see_img(self, attributes: Mapping[str, str]) -> None:
        reference, via = self._choose(attributes)
        sides = furniture.shown_sides(attributes)
        # Lazy loaders and responsive layouts write a stand-in size of 0 or 1.
        if sides and max(sides) < furniture.MIN_SIDE and (via == "img" or max(sides) > 1):
            return
        large = furniture.is_large(sides)
        if large or not (furniture.is_labelled(attributes) or furniture.is_labelled(self._parent)):
            self._add(reference, via, large)

    def _choose(self, attributes: Mapping[str, str]) -> tuple[str | None, str]:
        """One reference for an <img> and its <source>s. Where a lazy one is given, `src` is a placeholder."""
        usable = [source for source in self._sources if source.get("type", "").lower() in _SOURCE_TYPES]
        general = [source for source in usable if not source.get("media")]
        elements = (*general, attributes, *usable)
        for element in elements:
            if lazy := srcset.choose(_first(element, _LAZY_SRCSET) or "", _lazy_src(element)):
                return lazy, "lazy"
        for element in elements:
            src = _first(element, ("src", "href", "xlink:href")) if element is attributes else None
            beside = None if src is None or src.startswith("data:") else src
            if chosen := srcset.choose(element.get("srcset", ""), beside) or src:
                return chosen, "img" if chosen == src else "srcset"
        return None, "img"

    def _see_other(self, name: str, attributes: Mapping[str, str]) -> None:
        if name == "meta":
            if (_first(attributes, ("property", "name")) or "").lower() in _SOCIAL:
                self._add(attributes.get("content"), "og")
        elif name == "link":
            if attributes.get("rel", "").lower() == "image_src":
                self._add(attributes.get("href"), "og")
        elif name in ("video", "amp-video"):
            self._add(_first(attributes, ("data-poster", "poster")), "poster")
        elif name in ("object", "embed"):
            self._add(_image_file(_first(attributes, ("data", "src"))), "object")
        elif "data-src" in attributes:
            self._add(_image_file(attributes["data-src"]), "lazy")

    def _see_backgrounds(self, name: str, attributes: Mapping[str, str]) -> None:
        if "px" in attributes.get("style", ""):
            self._see_offsets(attributes["style"][:2000], attributes.get("class", "")[:200])
        if lazy := _url_like(_first(attributes, _LAZY_BACKGROUND)):  # the same attributes also hold colours
            self._add(next(css.backgrounds(f"background:{lazy}"), lazy), "lazy")
        elif "(" in attributes.get("style", ""):
            sides = furniture.shown_sides(attributes)
            if not (
                furniture.is_labelled(attributes) or (len(sides) == 2 and max(sides) < furniture.MIN_SIDE)
            ):
                self._add_backgrounds(attributes["style"], "sheet" if sheets.STYLED in attributes else "css")
        elif name in ("body", "table", "td", "th"):
            self._add(attributes.get("background"), "css")

    def _see_offsets(self, style: str, classes: str = "") -> None:
        """Thumbnails may be parts of one file, whatever it is called. Icons are too, but lie closer."""
        offsets = {found[0] for found in _OFFSET.finditer(style)}
        if offsets and "background" in style and not _SMALL_SIDE.search(style):
            for name in [*islice(css.backgrounds(style), 1)] or [f".{name}" for name in classes.split()]:
                self._offsets[name] |= offsets

    def _add_backgrounds(self, style: str, via: str = "css") -> None:
        for reference in css.backgrounds(style):
            self._add(reference, via)


def _first(attributes: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    for name in names:
        if name in attributes and (value := attributes[name].strip()):
            return value
    return None


def _lazy_src(attributes: Mapping[str, str]) -> str | None:
    return (
        _first(attributes, _LAZY_SRC)
        or _url_like(_first(attributes, _MAYBE_LAZY_SRC))
        or _image_file(_first(attributes, _MAYBE_LAZY_FILE))
    )


def _url_like(value: str | None) -> str | None:
    return value if value and ("/" in value or "." in value) else None


def _image_file(value: str | None) -> str | None:
    return value if value and has_image_path(value) else None


def _decode_data(payload: str, is_base64: bool) -> bytes:
    # In pieces cut before a "%": the standard library takes 200 bytes for each escape.
    data = b"".join(unquote_to_bytes(piece[0]) for piece in _DATA_PIECE.finditer(payload))
    try:
        return binascii.a2b_base64(data + b"==") if is_base64 else data
    except binascii.Error:
        return b""
