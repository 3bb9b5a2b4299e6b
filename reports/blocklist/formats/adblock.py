"""Adblock syntax, as much of it as both AdGuard Home and Pi-hole read."""

from reports.blocklist.formats.draft import EXCEPTIONS, MAIN, Draft, two_lists
from reports.blocklist.rules import Rules


def adblock(rules: Rules) -> Draft:
    blocked, excepted = two_lists(rules)
    exceptions = [f"@@||{name}^" for name in excepted]
    # Pi-hole takes exceptions only from a list of their own.
    parts = {
        MAIN: ["! Title: pixsieve", *(f"||{name}^" for name in blocked), *exceptions],
        EXCEPTIONS: exceptions,
    }
    return Draft(parts, domains=len(blocked), exceptions=len(excepted))
