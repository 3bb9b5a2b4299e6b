"""HTML as a flat run of tags, tokenised as the HTML Standard does, in linear time and flat memory.

No tree is built. The Standard's tree construction is quadratic on hostile pages: 10 KB of unclosed
formatting tags cost Lexbor 200 MB, and nothing could interrupt it inside a worker. A script ends at
its first `</script>`, even where a comment within it opens another.
"""

import codecs
import html
import re
from collections.abc import Iterator
from html.entities import html5
from itertools import islice
from typing import NamedTuple

MAX_TAGS = 200_000
_MAX_ATTRIBUTES = 200
_MAX_REFERENCES = 50_000  # in one text; each costs about 70 bytes while it is replaced
_CHARSET_PRESCAN_BYTES = 4096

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
_META_CHARSET = re.compile(rb"""<meta[^<>]{0,200}?charset\s*+=\s*+["']?([\w-]++)""", re.I)
# Python's other codecs (punycode, unicode_escape, UTF-7...) are nothing that a browser would honour.
_WEB_CODEC = re.compile(
    r"utf-8|utf-16.*|iso8859.*|iso2022_jp|cp\d+|koi8.*|gb.*|big5.*|euc_..|shift_jis|tis-620"
)


class Tag(NamedTuple):
    name: str  # lower case; "/a" for an end tag, "" for a comment
    attributes: dict[str, str]
    text: str  # what follows up to the next tag, still escaped; all the content of a script or style


def decode(body: bytes, charset: str | None) -> str:
    """By the byte-order mark, then the HTTP header, then `<meta charset>`, then as UTF-8."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", "replace")
    codec = None if body.startswith(codecs.BOM_UTF8) else _codec(charset) or _declared_codec(body)
    return body.decode(codec or "utf-8-sig", "replace")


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


def _declared_codec(body: bytes) -> str | None:
    declared = _META_CHARSET.search(body, 0, _CHARSET_PRESCAN_BYTES)
    codec = _codec(declared[1].decode()) if declared else None
    return None if codec and codec.startswith("utf-16") else codec  # the tag was just read as ASCII


def _codec(label: str | None) -> str | None:
    try:
        name = codecs.lookup(label or "").name
    except (LookupError, ValueError):
        return None
    if name in ("ascii", "iso8859-1"):
        return "cp1252"
    return name if _WEB_CODEC.fullmatch(name) else None
