"""Canonical http(s) URLs by the WHATWG rules, and checks on host names."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple

import ada_url

MAX_URL_BYTES = 8192
MAX_HOST_LENGTH = 253
_QUOTED_LENGTH = 100

# Underscores and hyphens at a label's edge are not in RFC 1123, but real sites have them and filters
# take them. A leading hyphen could pass for an option; a numeric last label is an address to a browser.
_HOST_NAME = re.compile(r"(?!-)(?:[a-z0-9_-]{1,63}\.)*(?![0-9]+\Z|0x[0-9a-f]*\Z)[a-z0-9_-]{1,63}")
# A path and query that the WHATWG rules would leave as they are: nothing to escape, no dot segment.
_PLAIN = re.compile(r"(https?://[a-z0-9.-]++(?::[0-9]++)?)((?:/(?!\.|%2[eE])[\w!$%&()*+,.:;=?@~-]*+)+)", re.A)
_ANOTHER_URL = re.compile(r"\shttps?://", re.I)
_CANONICAL = re.compile(r"(https?://)(?:([^/@]*+)@)?([^/]++)([^#]*+)")
# After a scheme, all up to the authority's last "@", or up to any "@" if a "/", "?" or "#" cuts a password.
_CREDENTIALS = re.compile(
    r"""(?P<start>:[/\\]{2,}+|\bhttps?:[/\\]?+(?![/\\]))
        (?: (?:(?!https?:)[^\s/?\#\\])*@
          | [^\s/?\#:@\[]*+:(?![0-9]*+[/?\#])(?:(?!:[/\\]{2}|https?:)\S)*@ )""",
    re.I | re.X,
)
_BARE_CREDENTIALS = re.compile(r"""(?P<start>(?<![^\s"'(<=,;])(?://)?)[\w.%+~-]++:(?![/\\])[^\s/:]*@""")


class BadUrl(ValueError):
    """The text is not a usable http(s) URL. The message never holds credentials."""

    def __init__(self, cause: str, quotation: str = "") -> None:
        """The cause alone is safe to show where the text may hold a token or a person's name."""
        super().__init__(f"{cause}: {quotation!r}" if quotation else cause)
        self.cause, self.quotation = cause, quotation


class Url(NamedTuple):
    href: str  # origin + path: no fragment, no credentials
    scheme: str
    host: str  # lower-case ASCII, no trailing dot, IPv6 without brackets
    port: int  # the scheme's default if none was written
    origin: str
    path: str  # with the query
    userinfo: str  # "user:password", still percent-encoded, or ""


def parse_url(text: str, base: str | None = None, max_bytes: int = MAX_URL_BYTES) -> Url:
    """Parse as a browser would, relative to `base` if given. The limit holds before and after escaping."""
    if len(text) > max_bytes:
        raise _too_long(max_bytes)
    try:
        if plain := _PLAIN.fullmatch(text):
            origin, path = plain.groups()
            userinfo = ""
        else:
            origin, path, userinfo = _split(text, base)
        scheme, host, port, origin = _parse_origin(origin)
    except BadUrl as error:
        raise BadUrl(error.cause, _quotation(text)) from None
    href = origin + path
    if len(href) > max_bytes:
        raise _too_long(max_bytes)
    return Url(href, scheme, host, port, origin, path, userinfo)


def is_host_name(text: str) -> bool:
    """Whether this is a lower-case ASCII DNS name, without trailing dot, that any list format can hold."""
    return len(text) <= MAX_HOST_LENGTH and _HOST_NAME.fullmatch(text) is not None


def is_address(text: str) -> bool:
    """Whether this is an IPv4 or IPv6 address, without brackets or zone."""
    if not (text[-1:].isdigit() or ":" in text) or "%" in text:
        return False
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def holds_several_urls(text: str) -> bool:
    """A browser would take them for one URL with blanks in its path."""
    return _ANOTHER_URL.search(text.strip()) is not None


def redact(text: str) -> str:
    """The text without the `user:password@` of any URL in it, whatever the scheme."""
    if "@" not in text:
        return text
    return _BARE_CREDENTIALS.sub(r"\g<start>", _CREDENTIALS.sub(r"\g<start>", text))


def _split(text: str, base: str | None) -> tuple[str, str, str]:
    """Origin, path and credentials, in canonical form."""
    try:
        href = ada_url.URL(text, base).href
    except ValueError:
        raise BadUrl("not a valid URL") from None
    parts = _CANONICAL.match(href)
    if parts is None:
        raise BadUrl("not an http or https URL")
    start, userinfo, authority, path = parts.groups("")
    return start + authority, path, userinfo if ":" in userinfo or not userinfo else userinfo + ":"


@lru_cache(maxsize=16384)
def _parse_origin(text: str) -> tuple[str, str, int, str]:
    origin = _split(text, None)[0]
    scheme, _, authority = origin.partition("://")
    host, _, port = authority.rpartition(":")
    if not (host and port.isdigit()):
        host, port = authority, "443" if scheme == "https" else "80"
    host = host.strip("[]").removesuffix(".")
    if not (is_host_name(host) or is_address(host)):
        raise BadUrl("not a valid host name")
    return scheme, host, int(port), origin


def _too_long(max_bytes: int) -> BadUrl:
    return BadUrl(f"the URL is longer than the limit of {max_bytes} bytes")


def _quotation(text: str) -> str:
    """In a broken URL nobody can tell where the credentials begin, so all before the last "@" goes."""
    _, at, rest = text.rpartition("@")
    return "...@" * len(at) + rest[:_QUOTED_LENGTH]
