"""What a format makes of the rules."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from reports.blocklist.rules import Rules, UrlEntry
from reports.blocklist.targets import domains_around, scopes_around

MAIN = "block"
EXCEPTIONS = "allow"

Parts = dict[str, list[str]]


@dataclass(frozen=True)
class Draft:
    parts: Parts
    """The lines of each file. The first is the list proper."""
    domains: int = 0
    addresses: int = 0
    urls: int = 0
    exceptions: int = 0
    """How many of each sort it expresses."""


def with_exceptions(lines: list[str], domains: dict[str, bool]) -> Draft:
    """A single file that expresses these domains and exceptions."""
    blocked = sum(domains.values())
    return Draft({MAIN: lines}, domains=blocked, exceptions=len(domains) - blocked)


def two_lists(domains: dict[str, bool]) -> tuple[list[str], list[str]]:
    """Blocked domains and exceptions, for a filter in which an exception beats any block below it."""
    excepted = {name for name, blocked in domains.items() if not blocked}
    if not excepted:
        return list(domains), []
    outer = [name for name in domains if excepted.isdisjoint(domains_around(name.partition(".")[2]))]
    return [name for name in outer if domains[name]], [name for name in outer if not domains[name]]


def nearest_blocks(lines: Collection[str], host: str, line_of: Callable[[str, bool], str]) -> bool:
    """How a filter reads its list if the longest matching name decides."""
    for name in domains_around(host):
        for blocked in (True, False):
            if line_of(name, blocked) in lines:
                return blocked
    return False


def covers(lines: Collection[str], host: str, line_of: Callable[[str], str] = str) -> bool:
    return any(line_of(name) in lines for name in domains_around(host))


def outside_exceptions(entries: Iterable[UrlEntry]) -> list[UrlEntry]:
    """The same for URLs."""
    entries = list(entries)
    excepted = {entry.place for entry in entries if not entry.blocked}
    return [
        entry
        for entry in entries
        if not excepted or excepted.isdisjoint(list(scopes_around(entry.place))[1:])
    ]


def ipv4_addresses(rules: Rules) -> list[str]:
    return [address for address in rules.addresses if ":" not in address]
