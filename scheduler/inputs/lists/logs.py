"""Squid, dnsmasq (Pi-hole) and Unbound logs. Only the host that was asked for leaves this module.

Client addresses and user names identify people, and replaying a person's URL can trigger a one-time link.
"""

import re
from collections.abc import Iterable, Iterator

from scheduler.inputs.lists.entries import BadLine, Entry, Line, bad_line, is_comment_or_blank
from store.names.urls import BadUrl, is_host_name, parse_url

_SQUID_NATIVE = re.compile(
    r"(?<!\S)\d{9,10}\.\d{3}\s++-?\d++\s++(?P<client>\S++)\s++[A-Z_]++/\d{3}\s++\d++\s++\S++\s++(?P<url>\S++)"
)
_SQUID_COMMON = re.compile(
    r'\s*+(?P<client>\S++) \S++ [^\[]{1,200}+\[\d\d/\w{3}/\d{4}:[^\]]{8,20}\] "\S++ (?P<url>[^\s"]++)'
)
_AUTHORITY = re.compile(r"(?:[a-z]++://(?:[^/?#]*@)?|(?=[^/]*:\d++\Z))([^/?#@]++)", re.I)
_DNSMASQ = re.compile(r"(?:^|\s)(?:dnsmasq(?:-\w++)?|pihole-FTL)(?:\[\d++\])?: ")
_QUERY = re.compile(r"\squery\[(?P<type>[\w=]++)\]\s++(?P<name>\S++)\s++from\s")
_UNBOUND = re.compile(r"(?:^|\s)unbound(?:\[\d++(?::\w++)?\]:?|:) ")
_UNBOUND_QUERY = re.compile(r" (?:info|query): [0-9a-f.:]++ (?P<name>\S++) (?P<type>\w++) IN\s*+\Z")
_WEB_QUERY_TYPES = frozenset({"A", "AAAA", "HTTPS", "type=65", "TYPE65"})
_LOCAL_SUFFIXES = (".arpa", ".local", ".localdomain", ".localhost", ".lan", ".home", ".internal")


def is_log_line(text: str) -> bool:
    found = _SQUID_NATIVE.search(text) or _SQUID_COMMON.match(text) or _is_from_a_resolver(text)
    return bool(found) and not is_comment_or_blank(text)


def is_local_name(name: str) -> bool:
    """Such names are no web sites, and often name a person's device or spell its address."""
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)


def read_log(lines: Iterable[Line]) -> Iterator[Entry | BadLine]:
    """One entry for each request or query, so that traffic can be counted."""
    for number, text in lines:
        if request := _SQUID_NATIVE.search(text) or _SQUID_COMMON.match(text):
            if request["url"].startswith("/"):
                yield BadLine(number, "the request names no host; is this a web server's log?")
            elif host := _requested_host(request["url"], request["client"]):
                yield Entry(number, host)
        elif _is_from_a_resolver(text):
            if host := _queried_host(text):
                yield Entry(number, host)
        elif not is_comment_or_blank(text):
            yield bad_line(number, text, "not a line of a proxy or DNS log, as others in this file are")


def _requested_host(target: str, client: str) -> str | None:
    authority = _AUTHORITY.match(target)
    if authority is None:
        return None  # Squid's own notes, such as "error:invalid-request"
    try:
        host = parse_url(f"http://{authority[1]}/").host
    except BadUrl:
        return None
    if host == client.lower():
        return None
    if ":" in host:
        return f"[{host}]"
    return None if is_local_name(host) else host


def _is_from_a_resolver(text: str) -> bool:
    return bool(_DNSMASQ.search(text) or _UNBOUND.search(text))


def _queried_host(text: str) -> str | None:
    query = _QUERY.search(text) or _UNBOUND_QUERY.search(text)
    if query is None or query["type"] not in _WEB_QUERY_TYPES:
        return None
    name = query["name"].lower().removesuffix(".")
    return name if is_host_name(name) and not is_local_name(name) and name[0] != "_" else None
