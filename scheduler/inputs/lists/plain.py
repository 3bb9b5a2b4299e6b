"""Lists with one entry a line, as typed by hand, and hosts files."""

import re
from collections.abc import Iterable, Iterator

from scheduler.inputs.lists.columns import is_heading
from scheduler.inputs.lists.entries import (
    PLAIN_URL,
    BadLine,
    Entry,
    Line,
    is_comment_or_blank,
    is_host,
    is_url,
    names_a_picture,
    to_entry,
    trim,
    unwrap,
)
from scheduler.inputs.lists.logs import is_local_name, is_log_line, read_log
from store.names.urls import is_address

_PLAIN_DOMAIN = re.compile(r"[a-z0-9][a-z0-9.-]{0,200}\.[a-z]{2,24}")
_BULLET = re.compile(r"(?:[-*\u2022\u2013]|\d{1,6}[.)])\s++")
_COMMENT = re.compile(r"\s(?:#(?!\d)|//\s)")


def read_plain(lines: Iterable[Line], column: str | None = None) -> Iterator[Entry | BadLine]:
    is_plain_url, is_plain_domain = PLAIN_URL.fullmatch, _PLAIN_DOMAIN.fullmatch
    started = False
    for number, line in lines:
        text = line.strip()
        if is_plain_url(text) or is_plain_domain(text):
            started = True
            yield Entry(number, text)
        elif not is_comment_or_blank(text) and (started or not is_heading(unwrap(text), column)):
            for item in _read_line(number, text):
                started = started or isinstance(item, Entry)
                yield item


def _read_line(number: int, line: str) -> Iterable[Entry | BadLine]:
    text = trim(_COMMENT.split(line, 1)[0])
    words = text.split()
    if len(words) > 1 and is_address(words[0].partition("%")[0]) and _are_names(words[1:]):
        return [to_entry(number, name) for name in words[1:] if not _is_boilerplate(name)]
    if is_log_line(line):
        return read_log([(number, line)])
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    return [to_entry(number, value) for value in _values(unwrap(text))]


def _are_names(words: list[str]) -> bool:
    return all(is_host(word) or word.replace("-", "").isalnum() for word in words)


def _is_boilerplate(name: str) -> bool:
    return is_local_name(name.lower()) or is_address(name)


def _values(text: str) -> list[str]:
    """Several entries on a line, one followed by a note, or one with spaces in its path."""
    words = text.split()
    if len(words) < 2:
        return words
    words = [unwrap(word.rstrip("\"'>")) for word in words]
    first = words[0]
    if all(is_url(word) or _is_domain(word) for word in words):
        return words
    if is_url(first):
        complete = first.count("/") == 2 or first.endswith("/") or names_a_picture(first)
        noted = words[1] in ("-", "\u2013") or words[1].startswith("(")
        if complete or (noted and not names_a_picture(text)):
            return [first, *filter(is_url, words[1:])]
    elif _is_domain(first) and not names_a_picture(text) and not any(map(is_address, words)):
        return [first]
    return [text]


def _is_domain(word: str) -> bool:
    return is_host(word) and not is_address(word) and not names_a_picture(word)
