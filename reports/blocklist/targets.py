"""What an override or a check names: a domain, a URL or an image."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import unquote

from store.errors import BadValue
from store.keys import key_of
from store.names.signed_urls import without_signature
from store.names.urls import BadUrl, Url, holds_several_urls, parse_url, redact

_SHA256 = re.compile(r"(?:sha-?256:)?([0-9a-f]{64})", re.I)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/", re.I)
_BARE_IPV6 = re.compile(r"[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*", re.I)
_BOUNDARY = re.compile(r"[/?]")
_QUOTED_LENGTH = 100
_KEYED_LENGTH = 200
_KEYED_HOSTS = 10


class TargetKind(StrEnum):
    DOMAIN = "domain"
    URL = "url"
    IMAGE = "image"


class Ignored(StrEnum):
    """A part of what was typed that lists cannot hold, so that the target is wider than the text."""

    WWW = "www."
    PORT = "port"
    FRAGMENT = "fragment"


@dataclass(frozen=True, slots=True)
class Target:
    kind: TargetKind
    name: str
    """A host without `www.`, a URL (with no scheme if it was given none), or a SHA-256 in hex."""
    ignored: Ignored | None = field(default=None, compare=False)

    @property
    def identity(self) -> str:
        """The same for all spellings that lists treat alike."""
        return scope_of(url_of(self.name)) if self.kind is TargetKind.URL else self.name

    @property
    def key(self) -> int:
        return key_of(f"{self.kind} {self.identity}")

    @property
    def host(self) -> str:
        """Empty for an image."""
        return "" if self.kind is TargetKind.IMAGE else self.identity.partition("/")[0]

    def lies_in(self, other: "Target") -> bool:
        """Whether it is a part of the other, and not the whole."""
        return self.identity != other.identity and other.identity in names_around(self.identity)


def parse_target(text: str) -> Target:
    """The URL of a site's front page names the whole site."""
    text = text.strip()
    if sha256 := _SHA256.fullmatch(text):
        return Target(TargetKind.IMAGE, sha256[1].lower())
    shown = repr(redact(text)[:_QUOTED_LENGTH])
    if text.startswith(("/", "s3:", "file:")):
        raise BadValue(f"{shown} is a folder or a bucket, which no list holds. Name an image by its SHA-256.")
    if holds_several_urls(text):
        raise BadValue(f"{shown} holds several addresses. Give each by itself.")
    name = f"[{text}]" if _BARE_IPV6.fullmatch(text) else text.removeprefix("*.").removeprefix(".")
    try:
        url = url_of(name)
    except BadUrl as error:
        raise BadValue(f"{shown} is not a domain, a URL or an image's SHA-256: {error.cause}.") from None
    has_scheme = _SCHEME.match(name)
    if url.userinfo and not has_scheme:
        raise BadValue(f"{shown} looks like a mail address, not a domain.")
    ignored = Ignored.FRAGMENT if name.partition("#")[2] else None
    if url.path != "/":
        return Target(TargetKind.URL, url.href if has_scheme else url.href.partition("://")[2], ignored)
    if not ignored and url.port not in (80, 443):
        ignored = Ignored.PORT
    if not ignored and url.host.startswith("www."):
        ignored = Ignored.WWW
    return Target(TargetKind.DOMAIN, without_www(url.host), ignored)


def front_page(host: str) -> Url:
    """Any name is taken, so that a stored one that is no host name can be looked up too."""
    origin = f"https://[{host}]" if ":" in host else f"https://{host}"
    return Url(f"{origin}/", "https", host, 443, origin, "/", "")


def url_of(name: str) -> Url:
    text = name if _SCHEME.match(name) else f"https://{name}"
    # Escaping may have made a stored URL longer than the limit that it passed.
    return parse_url(text, max_bytes=max(len(text), 8192) if text.isascii() else 8192)


def without_www(host: str) -> str:
    while host.startswith("www."):
        host = host[4:]
    return host


def place_of(url: Url) -> str:
    """A URL as lists compare it: no scheme, port, `www.` or signature, and escapes undone."""
    return without_www(url.host) + unquote((without_signature(url) or url).path, errors="backslashreplace")


def plain_path(name: str) -> str:
    """A URL's path without all that some filter disregards."""
    path = re.sub(r"^https?://", "", name).partition("/")[2]
    return re.sub("/+", "/", unquote(path).partition("?")[0].lower()).strip("/")


def url_key(href: str) -> int:
    """What finds a listed URL again. See `keys_near`."""
    try:
        return key_of(f"{without_www(url_of(href).host)}/{plain_path(href)[:_KEYED_LENGTH]}")
    except BadUrl:
        return 0


def keys_near(url: Url) -> list[int]:
    """Of all listed URLs that any filter could match with this one. Some take a line for a mere prefix."""
    path = plain_path(url.href)[:_KEYED_LENGTH]
    hosts = list(domains_around(url.host))[:_KEYED_HOSTS]
    return [key_of(f"{host}/{path[:end]}") for host in hosts for end in range(len(path) + 1)]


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


def names_around(name: str) -> Iterator[str]:
    """A host or a place, then all the scopes and domains that hold it, the narrowest first."""
    host, slash, _ = name.partition("/")
    if slash:
        yield from scopes_around(name)
    yield from domains_around(host)


def domains_around(host: str) -> Iterator[str]:
    """The host, then each domain above it. An address has none."""
    yield host
    if not (host[-1:].isdigit() and host.rpartition(".")[2].isdigit()):
        while host := host.partition(".")[2]:
            yield host
