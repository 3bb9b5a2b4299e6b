"""What subscribed lists say. Each list's exceptions are exceptions from that list alone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from reports.blocklist.name_set import (
    DOT,
    NameSet,
    entry_in,
    family_range,
    host_for,
    hosts_for,
    key_for,
    merged,
)
from reports.blocklist.targets import domains_around

OWN = ""
"""In place of a list's name: our own adult hosts, if they are so many that they are packed too."""


class Version(NamedTuple):
    id: int
    names: NameSet


@dataclass(frozen=True)
class Listings:
    """Most names of a large list have nothing to do with any other rule. Those stay in `whole`."""

    entries: dict[str, dict[str, bool]] = field(default_factory=dict)
    """By list: the domains and URLs that rules must weigh, and whether each is blocked."""
    whole: Mapping[str, Version] = field(default_factory=dict)
    weighed: frozenset[str] = frozenset()
    """The keys of the hosts in `entries`."""

    def plain_block(self, host: str) -> tuple[str, str] | None:
        """The list and the domain that block a host, for one that no other rule touches."""
        for domain in domains_around(host) if self.whole else ():
            key = key_for(domain)
            for name, version in self.whole.items():
                if key in version.names:
                    return name, domain
        return None

    def plain_domains(self, *, outermost: bool) -> Iterator[list[str]]:
        """The blocked domains that are not in `entries`, a few hundred at a time."""
        cover = "\n"
        for run in merged([version.names for version in self.whole.values()]):
            keys = []
            for key in run:
                if not (key.startswith(cover) or key in self.weighed or "\t" in key):
                    keys.append(key)
                    cover = key + DOT if outermost else cover
            if keys:
                yield hosts_for(keys)

    @property
    def digest(self) -> bytes:
        """It differs whenever the plain domains may."""
        ids = sorted(version.id for version in self.whole.values())
        return sha256(repr([ids, sorted(self.weighed)]).encode()).digest() if ids else b""


def split_listings(whole: Mapping[str, Version], hosts: Iterable[str]) -> Listings:
    """Take out every listed name that lies at, above or below one of these hosts, an exception or a URL."""
    if not whole:
        return Listings()
    sets = [version.names for version in whole.values()]
    special = {host_for(line.partition("\t")[0]) for names in sets for line in names.special_lines}
    entries: dict[str, dict[str, bool]] = {name: {} for name in whole}
    weighed, taken = set(), set()
    for host in (host for group in (special, hosts) for host in group):
        *below, top = key, *_ = [key_for(domain) for domain in domains_around(host)]
        key = next((one for one in (top, *reversed(below)) if any(one in names for names in sets)), key)
        if key not in taken:
            for name, version in whole.items():
                for line in version.names.between(*family_range(key)):
                    entries[name].update([entry_in(line)])
                    weighed.add(line.partition("\t")[0])
                    taken.add(key)
    return Listings(entries, whole, frozenset(weighed))
