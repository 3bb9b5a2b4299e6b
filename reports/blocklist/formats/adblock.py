"""Adblock syntax. An `@@` rule beats every list that the filter has, so only a person's allow gets one."""

from collections import defaultdict
from itertools import accumulate

from reports.blocklist.formats.draft import EXCEPTIONS, MAIN, Draft, Parts, covers, two_lists, with_exceptions
from reports.blocklist.rules import Ground, Rules
from reports.blocklist.targets import domains_around
from store.names.urls import Url

_TITLE = "! Title: pixsieve"
_BUT_NOT = "$denyallow="
MAX_HOLES_BYTES = 60_000
"""AdGuard Home refuses a whole list for one line of 64 KiB. The names that find no room stay blocked."""


def adblock(rules: Rules) -> Draft:
    """As much of the syntax as Pi-hole reads. It drops a rule that has a modifier."""
    blocked, excepted = two_lists(rules.domains_with_allows)
    exceptions = [f"@@||{name}^" for name in excepted]
    # Pi-hole takes exceptions only from a list of their own.
    parts = {MAIN: [_TITLE, *lines_for(blocked), *exceptions], EXCEPTIONS: exceptions}
    return Draft(parts, domains=len(blocked), exceptions=len(excepted))


def adguard(rules: Rules) -> Draft:
    """For AdGuard Home, where a rule can leave names below it out without saying anything about them."""
    domains, holes = rules.domains, defaultdict(list)
    for name in rules.nested_domains:
        parents = (one for one in domains_around(name) if one != name and one in domains)
        holes[next(parents, "")].append(name)
    lines = [
        ("||" if blocked else "@@||")
        + name
        + "^"
        + (_BUT_NOT + "|".join(_fitting(holes[name])) if name in holes else "")
        for name, blocked in domains.items()
        if blocked or rules.for_host(name).by is Ground.OVERRIDE
    ]
    return with_exceptions([_TITLE, *lines], domains)


def lines_for(domains: list[str]) -> list[str]:
    return [f"||{name}^" for name in domains]


def blocks(parts: Parts, url: Url) -> bool:
    rules = (line.partition(_BUT_NOT) for line in parts[MAIN])
    applying = {rule for rule, _, holes in rules if not covers(holes.split("|"), url.host)}
    return covers(applying, url.host, "||{}^".format) and not covers(applying, url.host, "@@||{}^".format)


def _fitting(names: list[str]) -> list[str]:
    sizes = accumulate(len(name) + 1 for name in names)
    return [name for name, size in zip(names, sizes, strict=True) if size <= MAX_HOLES_BYTES]
