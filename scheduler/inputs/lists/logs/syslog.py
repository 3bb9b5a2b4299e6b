"""The prefixes that syslog puts before a program's own line."""

import re
from typing import NamedTuple

_PRIORITY = r"(?:(?:\d++ )?<\d{1,3}>)?"
_STRUCTURED_DATA = r'(?:\[(?:[^\]"]++|"(?:[^"\\]++|\\.)*+")*+\])++'
_RFC_5424 = rf"1 (?:\d{{4}}-\S++|-) \S++ (\S++) \S++ \S++ (?:-|{_STRUCTURED_DATA}) \ufeff?"
# With the variants of rsyslog and journalctl (an ISO time) and of OpenWrt (weekday, year and facility).
_TIME = r"(?:(?:\w{3} )?[^\W\d]{3} ++\d\d? \d\d:\d\d:\d\d[.\d]*+(?: \d{4}(?= ))?|\d{4}-\d\d-\d\dT[\d:.+Z-]++)"
_RFC_3164 = rf"{_TIME} (?:[^\s\[]++(?<!:) ){{0,2}}([^\s\[:]++)(?:\[[\w:]++\]:?|:) "
_PREFIX = re.compile(f"{_PRIORITY}(?:{_RFC_5424}|{_RFC_3164})")


class Message(NamedTuple):
    program: str | None
    """None if the line has no prefix."""
    text: str


def without_prefix(line: str) -> Message:
    line = line.lstrip("\0")  # rotation by copytruncate, or a crash, leaves a run of them
    if prefix := _PREFIX.match(line):
        # rsyslog writes a tab as its octal number.
        return Message(prefix[1] or prefix[2], line[prefix.end() :].replace("#011", "\t").lstrip(" "))
    return Message(None, line)
