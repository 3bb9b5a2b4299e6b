"""Which hosts the blocklist has an answer for already, so that a crawl would change nothing."""

from collections.abc import Collection

from sqlalchemy import Connection, false

from reports.blocklist.listing import read_overrides, read_verdicts
from reports.blocklist.rules import Ground, Rules
from reports.blocklist.targets import domains_around
from store.bulk import among
from store.schema.blocklist import rulings
from store.schema.evidence import sources


def ruled_or_listed(connection: Connection, hosts: Collection[str]) -> set[str]:
    """Those that a person has allowed or blocked, or that are blocked, also by a domain above them."""
    names = {name for host in hosts for name in domains_around(host)}
    rules = Rules(
        read_verdicts(connection, among(connection, sources.c.name, names), false()),
        read_overrides(connection, among(connection, rulings.c.host, names)),
    )
    return {host for host in hosts if (found := rules.for_host(host)).blocked or found.by is Ground.OVERRIDE}
