"""Icons, tracking pixels, logos and placeholders, as far as the markup gives them away."""

import re
from collections.abc import Mapping

MIN_SIDE = 64  # pixels: the classifier skips anything smaller
_PHOTO_SIDE = 300  # pixels: shown this large, an image is content whatever it is called
_MAX_WORDS_IN_NAME = 3  # a longer name describes a picture: "style-icon-at-the-gala"

_WORD = re.compile(r"[a-z]{2,}")
_TELLING_WORDS = frozenset(
    {"logo", "icon", "icons", "favicon", "sprite", "sprites", "spacer", "placeholder", "spinner", "emoji"}
)
_TELLING_NAME = re.compile(
    r"(?:ajax|lazy|tracking)?[-_]?(?:pixel|blank|load|loading|loader|transparent|beacon|lazy|1x1|no[-_]?image)"
)
_TELLING_FOLDER = re.compile(r"/(?:icons?|logos?|favicons?|emojis?|emoticons|smilies|smileys|sprites?)/")
_TELLING_CLASS = re.compile(
    r"(?<!\S)(?!(?:no|has|with)-)(?:\w++-)?(?:logo|icon|emoji|smiley|smilie)(?:-\w++)?(?!\S)"
)
_TELLING_ALT = re.compile(r"(?:\S++ ){0,2}(?:logo|icon)")
_STYLE_SIZE = re.compile(r"(?<![\w-])(width|height)\s*+:([^;]*+)")
_PIXELS = re.compile(r"\s*+(\d{1,6})(?:\.\d*+)?(?:px)?\s*+", re.A)
_NEVER_PHOTOS = (".svg", ".svgz", ".ico", ".cur", ".woff", ".woff2", ".ttf", ".css", ".js")


def shown_sides(attributes: Mapping[str, str]) -> list[int]:
    """Width and height, where they are given in pixels."""
    sizes = {side: attributes[side] for side in ("width", "height") if side in attributes}
    sizes.update(_STYLE_SIZE.findall(attributes.get("style", "")[:2000].lower()))
    pixels = [int(found[1]) for size in sizes.values() if (found := _PIXELS.fullmatch(size))]
    return pixels if len(pixels) == len(sizes) else []  # beside a percentage, the other side says nothing


def is_large(sides: list[int]) -> bool:
    return len(sides) == 2 and min(sides) >= _PHOTO_SIDE


def is_labelled(attributes: Mapping[str, str]) -> bool:
    """Whether an element calls itself a logo or an icon."""
    names = f"{attributes.get('class', '')[:500]} {attributes.get('id', '')[:100]}".lower().replace("__", "-")
    return bool(_TELLING_CLASS.search(names) or _TELLING_ALT.fullmatch(attributes.get("alt", "").lower()))


def is_named(path: str) -> bool:
    """Whether a URL's path, without its query, names a piece of furniture."""
    path = path.lower()
    stem = path.rpartition("/")[2].rsplit(".", 1)[0]
    words = _WORD.findall(stem)
    if len(words) <= _MAX_WORDS_IN_NAME and not _TELLING_WORDS.isdisjoint(words):
        return True
    return bool(path.endswith(_NEVER_PHOTOS) or _TELLING_NAME.fullmatch(stem) or _TELLING_FOLDER.search(path))
