"""What each filter does with a request. The answer is read from the very lines that the filter is given."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from reports.blocklist.formats import FORMATS, Reader, squid, ut1
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.rules import Rules
from reports.blocklist.targets import front_page
from store.names.urls import Url

_READERS = {Reader.DNS: "DNS filters", Reader.PROXY: "Proxies"}
_OUTCOMES = {
    (True, True): "block it",
    (False, False): "do not block it",
    (True, False): "block it over HTTP, but over HTTPS only if they intercept TLS",
    (False, True): "let it through over HTTP, but block it over HTTPS unless they intercept TLS",
}


class Effect(NamedTuple):
    filter: str
    """A format, or a way to load several."""
    reader: Reader
    blocked: bool
    blocked_in_tunnel: bool
    """Over HTTPS that is not intercepted, of which a proxy sees only the host."""


def effects_on(rules: Rules, url: Url) -> list[Effect]:
    """Every format is drafted, so give it only the rules that bear on the URL."""
    parts = {name: format.draft(rules).parts for name, format in FORMATS.items()}
    filters: dict[str, tuple[Reader, Callable[[Url], bool]]] = {
        str(name): (format.reader, partial(format.blocks, parts[name])) for name, format in FORMATS.items()
    }
    both = partial(squid.both_block, parts[ListFormat.SQUID], parts[ListFormat.SQUID_URLS])
    filters["ut1+e2guardian"] = Reader.PROXY, partial(ut1.e2guardian_blocks, parts[ListFormat.UT1])
    filters["squid+squid-urls"] = Reader.PROXY, both
    filters["squid-helper"] = Reader.PROXY, lambda url: rules.for_url(url).blocked
    tunnel = front_page(url.host)
    return [Effect(name, reader, blocks(url), blocks(tunnel)) for name, (reader, blocks) in filters.items()]


def in_words(effects: Sequence[Effect]) -> str:
    sentences = []
    for reader, subject in _READERS.items():
        by_outcome = defaultdict(list)
        for effect in effects:
            if effect.reader is reader:
                by_outcome[_OUTCOMES[effect.blocked, effect.blocked_in_tunnel]].append(effect.filter)
        (usual, _), *others = sorted(by_outcome.items(), key=lambda entry: -len(entry[1]))
        clauses = [f"{subject} {usual}", *(f"with {', '.join(names)} they {does}" for does, names in others)]
        sentences.append("; ".join(clauses) + ".")
    if any(effect.blocked and effect.filter == ListFormat.NFTABLES for effect in effects):
        sentences.append("A firewall with nftables blocks it.")
    return " ".join(sentences)
