"""Background images in a style sheet or a `style` attribute."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""/\*.*?(?:\*/|\Z)
      | (?<![\w-]) (?: url\(\s*+ (?:"(?P<double>[^"]*+)|'(?P<single>[^']*+)|(?P<bare>[^\s)]*+)) ["']?
                     | (?P<set>(?:-webkit-)?image-set\() \s*+ (?:["'](?P<first>[^"']*+))?
                     | (?P<property>[\w-]++)\s*+: )""",
    re.X | re.S | re.I,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.S)
_MAY_HOLD_IMAGE = re.compile(r"url\(|image-set\(", re.I)


def backgrounds(css: str) -> Iterator[str]:
    """References as written; of an `image-set()`, only the first. Fonts, cursors and bullets are left out."""
    if not _MAY_HOLD_IMAGE.search(css):
        return
    wanted = in_set = False
    for token in _TOKEN.finditer(css):
        if name := token["property"]:
            wanted, in_set = (
                name.lower() in ("background", "background-image") or name.startswith("--"),
                False,
            )
            continue
        in_set = in_set or token["set"] is not None
        reference = token["double"] or token["single"] or token["bare"] or token["first"]
        if wanted and reference:
            wanted = not in_set
            yield _ESCAPE.sub(_unescaped, reference)


def _unescaped(escape: re.Match[str]) -> str:
    return escape[2] or chr(min(int(escape[1], 16), 0x10FFFF))
