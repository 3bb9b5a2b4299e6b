"""A response policy zone, for Unbound, BIND, Knot Resolver and PowerDNS."""

from reports.blocklist.formats.draft import MAIN, Draft, Parts, nearest_blocks, with_exceptions
from reports.blocklist.rules import Rules
from store.names.urls import MAX_HOST_LENGTH, Url

MAX_ZONE_NAME_LENGTH = 63
MAX_NAME_LENGTH = MAX_HOST_LENGTH - len("*..") - MAX_ZONE_NAME_LENGTH
# Under these, a name would be a rule about addresses or name servers.
_TRIGGERS = ("rpz-ip", "rpz-nsip", "rpz-nsdname", "rpz-client-ip")
_ACTIONS = {True: ".", False: "rpz-passthru."}


def head(serial: int) -> str:
    soa = f"@ SOA localhost. hostmaster.localhost. {serial % 2**32} 900 300 2592000 300"
    return f"$TTL 300\n{soa}\n@ NS localhost.\n"


def rpz(rules: Rules) -> Draft:
    fitting = {name: blocked for name, blocked in rules.domains_with_allows.items() if _fits(name)}
    names = fitting if all(fitting.values()) else _with_names_between(fitting)
    return with_exceptions([_records(name, blocked) for name, blocked in names.items()], fitting)


def lines_for(domains: list[str]) -> list[str]:
    return [_records(name, True) for name in domains if _fits(name)]


def blocks(parts: Parts, url: Url) -> bool:
    return nearest_blocks(parts[MAIN], url.host, _records)


def _fits(name: str) -> bool:
    return len(name) <= MAX_NAME_LENGTH and not name.endswith(_TRIGGERS)


def _records(name: str, blocked: bool) -> str:
    return f"{name} CNAME {_ACTIONS[blocked]}\n*.{name} CNAME {_ACTIONS[blocked]}"


def _with_names_between(domains: dict[str, bool]) -> dict[str, bool]:
    """A wildcard stops at any name that exists, so a rule for ok.y.d would otherwise free all of y.d."""
    names = dict(domains)
    for name in domains:
        between, parent = [], name
        while (parent := parent.partition(".")[2]) and parent not in domains:
            between.append(parent)
        if parent:
            names.update(dict.fromkeys(between, domains[parent]))
    return dict(sorted(names.items()))
