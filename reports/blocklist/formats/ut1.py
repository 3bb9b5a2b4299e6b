"""The folder layout of the Toulouse (UT1) lists, which squidGuard and e2guardian read.

Both undo a request's escapes before they compare it, and take a line as it stands. They differ on spaces and
on nested lines, so each has its own file of URLs.
"""

import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote, unquote_to_bytes

from reports.blocklist.formats.draft import (
    Draft,
    Parts,
    covers,
    ipv4_addresses,
    outside_exceptions,
    two_lists,
)
from reports.blocklist.rules import Rules, UrlEntry
from reports.blocklist.targets import domains_around, url_of, without_www
from store.names.suffixes import is_media_name
from store.names.urls import Url

MAX_LINE_BYTES = 1000
# Control characters and bytes that are not UTF-8 fit no line, and both readers rewrite a "./".
_UNSPELLABLE = re.compile("[\x00-\x1f\x7f\udc80-\udcff]|\\./")
_SERVICE_LABEL = re.compile(r"^(?:www|web|ftp)\d*\.")


def ut1(rules: Rules) -> Draft:
    # Both readers let `allowed` beat every other category.
    (blocked, excepted), addresses = two_lists(rules.domains_with_allows), ipv4_addresses(rules)
    found = [
        (entry.blocked, line)
        for entry in outside_exceptions(rules.urls_with_allows)
        if (line := _line(entry))
    ]
    urls, excepted_urls = ([line for state, line in found if state is wanted] for wanted in (True, False))
    parts = {"adult/domains": [*blocked, *addresses], **_url_files("adult", urls)}
    parts |= {"allowed/domains": excepted, **_url_files("allowed", excepted_urls)}
    return Draft(parts, len(blocked), len(addresses), len(urls), len(excepted) + len(excepted_urls))


def squidguard_blocks(parts: Parts, url: Url) -> bool:
    seen = tuple(_as_squidguard(host + url.path) for host in (url.host, _SERVICE_LABEL.sub("", url.host)))
    return _blocks(
        parts, url, lambda folder: any(one.startswith(tuple(parts[f"{folder}/urls"])) for one in seen)
    )


def e2guardian_blocks(parts: Parts, url: Url) -> bool:
    seen = [_as_e2guardian(host + url.path) + "/" for host in domains_around(url.host)]

    def has_url(folder: str) -> bool:
        lines = parts[f"{folder}/urls.e2guardian"]
        starts = tuple(line.rstrip("/") + boundary for line in lines for boundary in "/?&=")
        return any(one.startswith(starts) for one in seen)

    return _blocks(parts, url, has_url)


def _blocks(parts: Parts, url: Url, has_url: Callable[[str], bool]) -> bool:
    adult, allowed = (
        covers(parts[f"{one}/domains"], url.host) or has_url(one) for one in ("adult", "allowed")
    )
    return adult and not allowed


def _url_files(folder: str, lines: list[str]) -> Parts:
    """Both compare a request only with a line near it in order, so a longer line would hide its prefix."""
    for_squidguard = _outermost(map(_as_squidguard, lines), str.startswith)
    for_e2guardian = _outermost(
        map(_as_e2guardian, lines), lambda line, outer: outer.endswith("/") and line.startswith(outer)
    )
    return {f"{folder}/urls": for_squidguard, f"{folder}/urls.e2guardian": for_e2guardian}


def _outermost(lines: Iterable[str], lies_in: Callable[[str, str], bool]) -> list[str]:
    found: list[str] = []
    for line in sorted(set(lines)):
        if not found or not lies_in(line, found[-1]):
            found.append(line)
    return found


def _as_squidguard(line: str) -> str:
    """A space would end the line, which would then match far more."""
    path, mark, query = _decoded(line).replace(" ", "%20").partition("?")
    return re.sub(r"(?<!:)//+", "/", path) + mark + query


def _as_e2guardian(line: str) -> str:
    return re.sub("//+", "/", _decoded(line))


def _decoded(line: str) -> str:
    """In lower case, as far as that is ASCII."""
    return unquote_to_bytes(line).lower().decode(errors="surrogateescape")


def _line(entry: UrlEntry) -> str | None:
    """Still escaped. Entries are raw prefixes: `?id=1` would block `?id=12`. A folder or an image is safe."""
    url = url_of(entry.href)
    line, plain = without_www(url.host) + url.path, unquote(url.path, errors="surrogateescape")
    if ":" in url.host or len(line) > MAX_LINE_BYTES or _UNSPELLABLE.search(plain) or plain.endswith(" "):
        return None
    if is_media_name(plain):
        return line
    if "." in url.path.rpartition("/")[2]:  # A page: with a slash added, it would match nothing.
        return None if entry.blocked else line
    return line.rstrip("/") + "/" if entry.prefix else None
