"""Configuration for dnsmasq and Unbound. In both, the longest matching name of any list decides."""

from reports.blocklist.formats.draft import MAIN, Draft, Parts, nearest_blocks, with_exceptions
from reports.blocklist.rules import Rules
from store.names.urls import Url


def dnsmasq(rules: Rules) -> Draft:
    domains = rules.domains_with_allows
    return with_exceptions([_server(name, blocked) for name, blocked in domains.items()], domains)


def unbound(rules: Rules) -> Draft:
    domains = rules.domains_with_allows
    return with_exceptions(["server:", *(_zone(name, blocked) for name, blocked in domains.items())], domains)


def dnsmasq_lines(domains: list[str]) -> list[str]:
    return [_server(name, True) for name in domains]


def unbound_lines(domains: list[str]) -> list[str]:
    return [_zone(name, True) for name in domains]


def dnsmasq_blocks(parts: Parts, url: Url) -> bool:
    return nearest_blocks(parts[MAIN], url.host, _server)


def unbound_blocks(parts: Parts, url: Url) -> bool:
    return nearest_blocks(parts[MAIN], url.host, _zone)


def _server(name: str, blocked: bool) -> str:
    return f"local=/{name}/" if blocked else f"server=/{name}/#"


def _zone(name: str, blocked: bool) -> str:
    return f'local-zone: "{name}." {"always_nxdomain" if blocked else "always_transparent"}'
