"""A page's declared encoding, by the labels and rules of the WHATWG Encoding Standard."""

import re
from itertools import islice
from urllib.parse import quote

import webencodings
from webencodings import UTF8, Encoding

from worker.discovery.markup import scan

_PRESCAN_BYTES = 4096
_PRESCAN_TAGS = 200
_IN_CONTENT_TYPE = re.compile(r"""charset\s*+=\s*+["']?([^\s"';]++)""", re.I)
_QUERY = re.compile(r"\A([^?#]*+\?)([^#]*+)")
_NOT_ASCII = re.compile(r"[^\0-\x7f]++")
_PLAIN_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"  # the second byte of a character may be one of these
_NOT_ASCII_BASED = ("utf-16le", "utf-16be")


def decode(body: bytes, charset: str | None) -> tuple[str, Encoding]:
    """By the byte-order mark, then the HTTP header, then `<meta charset>`, then as UTF-8."""
    declared = webencodings.lookup(charset or "") or _in_meta(body) or UTF8
    # The Standard reads GBK with the decoder of its superset, which Python's codec does not.
    text, encoding = webencodings.decode(body, "gb18030" if declared.name == "gbk" else declared)
    return text, declared if encoding.name == "gb18030" else encoding


def escape_query(reference: str, encoding: Encoding) -> str:
    """A browser sends a URL's path in UTF-8, but its query in the encoding of the page."""
    if reference.isascii() or encoding.name in ("utf-8", "replacement", *_NOT_ASCII_BASED):
        return reference

    def escape(run: re.Match[str]) -> str:
        entities = webencodings.encode(run[0], encoding, "xmlcharrefreplace")
        return re.sub(r"&%23(\d++);", r"%26%23\1%3B", quote(entities, _PLAIN_IN_QUERY))

    return _QUERY.sub(lambda url: url[1] + _NOT_ASCII.sub(escape, url[2]), reference)


def _in_meta(body: bytes) -> Encoding | None:
    for name, attributes, _ in islice(scan(body[:_PRESCAN_BYTES].decode("latin-1")), _PRESCAN_TAGS):
        if name == "meta":
            in_content = "http-equiv" in attributes and _IN_CONTENT_TYPE.search(attributes.get("content", ""))
            if encoding := webencodings.lookup(
                in_content[1] if in_content else attributes.get("charset", "")
            ):
                return UTF8 if encoding.name in _NOT_ASCII_BASED else encoding  # it was just read as ASCII
    return None
