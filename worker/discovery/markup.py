"""HTML as a flat run of tags, tokenised as the HTML Standard does, in linear time and flat memory.

No tree is built. The Standard's tree construction is quadratic on hostile pages: 10 KB of unclosed
formatting tags cost Lexbor 200 MB, and nothing could interrupt it inside a worker. A script ends at
its first `</script>`, even where a comment within it opens another.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from itertools import islice
from typing import NamedTuple

MAX_TAGS = 200_000
_MAX_ATTRIBUTES = 200
_MAX_REFERENCES = 50_000  # in one text; each costs about 70 bytes while it is replaced

# Once started, each branch matches, so no stretch of text is scanned twice.
_TOKEN = re.compile(
    r"""<(?: (/?[a-zA-Z][^\s/>]*+)
             ((?:[\s/]++|[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?){0,500}) (>?)
           | !--(?:-?>|.*?(?:--!?>|\Z))
           | [!?/][^>]*+>? )""",
    re.X | re.S | re.A,
)
_ATTRIBUTE = re.compile(r"""([^\s/][^\s/=]*+)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""", re.A)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,8}+(?![0-9]);?|#[xX][0-9a-fA-F]{1,8}+;?|([a-zA-Z0-9]++[;=]?))")
_RAW_TEXT_ENDS = {
    name: re.compile(rf"</{name}[\s/>]", re.I | re.A)
    for name in ("script", "style", "title", "textarea", "xmp", "iframe", "noembed", "noframes")
}


class Tag(NamedTuple):
    name: str  # lower case; "/a" for an end tag, "" for a comment
    attributes: dict[str, str]
    text: str  # what follows up to the next tag, still escaped; all the content of a script or style


def scan(text: str) -> Iterator[Tag]:
    """Yields at most MAX_TAGS tags, after one without a name for any leading text."""
    name, source, position = "", "", 0
    for _ in range(MAX_TAGS):
        start = position
        if raw_end := _RAW_TEXT_ENDS.get(name):
            end = raw_end.search(text, position)
            position = end.start() if end else len(text)
        token = _TOKEN.search(text, position)
        yield Tag(name, _attributes(source) if source else {}, text[start : token.start() if token else None])
        if token is None or (token[3] == "" and token.end() == len(text)):
            return
        name, source, _ = token.groups("")
        name, position = name.lower(), token.end()


def unescape(text: str) -> str:
    """Character references as in an attribute, where the `&copy=1` of a URL stays as it is."""
    return _REFERENCE.sub(_character, text, _MAX_REFERENCES) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    return html.unescape(reference[0]) if reference[1] is None else html5.get(reference[1], reference[0])


def _attributes(source: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for attribute in islice(_ATTRIBUTE.finditer(source), _MAX_ATTRIBUTES):
        name, double, single, bare = attribute.groups("")
        found.setdefault(name.lower(), unescape(double or single or bare))
    return found
