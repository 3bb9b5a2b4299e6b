"""What the published list says of a page of sources, read with a few queries for all of them."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from reports.blocklist.entries import Entry, Part, as_halves, entries_named, read_entries
from reports.blocklist.publishing import parts_of
from reports.blocklist.rules import NO_RULE, Rules
from reports.blocklist.subscribed import listings_near
from reports.blocklist.targets import domains_around
from store.bulk import among
from store.names.source_names import SourceKind
from store.schema.blocklist import entries

_ON_THE_WEB = (SourceKind.host, SourceKind.shared, SourceKind.tenant)


def add_standings(connection: Connection, sources: list[dict[str, Any]]) -> None:
    """Say of each whether it is `blocked` as a whole, by which `rule`, and of which subscribed `list`."""
    names = {source["source"] for source in sources if source["kind"] in _ON_THE_WEB}
    hosts = {host for name in names for host in domains_around(name.partition("/")[0])}
    rules = Rules(*as_halves(_entries(connection, names, hosts)), listings_near(connection, hosts))
    for source in sources:
        decision = rules.for_name(source["source"]) if source["source"] in names else NO_RULE
        source |= {"blocked": decision.blocked, "rule": decision.name or None, "list": decision.list or None}


def _entries(connection: Connection, names: set[str], hosts: set[str]) -> Iterator[tuple[str, Entry]]:
    for part in parts_of(connection, None):
        if part is Part.OVERRIDES:
            yield from read_entries(connection, part, among(connection, entries.c.host, hosts))
        else:
            yield from entries_named(connection, part, names | hosts, with_urls=False).items()
