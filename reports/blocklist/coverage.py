"""Which hosts the blocklist has an answer for already, so that a crawl would change nothing."""

from collections.abc import Collection

from sqlalchemy import Connection, false

from reports.blocklist.listing import Verdicts, read_overrides, read_verdicts
from reports.blocklist.rules import Ground, Rules
from reports.blocklist.subscribed import listings_near
from reports.blocklist.targets import domains_around
from store.bulk import among
from store.schema.blocklist import rulings
from store.schema.evidence import sources


def ruled_or_listed(connection: Connection, hosts: Collection[str], *, by_verdicts: bool = True) -> set[str]:
    """Those that a person has allowed or blocked, or that are blocked, also by a domain above them.

    Without `by_verdicts`, only those that no verdict can change.
    """
    names = {name for host in hosts for name in domains_around(host)}
    theirs = among(connection, sources.c.name, names)
    overrides = read_overrides(connection, among(connection, rulings.c.host, names))
    verdicts = read_verdicts(connection, theirs, false()) if by_verdicts else Verdicts()
    rules, sparing = (
        Rules(verdicts, overrides, listings=listings_near(connection, names)),
        set(overrides.sparing),
    )

    def is_covered(host: str) -> bool:
        found = rules.for_host(host)
        if found.by is Ground.OVERRIDE:  # a sparing one leaves the names below it to their verdicts
            return found.name == host or found.name not in sparing
        return found.blocked

    return set(filter(is_covered, hosts))
