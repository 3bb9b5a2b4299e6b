"""The published list as rows: an entry for each source and each override that filters need to know of."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, select, true

from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.rules import identity_of
from reports.blocklist.targets import url_key
from store.bulk import among, insert_all
from store.schema.blocklist import entries, entry_urls

STREAMED_ROWS = 10_000
_ALL = true()


class Part(StrEnum):
    """The brake weighs each by itself."""

    VERDICTS = "verdicts"
    EVERY_VERDICT = "every_verdict"
    """Kept only in a store whose default leaves some verdicts out."""
    OVERRIDES = "overrides"


class State(StrEnum):
    ADULT = "adult"
    MIXED = "mixed"
    """Its flagged URLs are listed."""
    CLEAN = "clean"
    SEEN = "seen"
    """Any other host below a blocked one. Formats of exact names need it."""
    BLOCKED = "blocked"
    BLOCKED_BY_FILE = "blocked_by_file"
    ALLOWED = "allowed"
    IMAGE = "image"
    """A blocked image's URLs are listed."""


BLOCKING = (State.ADULT, State.BLOCKED, State.BLOCKED_BY_FILE)
LISTED = (*BLOCKING, State.MIXED, State.IMAGE)


class Entry(NamedTuple):
    state: str
    sparing: bool = False
    urls: tuple[str, ...] = ()


class _EntryRow(NamedTuple):
    part: str
    name: str
    host: str
    state: str
    sparing: bool


class _UrlRow(NamedTuple):
    part: str
    name: str
    href: str
    key: int


def read_entries(
    connection: Connection, part: Part, which: ColumnElement[bool] = _ALL, *, with_urls: bool = True
) -> Iterator[tuple[str, Entry]]:
    """By name. Without `which`, they are streamed."""
    query = select(entries.c.name, entries.c.state, entries.c.sparing).where(entries.c.part == part, which)
    options = {"yield_per": STREAMED_ROWS} if which is _ALL else {}
    urls: Mapping[str, tuple[str, ...]] = {}
    if with_urls:
        names = select(entries.c.name).where(entries.c.part == part, which)
        urls = read_urls(connection, part, _ALL if which is _ALL else entry_urls.c.name.in_(names))
    plain = {state.value: Entry(state) for state in State}
    for name, state, sparing in connection.execute(query.order_by(entries.c.name), execution_options=options):
        yield name, Entry(state, sparing, urls.get(name, ())) if sparing or name in urls else plain[state]


def entries_named(
    connection: Connection, part: Part, names: Collection[str], *, with_urls: bool = True
) -> dict[str, Entry]:
    return dict(read_entries(connection, part, among(connection, entries.c.name, names), with_urls=with_urls))


def read_urls(connection: Connection, part: Part, which: ColumnElement[bool]) -> dict[str, tuple[str, ...]]:
    found = defaultdict(list)
    query = select(entry_urls.c.name, entry_urls.c.href).where(entry_urls.c.part == part, which)
    for name, href in connection.execute(query).all():
        found[name].append(href)
    return {name: tuple(sorted(hrefs)) for name, hrefs in found.items()}


def replace_entries(connection: Connection, part: Part, new: Mapping[str, Entry | None]) -> None:
    connection.execute(delete(entries).where(entries.c.part == part, among(connection, entries.c.name, new)))
    rows = [
        _EntryRow(part.value, name, _host_of(name, entry), str(entry.state), entry.sparing)
        for name, entry in new.items()
        if entry
    ]
    insert_all(connection, entries, rows)
    wanted = {(name, href) for name, entry in new.items() if entry for href in entry.urls}
    query = select(entry_urls.c.id, entry_urls.c.name, entry_urls.c.href).where(entry_urls.c.part == part)
    old = connection.execute(query.where(among(connection, entry_urls.c.name, new)))
    ids = {(name, href): id for id, name, href in old}
    gone = [id for pair, id in ids.items() if pair not in wanted]
    connection.execute(delete(entry_urls).where(among(connection, entry_urls.c.id, gone)))
    added = [_UrlRow(part.value, name, href, url_key(href)) for name, href in sorted(wanted - ids.keys())]
    insert_all(connection, entry_urls, added)


def waiting_entry(row: Row[Any]) -> Entry | None:
    """What a row of `waiting_entries` would publish."""
    return Entry(row.state, row.sparing, tuple(json.loads(row.urls))) if row.state else None


def as_halves(found: Iterable[tuple[str, Entry]]) -> tuple[Verdicts, Overrides, list[str]]:
    """What Rules takes: the verdicts, the overrides and the other hosts that were seen."""
    verdicts, overrides, seen = Verdicts(), Overrides(), list[str]()
    lists: dict[str, list[str]] = {
        State.ADULT: verdicts.adult,
        State.CLEAN: verdicts.clean,
        State.SEEN: seen,
        State.MIXED: seen,
        State.BLOCKED: overrides.blocked,
        State.BLOCKED_BY_FILE: overrides.blocked_by_file,
        State.ALLOWED: overrides.allowed,
        State.IMAGE: [],
    }
    for name, (state, sparing, urls) in found:
        lists[state].append(name)
        if urls:
            (overrides.image_urls if state == State.IMAGE else verdicts.urls)[name] = list(urls)
        if sparing:
            overrides.sparing.append(name)
    return verdicts, overrides, [name for name in (*seen, *verdicts.clean) if "/" not in name]


def as_entries(verdicts: Verdicts, overrides: Overrides) -> dict[str, Entry]:
    sparing = set(overrides.sparing)
    lists = {
        State.ADULT: verdicts.adult,
        State.BLOCKED: overrides.blocked,
        State.BLOCKED_BY_FILE: overrides.blocked_by_file,
        State.ALLOWED: overrides.allowed,
    }
    found = {name: Entry(state, name in sparing) for state, names in lists.items() for name in names}
    for state, urls in [(State.MIXED, verdicts.urls), (State.IMAGE, overrides.image_urls)]:
        found |= {name: Entry(state, urls=tuple(hrefs)) for name, hrefs in urls.items()}
    return found


def _host_of(name: str, entry: Entry) -> str:
    return "" if entry.state == State.IMAGE else identity_of(name).partition("/")[0]


def index_carried_over(connection: Connection) -> None:
    """An upgrade leaves the columns by which rows are found to the code that knows how they are made."""
    for part in Part:
        unindexed = entries.c.name.contains("/") | entries.c.state.in_([State.MIXED, State.IMAGE])
        found = dict(read_entries(connection, part, unindexed))
        connection.execute(delete(entry_urls).where(entry_urls.c.part == part))
        replace_entries(connection, part, found)
