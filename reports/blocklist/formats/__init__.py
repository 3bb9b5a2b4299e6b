"""The list formats. Each turns the rules into lines; docs/filters.md says how filters load them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256

from reports.blocklist.formats import adblock, nftables, plain, resolvers, rpz, squid, ut1
from reports.blocklist.formats.draft import EXCEPTIONS, Draft, Parts
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.rules import Rules
from store.errors import NotFound
from store.names.urls import Url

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


FORMATS: dict[str, Format] = {
    ListFormat.DOMAINS: Format(plain.domains, plain.domains_block, Reader.DNS, None, exact_names=True),
    ListFormat.URLS: Format(plain.urls, plain.urls_block, Reader.OTHER, None),
    ListFormat.HOSTS: Format(plain.hosts, plain.hosts_block, Reader.DNS, exact_names=True),
    ListFormat.ADBLOCK: Format(adblock.adblock, adblock.blocks, Reader.DNS, "!"),
    ListFormat.ADGUARD: Format(adblock.adguard, adblock.blocks, Reader.DNS, "!"),
    ListFormat.DNSMASQ: Format(resolvers.dnsmasq, resolvers.dnsmasq_blocks, Reader.DNS),
    ListFormat.UNBOUND: Format(resolvers.unbound, resolvers.unbound_blocks, Reader.DNS),
    ListFormat.RPZ: Format(rpz.rpz, rpz.blocks, Reader.DNS, ";", head=rpz.head),
    ListFormat.SQUID: Format(squid.squid, squid.domains_block, Reader.OTHER),
    ListFormat.SQUID_URLS: Format(squid.squid_urls, squid.urls_block, Reader.OTHER),
    ListFormat.UT1: Format(ut1.ut1, ut1.squidguard_blocks, Reader.PROXY),
    ListFormat.NFTABLES: Format(nftables.nftables, nftables.blocks, Reader.OTHER),
}


@dataclass(frozen=True)
class ListText:
    parts: dict[str, str]
    """Each file's text, the list proper first: `block` and maybe `allow`, or UT1's paths."""
    entries: dict[str, int]
    """How many domains, addresses, urls and exceptions it holds."""
    left_out: dict[str, int]
    """How many of each the format cannot express."""
    digest: str
    """The same for the same entries, whatever a zone's serial: an ETag."""

    filled: list[str]
    """The parts that have any lines of their own."""

    @property
    def text(self) -> str:
        return next(iter(self.parts.values()))


def render(name: str, rules: Rules, serial: int = 1) -> ListText:
    if name not in FORMATS:
        raise NotFound(f"There is no list format {name!r}. Choose from: {', '.join(FORMATS)}.")
    format = FORMATS[name]
    draft = format.draft(rules)
    parts = {
        part: "\n".join([*_heading(format, part, lines), *lines, ""]) for part, lines in draft.parts.items()
    }
    digest = sha256()
    for text in (name, *parts.values()):
        digest.update(text.encode() + b"\0")
    first = next(iter(parts))
    parts[first] = format.head(serial) + parts[first]
    domains, urls = sum(rules.domains.values()), sum(entry.blocked for entry in rules.urls)
    wanted = {
        "domains": domains,
        "addresses": len(rules.addresses),
        "urls": urls + rules.private_urls,
        "exceptions": len(rules.domains) - domains + len(rules.urls) - urls,
    }
    entries = {sort: getattr(draft, sort) for sort in wanted}
    left_out = {sort: max(wanted[sort] - entries[sort], 0) for sort in wanted}
    filled = [part for part, lines in draft.parts.items() if lines]
    return ListText(parts, entries, left_out, digest.hexdigest()[:32], filled)


def _heading(format: Format, part: str, lines: list[str]) -> list[str]:
    """Filters take an empty file for a failed download, and keep the entries that they had."""
    if format.comment is None:
        return []
    if part == EXCEPTIONS:  # its lines may look just like blocks
        return [f"{format.comment} pixsieve: allow"]
    return [] if lines else [f"{format.comment} {NO_ENTRIES}"]
