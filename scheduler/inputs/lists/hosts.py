"""The host that a visit went to, without anything that tells who went there or what for."""

import re
from functools import lru_cache
from ipaddress import ip_address, ip_network

from store.names.top_level_domains import has_known_suffix
from store.names.urls import MAX_HOST_LENGTH, BadUrl, is_address, is_host_name, parse_url

_AUTHORITY = re.compile(r"(?:[a-z][a-z0-9+.-]*+://)?(?:[^/?#]*@)?([^/?#@]++)", re.I)
_LOCAL_SUFFIXES = (".arpa", ".local", ".localdomain", ".localhost", ".lan", ".home", ".internal", "fritz.box")
_LOCAL_NETWORKS = [
    *map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16")),
    *map(ip_network, ("0.0.0.0/8", "127.0.0.0/8", "::/127", "fc00::/7", "fe80::/10")),
]
_CACHED_HOSTS = 16384


def host_in(target: str) -> str | None:
    """The host of a URL, of `host:port` or of a name, as a URL would spell it."""
    authority = _AUTHORITY.match(target)
    if authority is None or len(authority[1]) > MAX_HOST_LENGTH + len(".:65535"):
        return None
    return _canonical(authority[1])


@lru_cache(maxsize=_CACHED_HOSTS)
def _canonical(authority: str) -> str | None:
    if is_host_name(name := authority.removesuffix(".")) and "xn--" not in name:
        return name  # parsing would take most of the time that a line of a log may cost
    try:
        host = parse_url(f"http://{authority}/").host
    except BadUrl:
        return None
    return f"[{host}]" if ":" in host else host


def is_local_name(name: str) -> bool:
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)


@lru_cache(maxsize=_CACHED_HOSTS)
def is_local(host: str) -> bool:
    """Such a host is no web site, and often names a person's device or spells its address."""
    if is_address(address := host.strip("[]")):
        parsed = ip_address(address)
        return any(parsed in network for network in _LOCAL_NETWORKS)
    return is_local_name(host) or not has_known_suffix(host)


def is_public_name(text: str) -> bool:
    """Whether this starts with a domain, and is not merely shaped like one, as the user name `j.smith` is."""
    host = host_in(text)
    return host is not None and has_known_suffix(host)
