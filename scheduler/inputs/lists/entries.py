"""What a list yields, and what counts as something to scan."""

import json
import re
from enum import StrEnum
from typing import Any, NamedTuple

from store.names.suffixes import is_image_name
from store.names.urls import is_address

MAX_LINE_CHARACTERS = 1 << 20
TOO_LONG = "\0too-long"  # stands in for a line past the limit

PLAIN_URL = re.compile(r"https?://[!-~]++(?<![,;\"'>])")
_URL = re.compile(r"[a-z][a-z0-9+.-]{0,15}://", re.I)
_HOST = re.compile(
    r"(?:[^\s:/@]++:[^\s/@]*+@)?"
    r"(?:(?:[^\s!-,./:-@\[-^`{-~]{1,63}+\.){1,126}[^\s!-@\[-`{-~][^\s!-,./:-@\[-^`{-~]{1,62}+\.?"
    r"|localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-fA-F:.]++\])"
    r"(?::\d{1,5})?(?:[/?#]\S*+)?"
)
_ROOTED_PATH = re.compile(r"(?:\.{1,2}|~|[A-Za-z]:)?[/\\]")
_RELATIVE_PATH = re.compile(r"(?!n/a\Z)[^\W\d][\w.-]*+[/\\]\S*+", re.I)
_HOLDS_ADDRESS = re.compile(r"://|\d\.\d{1,3}\.\d{1,3}\.\d|:[0-9a-f]{0,4}:")
_HYPERLINK = re.compile(r'=(?:HYPERLINK\()?"([^"]*+)"', re.I)
_WILDCARD = re.compile(r"\*?\.(?=[\w-]++\.\w)")
_UNDECODED = re.compile("[\ufffd\ud800-\udfff]")
_BLANKS = " \t\r\n\v\f\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000\ufeff"
_OPENING_QUOTES = "\"'`<\u2018\u201c\u201e\xab"
_CLOSING_QUOTES = "\"'`>\u2019\u201c\u201d\xbb"


class Side(StrEnum):
    """What a list does with a name."""

    BLOCK = "block"
    EXCEPTION = "exception"
    UNCLEAR = "unclear"
    """Other rows of its table say which, and this one does not."""


class Fault(StrEnum):
    """The problems that callers tell apart."""

    NO_TARGET = "not a URL, a domain or a path"
    COMMENTED_OUT = "starts with #, so it was taken for a comment"


class Entry(NamedTuple):
    line: int
    text: str  # a URL, bare domain, host/path or local path, as written
    side: Side | None = None  # None if the list does not say


class BadLine(NamedTuple):
    line: int
    problem: Fault | str  # never quotes the line, which may hold a password or name a person


class ListError(ValueError):
    """A whole file is unusable or ambiguous."""


class Line(NamedTuple):
    number: int
    text: str


def trim(text: str) -> str:
    return text.strip(_BLANKS)


def is_comment_or_blank(text: str) -> bool:
    text = trim(text).removeprefix('"')
    return not text or text.startswith(("#", "// ", "! ", "; ", "```"))


def unwrap(text: str) -> str:
    """A value without the blanks, quotes and trailing separators that typing and spreadsheets add."""
    text = trim(trim(text).rstrip(",;"))
    if formula := _HYPERLINK.match(text):
        return formula[1]
    if text.startswith(tuple(_OPENING_QUOTES)):
        text = trim(text.lstrip(_OPENING_QUOTES).rstrip(_CLOSING_QUOTES))
    wildcard = _WILDCARD.match(text)
    return text[wildcard.end() :] if wildcard else text


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def is_host(text: str) -> bool:
    """Whether this is shaped like a domain or address, with or without a port and a path."""
    return _HOST.fullmatch(text) is not None or is_address(text)


def names_a_picture(text: str) -> bool:
    """Whether this ends in a picture's name, with or without a query."""
    name, _, query = text.rpartition("?")
    return is_image_name(text) or (is_image_name(name) and len(query.split()) < 2)


def is_path(text: str) -> bool:
    if _ROOTED_PATH.match(text) or _RELATIVE_PATH.fullmatch(text):
        return True
    # A line of some unknown log may also end in a picture's name.
    return names_a_picture(text) and not _HOLDS_ADDRESS.search(text)


def is_target(text: str) -> bool:
    return is_url(text) or is_host(text) or is_path(text)


def json_object(text: str) -> dict[str, Any] | None:
    try:
        record = json.loads(trim(text).removesuffix(","))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def bad_line(line: int, text: str, problem: str) -> BadLine:
    if text == TOO_LONG:
        problem = f"longer than the limit of {MAX_LINE_CHARACTERS} characters"
    return BadLine(line, problem)


def to_entry(line: int, value: str, side: Side | None = None) -> Entry | BadLine:
    if PLAIN_URL.fullmatch(value):
        return Entry(line, value, side)
    value = unwrap(value)
    if _UNDECODED.search(value):
        return BadLine(line, "holds characters that are not UTF-8; save the file as UTF-8")
    if "\n" in value or "\0" in value or not is_target(value):
        return bad_line(line, value, Fault.NO_TARGET)
    return Entry(line, value, side)
