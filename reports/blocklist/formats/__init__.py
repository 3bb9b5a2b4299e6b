"""The list formats. Each turns the rules into lines; docs/filters.md says how filters load them."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

from reports.blocklist.formats import adblock, nftables, plain, resolvers, rpz, squid, ut1
from reports.blocklist.formats.draft import Draft
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.rules import Rules
from store.errors import NotFound


@dataclass(frozen=True)
class Format:
    draft: Callable[[Rules], Draft]
    exact_names: bool = False
    head: Callable[[int], str] = lambda serial: ""


FORMATS: dict[str, Format] = {
    ListFormat.DOMAINS: Format(plain.domains, exact_names=True),
    ListFormat.URLS: Format(plain.urls),
    ListFormat.HOSTS: Format(plain.hosts, exact_names=True),
    ListFormat.ADBLOCK: Format(adblock.adblock),
    ListFormat.DNSMASQ: Format(resolvers.dnsmasq),
    ListFormat.UNBOUND: Format(resolvers.unbound),
    ListFormat.RPZ: Format(rpz.rpz, head=rpz.head),
    ListFormat.SQUID: Format(squid.squid),
    ListFormat.SQUID_URLS: Format(squid.squid_urls),
    ListFormat.UT1: Format(ut1.ut1),
    ListFormat.NFTABLES: Format(nftables.nftables),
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

    @property
    def text(self) -> str:
        return next(iter(self.parts.values()))


def render(name: str, rules: Rules, serial: int = 1) -> ListText:
    if name not in FORMATS:
        raise NotFound(f"There is no list format {name!r}. Choose from: {', '.join(FORMATS)}.")
    draft = FORMATS[name].draft(rules)
    parts = {part: "\n".join([*lines, ""]) for part, lines in draft.parts.items()}
    digest = sha256()
    for text in (name, *parts.values()):
        digest.update(text.encode() + b"\0")
    first = next(iter(parts))
    parts[first] = FORMATS[name].head(serial) + parts[first]
    domains, urls = sum(rules.domains.values()), sum(entry.blocked for entry in rules.urls)
    wanted = {
        "domains": domains,
        "addresses": len(rules.addresses),
        "urls": urls,
        "exceptions": len(rules.domains) - domains + len(rules.urls) - urls,
    }
    entries = {sort: getattr(draft, sort) for sort in wanted}
    return ListText(
        parts, entries, {sort: wanted[sort] - entries[sort] for sort in wanted}, digest.hexdigest()[:32]
    )
