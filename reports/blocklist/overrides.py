"""Making and removing rulings: the only writer of their table. They outlast every recrawl."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select, update

from reports.audit import Event, check_text, record, refuse_if_changed
from reports.blocklist.publisher import publish_changes
from reports.blocklist.reach import (
    WIDER_THAN_TYPED,
    ReachesFurther,
    changed,
    names_in_reach,
    rules_for,
)
from reports.blocklist.rulings import Action, ruling_row, spellings, standing_ids, standing_rulings
from reports.blocklist.suspects import FREE_REMOVALS
from reports.blocklist.targets import Ignored, Target, TargetKind
from reports.blocklist.unpublished import Origin, note_unpublished
from reports.times import iso
from reports.verdicts.flags import CHUNK_ROWS, reflag
from reports.verdicts.judging import catch_up, catch_up_within
from reports.verdicts.policy import lock_policy, verdict_rules
from store.bulk import among, insert_all
from store.database import Store, allow_pauses, now, serialise
from store.errors import BadValue, Conflict, NotFound, StoreError
from store.schema.blocklist import rulings
from store.schema.evidence import pictures

LAST_EXPIRY = 253_402_300_799  # the end of the year 9999


class _Ruling(NamedTuple):
    key: int
    kind: str
    target: str
    host: str
    action: str
    note: str
    author: str
    created_at: float
    expires_at: float | None
    defers: bool
    sparing: bool

    def repeats(self, standing: Sequence[Row[Any]]) -> bool:
        """A file that is read every night must not add its rows every night."""
        last = next((row for row in standing if row.defers == self.defers), None)
        terms = ("target", "action", "note", "author", "expires_at", "sparing")
        return last is not None and all(getattr(last, term) == getattr(self, term) for term in terms)


def set_overrides(
    store: Store,
    action: Action,
    targets: Sequence[Target],
    *,
    author: str,
    from_file: Sequence[Target] = (),
    note: str = "",
    expires_at: float | None = None,
    sparing: bool = False,
    confirmed: bool = False,
    force: bool = False,
    seen: int | None = None,
) -> list[dict[str, Any]]:
    """All or none. Return a row for each target, with `in_force` and the `remarks` that a person needs.

    Raises ReachesFurther if other names would change, unless `confirmed` or `force`. With `sparing`, names
    below a target keep their own verdicts. `force` also lets a shared host be blocked. `seen` is as for
    `refuse_if_changed`.
    """
    check_text(note, author)
    # Of two spellings of a target, the one that means just what it says is kept.
    in_order = sorted([*from_file, *targets], key=lambda target: target.ignored is None)
    by_key = {target.key: target for target in in_order}
    deferring = by_key.keys() - {target.key for target in targets} if action is Action.BLOCK else set()
    bring_up_to_date(store)
    with store.snapshot() as connection:
        if not force:
            _refuse_too_wide(connection, action, by_key.values())
        others = [] if confirmed or force else names_in_reach(connection, action, by_key.values())
    names = [one.name for one in others]

    def change(connection: Connection) -> list[dict[str, Any]]:
        time = _begin(connection, images=any(target.kind is TargetKind.IMAGE for target in in_order))
        _refuse_if_changed(connection, in_order, seen)
        if expires_at is not None and not time < expires_at <= LAST_EXPIRY:
            raise BadValue("The expiry must lie in the future, and before the year 10000.")
        before, earlier = rules_for(connection, names), standing_rulings(connection, by_key)
        terms = action.value, note, author, time, expires_at
        new = [
            _Ruling(key, one.kind.value, one.name, one.host, *terms, key in deferring, sparing)
            for key, one in by_key.items()
        ]
        insert_all(connection, rulings, [one for one in new if not one.repeats(earlier.get(one.key, []))])
        if also := changed(action, others, before, rules_for(connection, names)):
            raise ReachesFurther(action, also, sparing=sparing)
        events = [Event(one.action, one.kind, one.target, note, expires_at) for one in new]
        _follow_up(connection, by_key, events, author)
        return _outcomes(connection, action, by_key, deferring)

    return _published(store, store.write(change))


def remove_overrides(
    store: Store,
    targets: Sequence[Target],
    *,
    author: str,
    note: str = "",
    action: Action | None = None,
    confirmed: bool = False,
    seen: int | None = None,
) -> list[dict[str, Any]]:
    """Take back each target's allows or its blocks: those of `action`, or of the sort that is in force.

    Return a row for each target that had any, with `remarks`; raise NotFound if none had. Unless `confirmed`,
    a port or a fragment does not stand for its whole site or page.
    """
    wider = {target.key: target.ignored for target in targets if target.ignored}

    def change(connection: Connection) -> list[dict[str, Any]]:
        _begin(connection, images=any(target.kind is TargetKind.IMAGE for target in targets))
        _refuse_if_changed(connection, targets, seen)
        standing = standing_rulings(connection, {target.key for target in targets})
        removed = {
            key: row
            for key, rows in standing.items()
            if (row := next((row for row in rows if action in (None, row.action)), None))
        }
        if not removed:
            which = targets[0].name if len(targets) == 1 else "any of these"
            raise NotFound(f"There is no {action or 'override'} for {which}.")
        for key in () if confirmed else wider.keys() & removed.keys():
            if wider[key] is not Ignored.WWW:
                row = removed[key]
                raise Conflict(
                    f"Nothing was changed: the {row.action} covers all of {row.target}, since "
                    f"{WIDER_THAN_TYPED[wider[key]]}. To remove it, name {row.target}."
                )
        for sort in Action:
            keys = among(connection, rulings.c.key, [key for key in removed if removed[key].action == sort])
            connection.execute(
                update(rulings).where(keys, rulings.c.action == sort.value).values(removed=True)
            )
        events = [Event(f"un{row.action}", row.kind, row.target, note) for row in removed.values()]
        _follow_up(connection, removed, events, author)
        left = standing_rulings(connection, removed)
        return [
            ruling_row(row)
            | {
                "in_force": False,
                "remarks": _if_wider(row.target, wider.get(key))
                + [f"{_named(one)} is in force." for one in left.get(key, [])[:1]],
            }
            for key, row in removed.items()
        ]

    return _published(store, store.write(change))


def restore_overrides(
    store: Store, targets: Sequence[Target], earlier: Collection[int], *, author: str, seen: int
) -> None:
    """Undo a change: of these targets' rulings, just those with the `earlier` ids stand again."""
    keys = {target.key for target in targets}

    def change(connection: Connection) -> None:
        _begin(connection, images=any(target.kind is TargetKind.IMAGE for target in targets))
        _refuse_if_changed(connection, targets, seen)
        made = standing_ids(connection, targets) - set(earlier)
        events = []
        for ids, removed in [(made, True), (earlier, False)]:
            flip = update(rulings).where(among(connection, rulings.c.id, ids), rulings.c.removed != removed)
            for row in connection.execute(flip.values(removed=removed).returning(rulings)).all():
                if removed:
                    events.append(Event(f"un{row.action}", row.kind, row.target, "undone"))
                else:
                    events.append(
                        Event(row.action, row.kind, row.target, "its removal was undone", row.expires_at)
                    )
        _follow_up(connection, keys, events, author)

    store.write(change)
    publish_changes(store)


def follow_clock(store: Store) -> None:
    """Apply what follows from a ruling's end, and undo that if the clock is put back before it."""
    with store.read() as connection:
        ruling, time = rulings.c, now(connection)
        ended = ruling.lapsed.is_(False) & (ruling.expires_at <= time) & ~ruling.removed
        resumed = ruling.lapsed.is_(True) & (ruling.expires_at > time) & ~ruling.removed
        if not any(connection.scalar(select(ruling.id).where(due).limit(1)) for due in (ended, resumed)):
            return

    def follow(connection: Connection) -> None:
        _begin(connection, images=True)
        for word, due in [("expire", ended), ("resume", resumed)]:
            flip = update(rulings).where(due).values(lapsed=due is ended)
            rows = connection.execute(flip.returning(rulings)).all()
            events = [Event(word, row.kind, row.target, f"was: {row.action}") for row in rows]
            _follow_up(connection, {row.key for row in rows}, events, "", restores=due is resumed)

    store.write(follow)


def publish(store: Store) -> None:
    """Apply the clock and the newest evidence, and let through what the brake allows."""
    follow_clock(store)
    catch_up(store)
    publish_changes(store)


def bring_up_to_date(store: Store) -> None:
    """Publish, for a reader. One that may not write goes on with what is there."""
    with suppress(StoreError):
        publish(store)


def _published(store: Store, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    publish_changes(store)
    return rows


def _begin(connection: Connection, *, images: bool) -> float:
    allow_pauses(connection)
    serialise(connection, "rulings")
    if images:
        lock_policy(connection)
    return now(connection)


def _refuse_if_changed(connection: Connection, targets: Collection[Target], seen: int | None) -> None:
    if seen is not None:
        refuse_if_changed(connection, spellings(connection, targets), seen)


def _refuse_too_wide(connection: Connection, action: Action, targets: Collection[Target]) -> None:
    rules = verdict_rules(connection)
    for name in (target.name for target in targets if target.kind is TargetKind.DOMAIN):
        if "." not in name and ":" not in name:
            raise BadValue(
                f"{name!r} has no dot, so it names a whole top-level domain. --force accepts that."
            )
        if action is Action.BLOCK and rules.namer.is_shared(name):
            raise BadValue(
                f"{name} is shared by many unrelated sites. Block a tenant or URL; --force blocks all."
            )


def _follow_up(
    connection: Connection, keys: Collection[int], events: list[Event], author: str, *, restores: bool = False
) -> None:
    """`restores` undoes a change that nobody asked for, so the brake must not hold it, however large."""
    record(connection, events, author)
    images = [bytes.fromhex(event.target) for event in events if event.kind == TargetKind.IMAGE]
    for start in range(0, len(images), CHUNK_ROWS):
        reflag(connection, among(connection, pictures.c.sha256, images[start : start + CHUNK_ROWS]))
    changes = catch_up_within(connection) if images else []
    asked = restores or len(events) <= FREE_REMOVALS
    names = select(rulings.c.target).where(among(connection, rulings.c.key, keys)).distinct()
    note_unpublished(connection, Origin.RULING, connection.scalars(names).all(), asked=asked)
    note_unpublished(connection, Origin.SOURCE, [change.source for change in changes], asked=asked)


def _outcomes(
    connection: Connection, action: Action, by_key: dict[int, Target], deferring: Collection[int]
) -> list[dict[str, Any]]:
    standing = standing_rulings(connection, by_key)
    allows = select(rulings.c.id).where(rulings.c.action == Action.ALLOW.value).limit(1)
    filed = [by_key[key] for key in deferring] if deferring and connection.scalar(allows) else []
    rules = rules_for(connection, [one.name for one in filed if one.host])
    namer, outcomes = verdict_rules(connection).namer, []
    for key, target in sorted(by_key.items(), key=lambda entry: entry[1].name):
        rows = [
            row for row in standing.get(key, []) if (row.action, row.defers) == (action, key in deferring)
        ]
        if not rows:
            raise BadValue("The expiry has passed meanwhile. Give a later one.")
        first, *waiting = standing[key]
        allow = first.target if first.action != action else None
        if (
            filed
            and key in deferring
            and (decision := rules.for_name(target.name)).by
            and not decision.blocked
        ):
            allow = decision.name
        remarks = _if_wider(target.name, target.ignored)
        if (
            action is Action.ALLOW
            and not first.sparing
            and target.kind is TargetKind.DOMAIN
            and namer.is_shared(target.name)
        ):
            remarks.append(
                f"{target.name} is a shared host, so this also opens tenants that are found adult later."
            )
        if allow:
            remarks.append(f"{target.name} stays allowed: a file does not overrule the allow of {allow}.")
        elif behind := next((row for row in waiting if first.expires_at or row.action != action), None):
            remarks.append(
                f"{_named(behind)} is kept, and applies again if this {action} ends or is removed."
            )
        outcomes.append(ruling_row(rows[0]) | {"in_force": not allow, "remarks": remarks})
    return outcomes


def _if_wider(name: str, ignored: Ignored | None) -> list[str]:
    return [f"This covers all of {name}: {WIDER_THAN_TYPED[ignored]}."] if ignored else []


def _named(ruling: Row[Any]) -> str:
    until = f" until {iso(ruling.expires_at)}" if ruling.expires_at else ""
    return f"The {ruling.action} of {ruling.target}{until}, made by {ruling.author or 'an operator'},"
