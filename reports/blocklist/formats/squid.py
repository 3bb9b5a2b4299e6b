"""Squid's `dstdomain` and `url_regex` lists, each with a second list of exceptions."""

import re
from urllib.parse import unquote

from reports.blocklist.formats.draft import (
    EXCEPTIONS,
    MAIN,
    Draft,
    ipv4_addresses,
    outside_exceptions,
    two_lists,
)
from reports.blocklist.rules import Rules, UrlEntry

MAX_PATTERN_BYTES = 1000
"""Squid cuts a longer line into several patterns, which would match other URLs."""
_SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")


def squid(rules: Rules) -> Draft:
    (blocked, excepted), addresses = two_lists(rules), ipv4_addresses(rules)
    parts = {
        MAIN: [*(f".{name}" for name in blocked), *addresses],
        EXCEPTIONS: [f".{name}" for name in excepted],
    }
    return Draft(parts, domains=len(blocked), addresses=len(addresses), exceptions=len(excepted))


def squid_urls(rules: Rules) -> Draft:
    patterns = [
        (entry.blocked, pattern) for entry in outside_exceptions(rules.urls) if (pattern := _pattern(entry))
    ]
    blocked = [pattern for is_blocked, pattern in patterns if is_blocked]
    excepted = [pattern for is_blocked, pattern in patterns if not is_blocked]
    parts = {MAIN: list(dict.fromkeys(blocked)), EXCEPTIONS: list(dict.fromkeys(excepted))}
    return Draft(parts, urls=len(blocked), exceptions=len(excepted))


def _pattern(entry: UrlEntry) -> str | None:
    """Squid undoes a URL's escapes before it matches. None if no line can spell the result."""
    if "%%" in entry.href or not unquote(entry.href, errors="surrogateescape").isprintable():
        return None
    host, slash, path = entry.place.partition("/")
    host, path = (
        _SPECIAL.sub(r"\\\g<0>", text) for text in (f"[{host}]" if ":" in host else host, slash + path)
    )
    end = "([/?]|$)" if entry.prefix else "$"
    pattern = rf"^https?://(www\.)*{host}(:[0-9]+)?{path.replace(' ', '[[:blank:]]')}{end}"
    return pattern if len(pattern.encode()) <= MAX_PATTERN_BYTES else None
