"""The blocklist as it stands, and as filters may have it after the brake."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from reports.audit import Event, last_policy_change, record
from reports.blocklist.brake import (
    FREE_REMOVALS,
    HOW_TO_CONFIRM,
    Part,
    Record,
    Tally,
    is_newest,
    load_publisher,
    load_record,
    note_given_out,
    save_record,
)
from reports.blocklist.formats import FORMATS, ListText, render
from reports.blocklist.listing import (
    Overrides,
    Verdicts,
    approved_only_by_default,
    read_overrides,
    read_verdicts,
    trusted_sources,
    unlisted_hosts,
)
from reports.blocklist.news import news_between
from reports.blocklist.overrides import bring_up_to_date
from reports.blocklist.rules import Rules
from reports.blocklist.serial import serial_for, stamp_of
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange, note_changes
from store.bulk import among
from store.codes import Verdict
from store.database import Store, allow_pauses, now, serialise
from store.errors import StoreError
from store.schema.blocklist import rulings
from store.schema.evidence import sources

REHEARSAL_ROWS = 1000


@dataclass(frozen=True)
class Blocklist:
    rules: Rules
    approved_only: bool
    serial: int = 0
    """Rises whenever the domains change. Only a list that is given out has one."""
    held: str | None = None
    """Set if these are older rules, because the newest wait for confirmation. It says how to give that."""

    def text(self, format: str) -> ListText:
        return render(format, self.rules, self.serial)

    def entries(self) -> str:
        """Every entry, a line each, for a person to read."""
        rules = self.rules
        states = [*rules.domains.items(), *((address, True) for address in rules.addresses)]
        states += [(entry.href, entry.blocked) for entry in rules.urls]
        return "\n".join(name if blocked else f"except {name}" for name, blocked in states)


class Publication(NamedTuple):
    """What the brake lets through now."""

    verdicts: Verdicts
    overrides: Overrides
    steps: list[tuple[Record, Record]]
    """Each half's record, as it is and as it would be."""

    @property
    def held(self) -> str | None:
        return next((new.held for _, new in self.steps if new.held), None)


def list_text(store: Store, format: str, *, approved_only: bool | None = None) -> tuple[ListText, str | None]:
    """A format's text after the brake, and why a newer one is held back, if it is."""
    found = published_list(store, approved_only=approved_only, with_seen=needs_seen(format))
    return found.text(format), found.held


def needs_seen(format: str) -> bool:
    return format in FORMATS and FORMATS[format].exact_names


def current_list(
    store: Store, *, approved_only: bool | None = None, with_seen: bool = False, with_serial: bool = False
) -> Blocklist:
    """What the store says now. Looking at it publishes nothing."""
    bring_up_to_date(store)
    with store.snapshot() as connection:
        verdicts = Verdicts() if approved_only else _read(connection, _part(connection, approved_only))
        found = _blocklist(connection, verdicts, read_overrides(connection), approved_only, with_seen)
        stamp = stamp_of(connection) if with_serial else None
    return replace(found, serial=serial_for(store, stamp)) if stamp else found


def last_published_list(
    store: Store, *, approved_only: bool | None = None, with_seen: bool = False
) -> Blocklist:
    with store.snapshot() as connection:
        verdicts = {} if approved_only else load_record(connection, _part(connection, approved_only)).content
        overrides = Overrides(**load_record(connection, Part.OVERRIDES).content or {})
        return _blocklist(connection, Verdicts(**verdicts or {}), overrides, approved_only, with_seen)


def published_list(
    store: Store,
    *,
    approved_only: bool | None = None,
    with_seen: bool = False,
    confirmed_by: str | None = None,
) -> Blocklist:
    """The list for filters. If the store cannot be read this raises; it never gives an empty list instead."""
    if confirmed_by is not None:
        confirm_list(store, confirmed_by)
    due, stamp = publish(store, approved_only)
    with store.snapshot() as connection:
        found = _blocklist(connection, due.verdicts, due.overrides, approved_only, with_seen)
        given_out = load_publisher(connection).given_out
    if not given_out:
        with suppress(StoreError):
            store.write(note_given_out)
    return replace(found, serial=serial_for(store, stamp + (due.held or "")), held=due.held)


def publish(store: Store, approved_only: bool | None = None) -> tuple[Publication, str]:
    """Let through what the brake allows, and record the changes. Return that, and the store's stamp."""
    bring_up_to_date(store)
    for view in dict.fromkeys([None, approved_only]):  # the record follows the default list
        with store.snapshot() as connection:
            due, stamp = next_publication(connection, view), stamp_of(connection)
        if any(
            new.content is not old.content or new.held != old.held or new.exempt for old, new in due.steps
        ):
            with suppress(StoreError):  # a helper may have leave only to read
                store.write(partial(_save, steps=due.steps))
    return due, stamp


def _save(connection: Connection, steps: list[tuple[Record, Record]]) -> None:
    allow_pauses(connection)
    if not all(is_newest(connection, old) for old, _ in steps):
        return
    halves = [load_record(connection, part) for part in (Part.VERDICTS, Part.OVERRIDES)]
    saved = {new.part: new for _, new in steps}
    before, after = (
        Rules(Verdicts(**verdicts.content or {}), Overrides(**overrides.content or {}))
        for verdicts, overrides in (halves, [saved.get(half.part, half) for half in halves])
    )
    news = list(news_between(connection, before, after, load_publisher(connection).news_from))
    for old, new in steps:
        save_record(connection, old, new)
        if new.held and not old.held:
            news.append(NewChange(ChangeKind.BRAKE, "the list", new.held))
    note_changes(connection, news)


def next_publication(connection: Connection, approved_only: bool | None = None) -> Publication:
    """What a filter would get if it asked now. Nothing is saved."""
    steps, verdicts = [], Verdicts()
    if not approved_only:
        old = load_record(connection, _part(connection, approved_only))
        steps.append((old, _next_verdicts(connection, old)))
        verdicts = Verdicts(**steps[-1][1].content or {})
    old = load_record(connection, Part.OVERRIDES)
    steps.append((old, _next_overrides(connection, old, verdicts)))
    return Publication(verdicts, Overrides(**steps[-1][1].content or {}), steps)


def rehearse(store: Store) -> None:
    """Build every format from the start of the store, and raise what a feed would. Nothing is published."""
    with store.snapshot() as connection:
        some_sources, some_rulings = (
            column.in_(select(column).order_by(column).limit(REHEARSAL_ROWS).correlate(None))
            for column in (sources.c.name, rulings.c.id)
        )
        verdicts = read_verdicts(connection, some_sources, some_sources)
        found = Blocklist(Rules(verdicts, read_overrides(connection, some_rulings)), approved_only=False)
    for format in FORMATS:
        found.text(format)


def held_at_worst(
    connection: Connection, verdicts: Verdicts, overrides: Overrides, approved_only: bool | None
) -> tuple[Verdicts, Overrides]:
    """What filters would have of these newest entries, if the brake held back all that it can."""
    if not approved_only and (last := load_record(connection, _part(connection, approved_only)).content):
        verdicts = Verdicts(**last)
    if (old := load_record(connection, Part.OVERRIDES)).content:
        overrides = _with_exempt(Overrides(**old.content), overrides, set(old.exempt.values()))
    return verdicts, overrides


def confirm_list(store: Store, author: str) -> None:
    """Release the brake, for files, feeds and helpers at once."""
    bring_up_to_date(store)

    def confirm(connection: Connection) -> None:
        allow_pauses(connection)
        serialise(connection, "published")
        steps = []
        for part in Part:
            old = load_record(connection, part)
            if part is Part.OVERRIDES:
                steps.append((old, replace(old, content=vars(read_overrides(connection)), held=None)))
            elif old.content is not None or part is Part.VERDICTS:
                new = _read(connection, part)
                tally = Tally(now(connection), len(_listed(new)))
                steps.append((old, replace(old, content=vars(new), tally=tally, held=None)))
        _save(connection, steps)
        record(connection, [Event("confirm", "list", "the list as it stands")], author)

    store.write(confirm)


def _part(connection: Connection, approved_only: bool | None) -> Part:
    by_default = approved_only is None or trusted_sources(connection) is None
    return Part.VERDICTS if by_default else Part.EVERY_VERDICT


def _read(connection: Connection, part: Part) -> Verdicts:
    trusted = trusted_sources(connection) if part is Part.VERDICTS else None
    return read_verdicts(connection) if trusted is None else read_verdicts(connection, trusted, trusted)


def _next_verdicts(connection: Connection, old: Record) -> Record:
    new, time = _read(connection, old.part), now(connection)
    if vars(new) == old.content:
        return replace(old, held=None, exempt={})
    before, after = _listed(Verdicts(**old.content or {})), _listed(new)
    added, removed = _counted(old, after - before), _counted(old, before - after)
    tally = old.tally if old.tally.is_current(time) else Tally(time, len(before))
    if not load_publisher(connection).given_out:
        tally = Tally(time, 0)
    tally = tally.plus(len(added), len(removed))
    empties = not after and not _were_cleared(connection, removed)
    if (added or removed) and (why := tally.objection(empties=empties)):
        return old.holding(f"New verdicts would {why}, so filters keep the last list. {HOW_TO_CONFIRM}")
    afresh = not tally.size or len(after ^ before) > len(added) + len(removed)
    return replace(old, content=vars(new), tally=Tally(time, len(after)) if afresh else tally, held=None)


def _next_overrides(connection: Connection, old: Record, verdicts: Verdicts) -> Record:
    new = read_overrides(connection)
    if vars(new) == old.content:
        return replace(old, held=None, exempt={})
    if old.content is not None and load_publisher(connection).given_out:
        listed, was = _listed(verdicts), Overrides(**old.content)
        before, after = (
            listed.union(half.blocked, half.blocked_by_file, half.image_urls).difference(half.allowed)
            for half in (was, new)
        )
        changes = len(_counted(old, after - before)), len(_counted(old, before - after))
        if why := Tally(0, len(before), *changes).objection(empties=not after):
            kept = _with_exempt(was, new, set(old.exempt.values()))
            held = old.holding(f"Overrides would {why}, so filters go on without them. {HOW_TO_CONFIRM}")
            return held if kept == was else replace(held, content=vars(kept))
    return replace(old, content=vars(new), held=None)


def _with_exempt(old: Overrides, new: Overrides, names: set[str]) -> Overrides:
    """The old overrides, but for those that were made one by one."""

    def merged(before: list[str], after: list[str]) -> list[str]:
        return sorted(set(before) - names | set(after) & names) if names else before

    urls = {sha256: urls for sha256, urls in old.image_urls.items() if sha256 not in names}
    urls |= {sha256: urls for sha256, urls in new.image_urls.items() if sha256 in names}
    lists = {
        field: merged(was, vars(new)[field]) for field, was in vars(old).items() if isinstance(was, list)
    }
    return Overrides(**lists, image_urls=urls)


def _listed(verdicts: Verdicts) -> set[str]:
    """A mixed source counts once, however many URLs it has."""
    return {*verdicts.adult, *verdicts.urls}


def _counted(old: Record, names: set[str]) -> set[str]:
    return names.difference(old.exempt.values())


def _were_cleared(connection: Connection, names: set[str]) -> bool:
    """Whether these are a few sites that a recheck found clean, not ones that a policy or time took off."""
    if len(names) > FREE_REMOVALS:
        return False
    clean = among(connection, sources.c.name, names) & (sources.c.verdict == Verdict.CLEAN.value)
    rechecked = sources.c.evidence_at > last_policy_change(connection)
    return connection.scalar(select(func.count()).where(clean, rechecked)) == len(names)


def _blocklist(
    connection: Connection, verdicts: Verdicts, overrides: Overrides, asked: bool | None, with_seen: bool
) -> Blocklist:
    approved_only = approved_only_by_default(connection) if asked is None else asked
    seen = unlisted_hosts(connection, approved_only) if with_seen else ()
    return Blocklist(Rules(verdicts, overrides, seen), approved_only)
