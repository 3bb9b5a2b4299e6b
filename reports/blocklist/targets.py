"""What an override or a check names: a domain, a URL or an image."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

from store.errors import BadValue
from store.names.urls import BadUrl, Url, parse_url, redact

_SHA256 = re.compile(r"(?:sha-?256:)?([0-9a-f]{64})", re.I)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/", re.I)
_BARE_IPV6 = re.compile(r"[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*", re.I)
_BOUNDARY = re.compile(r"[/?]")
_QUOTED_LENGTH = 100


class TargetKind(StrEnum):
    DOMAIN = "domain"
    URL = "url"
    IMAGE = "image"


class Target(NamedTuple):
    kind: TargetKind
    name: str
    """A host without `www.`, a URL (with no scheme if it was given none), or a SHA-256 in hex."""

    @property
    def identity(self) -> str:
        """The same for all spellings that lists treat alike."""
        return scope_of(url_of(self.name)) if self.kind is TargetKind.URL else self.name


def parse_target(text: str) -> Target:
    """The URL of a site's front page names the whole site."""
    text = text.strip()
    if sha256 := _SHA256.fullmatch(text):
        return Target(TargetKind.IMAGE, sha256[1].lower())
    shown = repr(redact(text)[:_QUOTED_LENGTH])
    if text.startswith(("/", "s3:", "file:")):
        raise BadValue(f"{shown} is a folder or a bucket, which no list holds. Name an image by its SHA-256.")
    name = f"[{text}]" if _BARE_IPV6.fullmatch(text) else text.removeprefix("*.").removeprefix(".")
    try:
        url = url_of(name)
    except BadUrl as error:
        cause = str(error).partition(":")[0]
        raise BadValue(f"{shown} is not a domain, a URL or an image's SHA-256: {cause}.") from None
    has_scheme = _SCHEME.match(name)
    if url.userinfo and not has_scheme:
        raise BadValue(f"{shown} looks like a mail address, not a domain.")
    if url.path == "/":
        return Target(TargetKind.DOMAIN, without_www(url.host))
    return Target(TargetKind.URL, url.href if has_scheme else url.href.partition("://")[2])


def url_of(name: str) -> Url:
    text = name if _SCHEME.match(name) else f"https://{name}"
    # Escaping may have made a stored URL longer than the limit that it passed.
    return parse_url(text, max_bytes=max(len(text), 8192) if text.isascii() else 8192)


def without_www(host: str) -> str:
    while host.startswith("www."):
        host = host[4:]
    return host


def place_of(url: Url) -> str:
    """A URL as lists compare it: no scheme, port or `www.`, and escapes undone."""
    return without_www(url.host) + unquote(url.path, errors="backslashreplace")


def scope_of(url: Url) -> str:
    """The place of a URL that stands for all below it too."""
    place = place_of(url)
    return place if "?" in place else place.rstrip("/") or place


def scopes_around(place: str) -> Iterator[str]:
    """The scopes that hold this place, the narrowest first. `/a` holds `/a/b` and `/a?b`, but not `/ab`."""
    yield place
    start, query = place.find("/") + 1, place.find("?")
    ends = [
        found.start() for found in _BOUNDARY.finditer(place, start, query + 1 if query >= 0 else len(place))
    ]
    yield from (place[:end] for end in reversed(ends))


def domains_around(host: str) -> Iterator[str]:
    """The host, then each domain above it. An address has none."""
    yield host
    if not (host[-1:].isdigit() and host.rpartition(".")[2].isdigit()):
        while host := host.partition(".")[2]:
            yield host
