"""Squid's `dstdomain` and `url_regex` lists, each with a second list of exceptions.

The recipe applies an exception only to pixsieve's own lists, so a clean subdomain can have one.
"""

import re
from urllib.parse import unquote

from reports.blocklist.formats.draft import (
    EXCEPTIONS,
    MAIN,
    Draft,
    Parts,
    covers,
    ipv4_addresses,
    outside_exceptions,
    two_lists,
)
from reports.blocklist.rules import Rules, UrlEntry
from store.names.urls import Url

MAX_PATTERN_BYTES = 1000
"""Squid cuts a longer line into several patterns, which would match other URLs."""
_SPACE = "[[:blank:]]"
_SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")


def squid(rules: Rules) -> Draft:
    (blocked, excepted), addresses = two_lists(rules.domains), ipv4_addresses(rules)
    parts = {
        MAIN: [*lines_for(blocked), *addresses],
        EXCEPTIONS: lines_for(excepted),
    }
    return Draft(parts, domains=len(blocked), addresses=len(addresses), exceptions=len(excepted))


def lines_for(domains: list[str]) -> list[str]:
    return [f".{name}" for name in domains]


def squid_urls(rules: Rules) -> Draft:
    patterns = [
        (entry.blocked, pattern) for entry in outside_exceptions(rules.urls) if (pattern := _pattern(entry))
    ]
    blocked = [pattern for is_blocked, pattern in patterns if is_blocked]
    excepted = [pattern for is_blocked, pattern in patterns if not is_blocked]
    parts = {MAIN: list(dict.fromkeys(blocked)), EXCEPTIONS: list(dict.fromkeys(excepted))}
    return Draft(parts, urls=len(blocked), exceptions=len(excepted))


def domains_block(parts: Parts, url: Url) -> bool:
    listed = url.host in parts[MAIN] or covers(parts[MAIN], url.host, ".{}".format)
    return listed and not covers(parts[EXCEPTIONS], url.host, ".{}".format)


def urls_block(parts: Parts, url: Url) -> bool:
    return _matches(parts[MAIN], url) and not _matches(parts[EXCEPTIONS], url)


def both_block(domains: Parts, urls: Parts, url: Url) -> bool:
    """By the recipe that loads both formats."""
    return urls_block(urls, url) or (domains_block(domains, url) and not _matches(urls[EXCEPTIONS], url))


def _matches(patterns: list[str], url: Url) -> bool:
    seen = unquote(url.href, errors="surrogateescape")
    return any(re.search(pattern.replace(_SPACE, " "), seen) for pattern in patterns)


def _pattern(entry: UrlEntry) -> str | None:
    """Squid undoes a URL's escapes before it matches. None if no line can spell the result."""
    if "%%" in entry.href or not unquote(entry.href, errors="surrogateescape").isprintable():
        return None
    host, slash, path = entry.place.partition("/")
    end = "([/?]|$)" if entry.prefix else "$"
    if entry.signed and not entry.prefix:
        # The signature may stand anywhere among the other fields, and is new at every visit.
        path, _, query = path.partition("?")
        fields = "&".join(f"(.*&)?{_escaped(field)}" for field in query.split("&"))
        end = rf"\?{fields}(&|$)" if query else r"(\?|$)"
    pattern = rf"^https?://(www\.)*{_escaped(f'[{host}]' if ':' in host else host)}(:[0-9]+)?"
    pattern += _escaped(slash + path) + end
    return pattern if len(pattern.encode()) <= MAX_PATTERN_BYTES else None


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text).replace(" ", _SPACE)
