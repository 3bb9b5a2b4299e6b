"""Pictures in the data that a page has for its scripts: JSON-LD, a framework's state, a `data-` attribute.

Such data is often JavaScript rather than JSON, or JSON inside a string, so it is tokenised and not parsed.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from store.names.suffixes import has_image_path
from worker.discovery.markup import Tag

_MAX_TOKENS = 300_000
_MAX_DEPTH = 50
_MAX_PICTURES = 1000
_MAX_QUOTINGS = 2

_TOKEN = re.compile(
    r"""(?: "(?P<double>(?:[^"\\\n]++|\\.)*+)"? | '(?P<single>(?:[^'\\\n]++|\\.)*+)'? | (?P<word>[\w$]++) )
        (?P<colon>\s*+:)? | (?P<open>[{\[]) | (?P<close>[}\]]) | [=;,]""",
    re.X | re.S,
)
_PICTURE_WORDS = r"im(?:age|g)|thumb|photo|picture|poster|cover|preview"
_MAY_HOLD_PICTURE = re.compile(rf"\.(?:jpe?g|png|webp|gif|avif)|{_PICTURE_WORDS}", re.I)
_PICTURE_KEY = re.compile(rf"\w*?(?:{_PICTURE_WORDS})(?:nail)?s?(?:_?(?:url|src|path)s?)?|src", re.I)
_LINK_KEY = re.compile(r"(?:page|click|target|canonical)?_?(?:url|href|link)|permalink|path|to", re.I)
_FURNITURE_KEY = re.compile(
    r".*(?:logo|icon|avatar|sprite|placeholder|emoji|badge|advert|sponsor).*|publisher|author|ads?",
    re.I | re.S,
)
_ADDRESS = re.compile(r"(?:https?://|\.{0,2}/|[\w-]++/)[^\s<>\"{}]++")
_OTHER_FILE = re.compile(r"[^?]*\.(?:html?|js|css|json|svg|mp4|webm|m3u8|woff2?)(?:\?|\Z)", re.I)
_SMALL = re.compile(r"tiny|micro|mini|blur|lqip|\bxs\b", re.I)


class Embedded(NamedTuple):
    reference: str
    link: str | None
    """The page that the same record names."""


@dataclass
class _Record:
    """An object or an array that is still open."""

    name: str
    is_array: bool
    is_furniture: bool
    sizes: list[tuple[str, str]] = field(default_factory=list)
    """By key. An object with several addresses holds one picture in several sizes."""
    within: list[Embedded] = field(default_factory=list)
    link: str | None = None

    def see(self, key: str, text: str) -> None:
        if self.is_furniture or _FURNITURE_KEY.fullmatch(key) or not _ADDRESS.fullmatch(text):
            return
        # An address without a suffix is a picture only by its key, and then must be a whole path.
        named = _PICTURE_KEY.fullmatch(key) and text.startswith(("http", "/")) and not _OTHER_FILE.match(text)
        if has_image_path(text) or (named and key != "src"):
            if self.is_array:
                self.within.append(Embedded(text, None))
            else:
                self.sizes.append((key, text))
        elif _LINK_KEY.fullmatch(key) and not self.is_array:
            self.link = self.link or text

    def pictures(self) -> list[Embedded]:
        own = (
            [Embedded(min(self.sizes, key=lambda size: bool(_SMALL.search(size[0])))[1], None)]
            if self.sizes
            else []
        )
        return [
            Embedded(reference, link or self.link) for reference, link in (own + self.within)[:_MAX_PICTURES]
        ]


def pictures(tag: Tag) -> Iterator[Embedded]:
    """References as written."""
    if tag.name == "script":
        yield from _in_data(tag.text)
    for name, value in tag.attributes.items():
        if value[:1] in ("{", "[") and (name.startswith((":", "data-")) or name == "props"):
            yield from _in_data(value)


def _in_data(text: str, quotings: int = 0) -> Iterator[Embedded]:
    if not _MAY_HOLD_PICTURE.search(text):
        return
    records: list[_Record] = []
    key = ""
    for token in islice(_TOKEN.finditer(text), _MAX_TOKENS):
        string, inner = token["double"] or token["single"] or "", records[-1] if records else None
        if token["colon"]:
            key = (string or token["word"] or "")[:100]
            continue
        name = key or (inner.name if inner and inner.is_array else "")
        if token["open"] and len(records) < _MAX_DEPTH:
            furniture = bool(inner and inner.is_furniture) or _FURNITURE_KEY.fullmatch(key) is not None
            records.append(_Record(name, token["open"] == "[", furniture))
        elif token["close"] and records:
            yield from _close(records)
        elif "{" in string and quotings < _MAX_QUOTINGS:
            yield from _in_data(_unescaped(string), quotings + 1)
        elif inner and (key or inner.is_array) and ("/" in string or "\\u002" in string):
            inner.see(name, _unescaped(string))
        key = ""
    while records:  # a stream of data is cut into scripts at any place
        yield from _close(records)


def _close(records: list[_Record]) -> Iterator[Embedded]:
    found = records.pop().pictures()
    if records:
        records[-1].within += found
    else:
        yield from found


def _unescaped(string: str) -> str:
    if "\\" not in string:
        return string
    try:
        return str(json.loads('"' + re.sub(r'\\.|"', _as_in_json, string) + '"', strict=False))
    except ValueError:
        return ""


def _as_in_json(escape: re.Match[str]) -> str:
    return {'"': '\\"', "\\'": "'", "\\x": "\\u00"}.get(escape[0], escape[0])
