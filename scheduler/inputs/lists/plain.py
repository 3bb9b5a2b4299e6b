"""Lists with one entry a line: typed by hand, hosts files, and the lists that filters load."""

import re
from collections.abc import Iterable, Iterator

from scheduler.inputs.lists.columns import is_heading, refuse_list_of_people
from scheduler.inputs.lists.entries import (
    PLAIN_URL,
    BadLine,
    Entry,
    Fault,
    Line,
    Side,
    is_comment_or_blank,
    is_host,
    is_url,
    names_a_picture,
    to_entry,
    trim,
    unwrap,
)
from scheduler.inputs.lists.hosts import is_local, is_local_name, is_public_name
from scheduler.inputs.lists.logs.reader import LogReader, programs_in
from scheduler.inputs.lists.rules import SINKHOLES, FilterRule, RuleReader
from store.names.urls import is_address, is_host_name

_PLAIN_DOMAIN = re.compile(r"[a-z0-9][a-z0-9.-]{0,200}\.[a-z]{2,24}")
# How nearly all lines of the long public lists look. The careful way takes ten times as long.
_PLAIN_BLOCK = re.compile(
    r"(?:0\.0\.0\.0|127\.0\.0\.1)\s++(D)|\|\|(D)\^|(?:local|server|address)=/(D)/|"
    r'local-zone: "(D)\.?" always_nxdomain'.replace("D", _PLAIN_DOMAIN.pattern)
)
_BULLET = re.compile(r"(?:[-*\u2022\u2013]|\d{1,6}[.)])\s++")
_COMMENT = re.compile(r"\s(?:#(?!\d)|//\s)")


def read_plain(lines: Iterable[Line], column: str | None, side: Side | None) -> Iterator[Entry | BadLine]:
    """`side` is for the lines that do not tell their own."""
    is_plain_url, is_plain_domain, rules = PLAIN_URL.fullmatch, _PLAIN_DOMAIN.fullmatch, RuleReader()
    started = False
    for number, line in lines:
        text = line.strip()
        if is_plain_url(text) or is_plain_domain(text):
            started = True
            yield Entry(number, text, side)
        elif (name := _plain_block(text)) is not None:
            started = True
            yield Entry(number, name, Side.BLOCK)
        elif not is_comment_or_blank(text) and (started or not is_heading(unwrap(text), column)):
            if not started and column is None:
                refuse_list_of_people(unwrap(text))
            rule = rules.rule(trim(text))
            for item in _read_rule(number, rule, side) if rule else _read_line(number, text, side):
                started = started or isinstance(item, Entry)
                yield item


def _plain_block(text: str) -> str | None:
    found = _PLAIN_BLOCK.fullmatch(text)
    name = found[found.lastindex or 0] if found else ""
    return name if is_host_name(name) and not is_local_name(name) else None


def _read_rule(number: int, rule: FilterRule, side: Side | None) -> Iterable[Entry | BadLine]:
    if rule.names is None or not all(is_host(name) or is_url(name) for name in rule.names):
        return [BadLine(number, f"a rule of {rule.syntax} that neither just blocks a name nor excepts it")]
    return [to_entry(number, name, own or side) for name, own in rule.names.items()]


def _read_line(number: int, line: str, side: Side | None) -> Iterable[Entry | BadLine]:
    text = trim(_COMMENT.split(line, 1)[0])
    words = text.split()
    if len(words) > 1 and is_address(words[0].partition("%")[0]) and _are_names(words[1:]):
        names = [name for name in words[1:] if not _is_boilerplate(name)]
        if words[0] in SINKHOLES:
            return [to_entry(number, name, Side.BLOCK) for name in names]
        if all(map(is_public_name, names)):  # and not a client's address with its user's name
            return [to_entry(number, name, side) for name in names]
        return [BadLine(number, Fault.NO_TARGET)]
    if len(words) > 1 and programs_in([Line(number, line)]) is not None:
        items = LogReader().read([Line(number, line)])
        return [item for item in items if isinstance(item, BadLine) or not is_local(item.text)]
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    if _has_columns(text):
        return [BadLine(number, "columns set apart by blanks; save the table as CSV")]
    return [to_entry(number, value, side) for value in _values(unwrap(text))]


def _has_columns(text: str) -> bool:
    """Then the first word may be a person's name, however much it looks like a domain."""
    first, second, *_ = *text.split(), "", ""
    return _is_domain(first) and (is_url(second) or (_is_domain(second) and f"{first} {second}" not in text))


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
    if all(map(is_url, words)) or all(map(_is_domain, words)):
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
    """Among other words, a name such as `j.smith` is more likely a person's."""
    return is_host(word) and is_public_name(word) and not names_a_picture(word)
