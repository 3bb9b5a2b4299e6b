"""The blocklist as it stands, and as filters may have it after the brake."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from sqlalchemy import Connection, select

from reports.blocklist.brake import why_held
from reports.blocklist.entries import Entry, Part, State, as_halves, read_entries, waiting_entry
from reports.blocklist.formats import FORMATS, ListText, render
from reports.blocklist.list_state import load_parts, load_publisher
from reports.blocklist.listing import (
    Overrides,
    Verdicts,
    approved_only_by_default,
    read_overrides,
    read_verdicts,
    trusted_sources,
)
from reports.blocklist.listings import OWN, Version, split_listings
from reports.blocklist.name_set import NameSet, in_blocks, key_for
from reports.blocklist.overrides import bring_up_to_date, publish
from reports.blocklist.publisher import give_out, pass_held
from reports.blocklist.rules import Rules, identity_of
from reports.blocklist.subscribed import load_versions
from store.database import Store
from store.errors import StoreError
from store.keys import key_of
from store.names.urls import is_host_name
from store.schema.blocklist import rulings, waiting_entries
from store.schema.evidence import sources

REHEARSAL_ROWS = 1000
MANY_ENTRIES = 100_000


@dataclass(frozen=True)
class Blocklist:
    rules: Rules
    approved_only: bool
    serial: int = 0
    """Rises whenever the list changes."""
    held: str | None = None
    """Set if some changes wait for confirmation. It says how to give that."""

    def text(self, format: str) -> ListText:
        return render(format, self.rules, self.serial)

    def entries(self) -> str:
        """Its own entries, a line each, for a person to read."""
        rules = Rules(self.rules.verdicts, self.rules.overrides)
        states = [*rules.domains.items(), *((address, True) for address in rules.addresses)]
        states += [(entry.href, entry.blocked) for entry in rules.urls]
        return "\n".join(name if blocked else f"except {name}" for name, blocked in states)


def list_text(store: Store, format: str, *, approved_only: bool | None = None) -> tuple[ListText, str | None]:
    """A format's text after the brake, and why some changes are held back, if they are."""
    found = published_list(store, approved_only=approved_only)
    return found.text(format), found.held


def current_list(
    store: Store, *, approved_only: bool | None = None, past_the_brake: bool = True
) -> Blocklist:
    """For a person to look at. By default, with the changes that the brake holds."""
    bring_up_to_date(store)
    with store.snapshot() as connection:
        return read_list(connection, approved_only, past_the_brake=past_the_brake, packed=False)


def published_list(store: Store, *, approved_only: bool | None = None) -> Blocklist:
    """The list for filters. If the store cannot be used this raises; it never gives an empty list instead."""
    publish_for_filter(store, approved_only)
    with store.snapshot() as connection:
        return read_list(connection, approved_only)


def publish_for_filter(store: Store, approved_only: bool | None) -> None:
    publish(store)
    with store.read() as connection:
        parts = parts_of(connection, approved_only)
    with suppress(StoreError):  # a helper may have leave only to read
        give_out(store, parts)


def confirm_list(store: Store, author: str, hold_id: str | None = None) -> None:
    """Release the brake, or one of its holds, for files, feeds and helpers at once."""
    publish(store)
    pass_held(store, author, hold_id)


def read_list(
    connection: Connection, approved_only: bool | None, *, past_the_brake: bool = False, packed: bool = True
) -> Blocklist:
    """The connection must be a snapshot. If `packed`, `rules.domains` may lack most of a long list."""
    parts, lists = (
        parts_of(connection, approved_only),
        load_versions(connection, past_the_brake=past_the_brake),
    )
    found: Iterable[tuple[str, Entry]] = chain(
        *(_entries(connection, part, past_the_brake) for part in parts)
    )
    if packed and not approved_only and load_parts(connection)[parts[0]].size > MANY_ENTRIES:
        found, lists[OWN] = _packed(found)
    verdicts, overrides, seen = as_halves(found)
    if approved_only:
        seen = [
            name for name, _ in read_entries(connection, Part.VERDICTS, with_urls=False) if "/" not in name
        ]
    return Blocklist(
        whole_rules(verdicts, overrides, seen, lists),
        approved_only_by_default(connection) if approved_only is None else approved_only,
        load_publisher(connection).revision,
        why_held(connection, parts),
    )


def whole_rules(
    verdicts: Verdicts, overrides: Overrides, seen: list[str], lists: Mapping[str, Version]
) -> Rules:
    names = chain(
        verdicts.adult, verdicts.clean, seen, overrides.blocked, overrides.blocked_by_file, overrides.allowed
    )
    hosts = (identity_of(name).partition("/")[0] for name in names)
    listings = split_listings(lists, hosts)
    if weighed := listings.entries.pop(OWN, None):
        verdicts = replace(verdicts, adult=[*verdicts.adult, *weighed])
    return Rules(verdicts, overrides, seen, listings)


def parts_of(connection: Connection, approved_only: bool | None) -> list[Part]:
    """Those that make up a list, the overrides last."""
    if approved_only:
        return [Part.OVERRIDES]
    by_default = approved_only is None or trusted_sources(connection) is None
    return [Part.VERDICTS if by_default else Part.EVERY_VERDICT, Part.OVERRIDES]


def rehearse(store: Store) -> None:
    """Build every format from the start of the store, and raise what a feed would. Nothing is published."""
    with store.snapshot() as connection:
        some_sources, some_rulings = (
            column.in_(select(column).order_by(column).limit(REHEARSAL_ROWS).correlate(None))
            for column in (sources.c.name, rulings.c.id)
        )
        rules = Rules(
            read_verdicts(connection, some_sources, some_sources), read_overrides(connection, some_rulings)
        )
    for format in FORMATS:
        render(format, rules)


def _entries(connection: Connection, part: Part, past_the_brake: bool) -> Iterator[tuple[str, Entry]]:
    query = select(waiting_entries).where(waiting_entries.c.part == part)
    waiting = {row.name: waiting_entry(row) for row in connection.execute(query)} if past_the_brake else {}
    yield from (pair for pair in read_entries(connection, part) if pair[0] not in waiting)
    yield from ((name, entry) for name, entry in waiting.items() if entry)


def _packed(found: Iterable[tuple[str, Entry]]) -> tuple[list[tuple[str, Entry]], Version]:
    """The adult hosts in a tenth of the memory, and the other entries as they are."""
    keys, others, adult = [], [], State.ADULT.value
    for name, entry in found:
        if entry.state == adult and is_host_name(name):
            keys.append(key_for(name))
        else:
            others.append((name, entry))
    keys.sort()
    blocks = list(in_blocks([keys]))
    return others, Version(key_of(repr(list(map(key_of, blocks)))), NameSet(blocks))
