"""What a line of a log says, whichever program wrote it."""

from enum import StrEnum
from typing import NamedTuple

_WEB_QUERY_TYPES = frozenset({"A", "AAAA", "HTTPS", "type=65", "TYPE65", "query-65"})


class Program(StrEnum):
    SQUID = "Squid"
    DNSMASQ = "dnsmasq"
    UNBOUND = "Unbound"
    BIND = "BIND"
    ADGUARD_HOME = "AdGuard Home"
    ZEEK = "Zeek"


class Request(NamedTuple):
    program: Program
    target: str = ""
    """A name, `host:port` or a URL. Empty for a line of that program that asks for no web site."""
    client: str = ""


class Asked(NamedTuple):
    host: str
    asker: int
    """Tells one client from another, within this process only. It is never stored."""


def query(program: Program, name: object, record_type: object, client: object = "") -> Request:
    """A DNS query, which counts only if a browser would make it."""
    for_the_web = isinstance(name, str) and str(record_type) in _WEB_QUERY_TYPES and not name.startswith("_")
    return Request(program, str(name) if for_the_web else "", str(client))
