"""Two nftables sets, of the sources that are bare addresses. A name's address may serve other sites too."""

from reports.blocklist.formats.draft import MAIN, Draft, Parts
from reports.blocklist.rules import Rules
from store.names.urls import Url

TABLE = "inet pixsieve"


def nftables(rules: Rules) -> Draft:
    lines = [f"add table {TABLE}"]
    for version in (4, 6):
        name = f"{TABLE} blocked_v{version}"
        lines += [f"add set {name} {{ type ipv{version}_addr; }}", f"flush set {name}"]
        lines += [
            f"add element {name} {{ {address} }}"
            for address in rules.addresses
            if (":" in address) == (version == 6)
        ]
    return Draft({MAIN: lines}, addresses=len(rules.addresses))


def blocks(parts: Parts, url: Url) -> bool:
    return any(line.endswith(f"{{ {url.host} }}") for line in parts[MAIN])
