"""Publishing: the changes that the brake lets through become entries, and go into the record of changes.

Any process may do it, at any time. A large change takes many transactions, and whoever comes next goes on
with it.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from reports.audit import Event, record
from reports.blocklist.brake import OF_SUBSCRIPTION, find_holds, held_message, size_against
from reports.blocklist.entries import (
    BLOCKING,
    LISTED,
    Entry,
    Part,
    entries_named,
    index_carried_over,
    replace_entries,
    waiting_entry,
)
from reports.blocklist.list_state import (
    PartState,
    Publisher,
    load_parts,
    load_publisher,
    lock_list,
    raise_revision,
    save_part,
    save_publisher,
)
from reports.blocklist.listing import basis_of_trust
from reports.blocklist.news import news_of
from reports.blocklist.staging import CHUNK_NAMES, PASSED, UNDECIDED, note_everything, note_subdomains, stage
from reports.blocklist.subscriptions import pass_held_version
from reports.blocklist.suspects import EMPTYING, Bunch, Kinship, Tally, kinship_of, weigh
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange, note_changes
from store.bulk import among
from store.database import Store, allow_pauses, now
from store.errors import NotFound
from store.schema.blocklist import list_parts, unpublished, waiting_entries

_waiting = waiting_entries.c


def publish_changes(store: Store) -> None:
    """With nothing to publish, it only reads."""
    with store.read() as connection:
        busy = _has_work(connection)
    while busy:
        busy = store.write(_publish_some)


def give_out(store: Store, parts: Collection[Part]) -> None:
    """From here on, the brake guards these."""

    def write(connection: Connection) -> None:
        lock_list(connection)
        for state in map(load_parts(connection).__getitem__, parts):
            state.given_out = True
            save_part(connection, state)

    with store.read() as connection:
        given = connection.scalars(select(list_parts.c.part).where(list_parts.c.given_out)).all()
    if not set(parts) <= set(given):
        store.write(write)


def pass_held(store: Store, author: str, hold_id: str | None = None) -> None:
    """Let through what the brake holds: all of it, or one hold."""

    def write(connection: Connection) -> None:
        allow_pauses(connection)
        lock_list(connection)
        holds = [hold for hold in find_holds(connection) if hold_id in (None, hold.id)]
        if hold_id is not None and not holds:
            raise NotFound("The brake no longer holds that change.")
        states, time = load_parts(connection), now(connection)
        for hold in holds:
            if hold.part == OF_SUBSCRIPTION:
                pass_held_version(connection, hold.trait, author)
                continue
            held = (_waiting.part == hold.part) & (_waiting.status == hold.trait)
            connection.execute(update(waiting_entries).where(held).values(status=PASSED, at=time))
            del states[Part(hold.part)].held[hold.trait]
        for state in states.values():
            if hold_id is None or state.part == holds[0].part:
                state.tally = Tally()
                save_part(connection, state)
        what = holds[0].why if hold_id else "the list as it stands"
        record(connection, [Event("confirm", "list", what)], author)

    store.write(write)
    publish_changes(store)


def _has_work(connection: Connection) -> bool:
    publisher = load_publisher(connection)
    return (
        publisher.basis != basis_of_trust(connection)
        or connection.scalar(select(unpublished.c.id).limit(1)) is not None
        or _any_waiting(connection, _waiting.status.in_([UNDECIDED, PASSED]))
    )


def _any_waiting(connection: Connection, which: ColumnElement[bool]) -> bool:
    return connection.scalar(select(_waiting.name).where(which).limit(1)) is not None


def _publish_some(connection: Connection) -> bool:
    """Return whether there is more. A small change is published whole, with all that follows from it."""
    allow_pauses(connection)
    lock_list(connection)
    publisher, states, news = load_publisher(connection), load_parts(connection), list[NewChange]()
    if changed := publisher.basis != (basis := basis_of_trust(connection)):
        if publisher.upgraded_at and not publisher.basis:
            index_carried_over(connection)
        save_publisher(connection, publisher := publisher._replace(basis=basis))
        note_everything(connection)
    guarded, done, more = [part for part in Part if states[part].given_out], 0, True
    while more and done < CHUNK_NAMES:
        count, staged = stage(connection, publisher, guarded)
        if count < CHUNK_NAMES:  # the brake must see a change whole
            changed |= _decide(connection, states)
            applied = _apply(connection, states, publisher, news)
            count, staged = count + applied, staged or bool(applied)
        done, more, changed = done + count, count > 0, changed or staged
    if publisher.upgraded_at and not more:
        save_publisher(connection, publisher._replace(upgraded_at=0))
    if changed:
        begun = _count_held(connection, states)
        holds = (hold for hold in find_holds(connection) if (hold.part, hold.trait) in begun)
        news += [NewChange(ChangeKind.BRAKE, "the list", held_message(hold.why)) for hold in holds]
        raise_revision(connection)
    note_changes(connection, news)
    return more


def _decide(connection: Connection, states: dict[Part, PartState]) -> bool:
    """Return whether there was anything to decide."""
    undecided = _waiting.status == UNDECIDED
    if not _any_waiting(connection, undecided):
        return False
    # New entries may mean that the last old ones can go.
    connection.execute(update(waiting_entries).where(_waiting.status == EMPTYING).values(status=UNDECIDED))
    alike = _waiting.traits, _waiting.direction, _waiting.cleared
    sizes = {part: state.size for part, state in states.items()}
    for part, state in states.items():
        mine, size = undecided & (_waiting.part == part), size_against(part, sizes)
        query = select(*alike, func.count(), func.sum(_waiting.growth)).where(mine).group_by(*alike)
        bunches = [
            Bunch(traits, direction > 0, number, int(growth), cleared)
            for traits, direction, cleared, number, growth in connection.execute(query)
        ]
        if bunches and state.given_out:
            waiting, state.tally = weigh(bunches, state.tally.at(now(connection), size), size, state.held)
            held: dict[tuple[str, bool], list[str]] = {}
            for bunch, one in waiting.items():
                held.setdefault((one, bunch.adds), []).append(bunch.traits)
            for (one, adds), traits in held.items():
                theirs = among(connection, _waiting.traits, traits) & (
                    _waiting.direction == (1 if adds else -1)
                )
                connection.execute(update(waiting_entries).where(mine, theirs).values(status=one))
    connection.execute(update(waiting_entries).where(undecided).values(status=PASSED))
    return True


def _apply(
    connection: Connection, states: dict[Part, PartState], publisher: Publisher, news: list[NewChange]
) -> int:
    """Publish some of the changes that have passed, and count them."""
    query = select(waiting_entries).where(_waiting.status == PASSED).order_by(_waiting.part, _waiting.name)
    if not (rows := connection.execute(query.limit(CHUNK_NAMES)).all()):
        return 0
    new: dict[Part, dict[str, Entry | None]] = {}
    for row in rows:
        new.setdefault(Part(row.part), {})[row.name] = waiting_entry(row)
    old_news = {row.name for row in rows if row.at < publisher.upgraded_at}
    news += (change for change in news_of(connection, new) if change.name not in old_news)
    for part, changes in new.items():
        old, parents = entries_named(connection, part, changes, with_urls=False), []
        for name, entry in changes.items():
            before, after = (one and one.state for one in (old.get(name), entry))
            states[part].size += (after in LISTED) - (before in LISTED)
            parents += [name] * ((after in BLOCKING) != (before in BLOCKING))
        replace_entries(connection, part, changes)
        theirs = among(connection, _waiting.name, changes)
        connection.execute(delete(waiting_entries).where(_waiting.part == part, theirs))
        note_subdomains(connection, parents)
    return len(rows)


def _count_held(connection: Connection, states: dict[Part, PartState]) -> set[tuple[str, str]]:
    """Save the parts' states, and return the holds that are news."""
    alike = _waiting.status, _waiting.part
    # A trait starts with a sign, which sorts before the other statuses.
    query = select(*alike, func.count()).where(_waiting.status < PASSED).group_by(*alike)
    rows, begun = connection.execute(query).all(), set()
    for part, state in states.items():
        held = {one: number for one, its_part, number in rows if its_part == part}
        begun |= {
            (part.value, one) for one in held.keys() - state.held if kinship_of(one) is not Kinship.UPGRADE
        }
        state.held = held
        save_part(connection, state)
    return begun
