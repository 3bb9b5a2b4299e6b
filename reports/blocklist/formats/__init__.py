"""The list formats. Each turns the rules into lines; docs/filters.md says how filters load them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from hashlib import sha256

from reports.blocklist.formats import adblock, nftables, plain, resolvers, rpz, squid, ut1
from reports.blocklist.formats.draft import EXCEPTIONS, Draft, Parts
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.rules import Rules, with_www
from store.errors import NotFound
from store.names.urls import Url

CHUNK_LINES = 5000
NO_ENTRIES = "pixsieve: no entries"


class Reader(StrEnum):
    """What loads a format."""

    DNS = "dns"
    PROXY = "proxy"
    OTHER = "other"
    """A firewall, a script, or a proxy that has only half of its lists."""


@dataclass(frozen=True)
class Format:
    draft: Callable[[Rules], Draft]
    blocks: Callable[[Parts, Url], bool]
    """What its reader makes of the draft's lines, if it sees this much of a request."""
    reader: Reader
    comment: str | None = "#"
    exact_names: bool = False
    head: Callable[[int], str] = lambda serial: ""
    plain: Callable[[list[str]], list[str]] | None = None
    """The lines for blocked domains that no other rule touches, if it holds domains."""


FORMATS: dict[str, Format] = {
    ListFormat.DOMAINS: Format(
        plain.domains, plain.domains_block, Reader.DNS, None, exact_names=True, plain=with_www
    ),
    ListFormat.URLS: Format(plain.urls, plain.urls_block, Reader.OTHER, None),
    ListFormat.HOSTS: Format(
        plain.hosts, plain.hosts_block, Reader.DNS, exact_names=True, plain=plain.hosts_lines
    ),
    ListFormat.ADBLOCK: Format(adblock.adblock, adblock.blocks, Reader.DNS, "!", plain=adblock.lines_for),
    ListFormat.ADGUARD: Format(adblock.adguard, adblock.blocks, Reader.DNS, "!", plain=adblock.lines_for),
    ListFormat.DNSMASQ: Format(
        resolvers.dnsmasq, resolvers.dnsmasq_blocks, Reader.DNS, plain=resolvers.dnsmasq_lines
    ),
    ListFormat.UNBOUND: Format(
        resolvers.unbound, resolvers.unbound_blocks, Reader.DNS, plain=resolvers.unbound_lines
    ),
    ListFormat.RPZ: Format(rpz.rpz, rpz.blocks, Reader.DNS, ";", head=rpz.head, plain=rpz.lines_for),
    ListFormat.SQUID: Format(squid.squid, squid.domains_block, Reader.OTHER, plain=squid.lines_for),
    ListFormat.SQUID_URLS: Format(squid.squid_urls, squid.urls_block, Reader.OTHER),
    ListFormat.UT1: Format(ut1.ut1, ut1.squidguard_blocks, Reader.PROXY, plain=list),
    ListFormat.NFTABLES: Format(nftables.nftables, nftables.blocks, Reader.OTHER),
}


class ListText:
    """A format's files. They are given out in chunks, because a subscribed list may be very long."""

    def __init__(self, name: str, rules: Rules, serial: int) -> None:
        self._name, self._format, self._rules, self._serial = name, FORMATS[name], rules, serial
        self._draft = self._format.draft(rules)
        self.names = list(self._draft.parts)
        """Of its files, the list proper first: `block` and maybe `allow`, or UT1's paths."""
        self.has_plain = bool(self._format.plain and next(self._plain_domains(), None))
        """Whether it holds subscribed names beyond those that its rules weigh."""
        self.filled = [part for part, lines in self._draft.parts.items() if lines or self._takes_plain(part)]
        """The parts that have any lines of their own."""

    def chunks(self, part: str) -> Iterator[str]:
        """Each ends a line. The first holds all of a zone's head."""
        if part == self.names[0] and (head := self._format.head(self._serial)):
            yield head
        yield from self._own_chunks(part)
        if self._format.plain and self._takes_plain(part):
            for lines in filter(None, map(self._format.plain, self._plain_domains())):
                yield "\n".join(lines) + "\n"

    @property
    def parts(self) -> dict[str, str]:
        return {part: "".join(self.chunks(part)) for part in self.names}

    @property
    def text(self) -> str:
        return "".join(self.chunks(self.names[0]))

    @cached_property
    def digest(self) -> str:
        """The same for the same entries, whatever a zone's serial: an ETag."""
        digest = sha256(self._name.encode() + b"\0")
        for part in self.names:
            for chunk in self._own_chunks(part):
                digest.update(chunk.encode())
            digest.update(b"\0")
        digest.update(self._rules.listings.digest * self.has_plain)
        return digest.hexdigest()[:32]

    @cached_property
    def entries(self) -> dict[str, int]:
        """How many domains, addresses, urls and exceptions it holds."""
        found = {sort: getattr(self._draft, sort) for sort in ("domains", "addresses", "urls", "exceptions")}
        return found | {"domains": found["domains"] + self._plain_count * self.has_plain}

    @cached_property
    def left_out(self) -> dict[str, int]:
        """How many of each the format cannot express."""
        rules = self._rules
        domains, urls = sum(rules.domains.values()), sum(entry.blocked for entry in rules.urls)
        wanted = {
            "domains": domains + self._plain_count,
            "addresses": len(rules.addresses),
            "urls": urls + rules.private_urls,
            "exceptions": len(rules.domains) - domains + len(rules.urls) - urls,
        }
        return {sort: max(wanted[sort] - self.entries[sort], 0) for sort in wanted}

    @cached_property
    def _plain_count(self) -> int:
        return sum(map(len, self._rules.listings.plain_domains(outermost=True)))

    def _plain_domains(self) -> Iterator[list[str]]:
        return self._rules.listings.plain_domains(outermost=not self._format.exact_names)

    def _takes_plain(self, part: str) -> bool:
        return self.has_plain and part == self.names[0]

    def _own_chunks(self, part: str) -> Iterator[str]:
        lines, comment = self._draft.parts[part], self._format.comment
        if comment and part == EXCEPTIONS:  # its lines may look just like blocks
            yield f"{comment} pixsieve: allow\n"
        elif comment and part not in self.filled:
            # Filters take an empty file for a failed download, and keep the entries that they had.
            yield f"{comment} {NO_ENTRIES}\n"
        for start in range(0, len(lines), CHUNK_LINES):
            yield "\n".join(lines[start : start + CHUNK_LINES]) + "\n"


def render(name: str, rules: Rules, serial: int = 1) -> ListText:
    if name not in FORMATS:
        raise NotFound(f"There is no list format {name!r}. Choose from: {', '.join(FORMATS)}.")
    return ListText(name, rules, serial)
