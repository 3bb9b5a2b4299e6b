"""The first step of publishing: how each unpublished name's entry would change, and what caused that."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, literal, select, true

from reports.audit import last_policy_change
from reports.blocklist.entries import (
    BLOCKING,
    Entry,
    Part,
    State,
    as_entries,
    entries_named,
    waiting_entry,
)
from reports.blocklist.list_state import Publisher
from reports.blocklist.listing import (
    FAIRLY_CLEAN,
    Overrides,
    Verdicts,
    read_overrides,
    read_verdicts,
    trusted_sources,
)
from reports.blocklist.rulings import known_images
from reports.blocklist.suspects import Kinship, trait
from reports.blocklist.targets import domains_around
from reports.blocklist.unpublished import Origin, note_unpublished
from reports.verdicts.policy import verdict_rules
from store.bulk import among, insert_all
from store.codes import Cause, Verdict
from store.names.source_names import SourceKind, registrable_domain
from store.schema.blocklist import entries, rulings, subdomains, unpublished, waiting_entries
from store.schema.evidence import pictures, sightings, sources
from store.schema.queue import jobs

CHUNK_NAMES = 5000
PICTURE_TRAITS = 3
"""The lowest hashes of a site's flagged pictures. Mirrors agree on them even if their samples differ."""
UNDECIDED, PASSED = "undecided", "passed"
"""Any other status is the trait that a change is held for."""

OWN_JOB_KEYS = ("standing ", "periodic recheck ")
"""How the keys of the jobs that watches and rechecks make begin."""

_HOST_KINDS = (SourceKind.host.value, SourceKind.shared.value)
_LISTED_VERDICTS = (Verdict.ADULT.value, Verdict.MIXED.value)
_RANKS: dict[str, int] = {State.ADULT: 2, State.MIXED: 1}


class _Note(NamedTuple):
    at: float = 0
    asked: bool = False


class _Waiting(NamedTuple):
    part: str
    name: str
    state: str | None
    sparing: bool
    urls: str
    direction: int
    growth: int
    at: float
    status: str
    traits: str = ""
    cleared: bool = False


class _Subdomain(NamedTuple):
    parent: str
    name: str


def note_everything(connection: Connection) -> None:
    """All names that have an entry, or may need one."""
    deep = sources.c.kind.in_(_HOST_KINDS) & sources.c.name.like("%.%.%")
    of_overrides = entries.c.part == Part.OVERRIDES
    for origin, name, which in [
        (Origin.SOURCE, sources.c.name, sources.c.verdict.in_(_LISTED_VERDICTS) | deep),
        (Origin.SOURCE, entries.c.name, ~of_overrides),
        (Origin.RULING, rulings.c.target, ~rulings.c.removed),
        (Origin.RULING, entries.c.name, of_overrides),
    ]:
        rows = select(literal(origin.value), name, literal(0.0)).where(which).order_by(name)
        connection.execute(insert(unpublished).from_select(["origin", "name", "at"], rows))


def note_subdomains(connection: Connection, parents: Collection[str]) -> None:
    """A host has an entry while a domain above it is blocked."""
    query = select(subdomains.c.name).where(among(connection, subdomains.c.parent, parents))
    below = set(connection.scalars(query))
    for top_level in (name for name in parents if name.isalpha()):
        below.update(
            connection.scalars(select(sources.c.name).where(sources.c.name.endswith(f".{top_level}")))
        )
    note_unpublished(connection, Origin.SOURCE, sorted(below))


def stage(connection: Connection, publisher: Publisher, guarded: Collection[Part]) -> tuple[int, bool]:
    """Take the oldest unpublished names. Return how many, and whether `waiting_entries` has changed."""
    rows = connection.execute(select(unpublished).order_by(unpublished.c.id).limit(CHUNK_NAMES)).all()
    if not rows:
        return 0, False
    connection.execute(
        delete(unpublished).where(among(connection, unpublished.c.id, [row.id for row in rows]))
    )
    notes: dict[str, dict[str, _Note]] = {origin: {} for origin in Origin}
    for row in rows:
        earlier = notes[row.origin].get(row.name, _Note())
        notes[row.origin][row.name] = _Note(max(row.at, earlier.at), row.asked or earlier.asked)
    changed = False
    if judged := notes[Origin.SOURCE]:
        changed = _stage_sources(connection, judged, publisher, guarded)
        latest = _Note(max(note.at for note in judged.values()))
        notes[Origin.RULING] = (
            dict.fromkeys(_blocked_images(connection, judged), latest) | notes[Origin.RULING]
        )
    if ruled := notes[Origin.RULING]:
        changed |= _stage_overrides(connection, ruled, publisher)
    return len(rows), changed


def _stage_sources(
    connection: Connection, notes: Mapping[str, _Note], publisher: Publisher, guarded: Collection[Part]
) -> bool:
    columns = sources.c["name", "kind", "verdict", "cause", "fairly_clean", "since", "evidence_at"]
    theirs = among(connection, sources.c.name, notes)
    rows = {row.name: row for row in connection.execute(select(*columns).where(theirs))}
    parents = {name: list(domains_around(name))[1:] for name, row in rows.items() if row.kind in _HOST_KINDS}
    insert_all(
        connection, subdomains, [_Subdomain(one, name) for name in parents for one in parents[name][:-1]]
    )
    above = {parent for names in parents.values() for parent in names}
    trusted, changed = trusted_sources(connection), False
    parts = (
        {Part.VERDICTS: true()} if trusted is None else {Part.VERDICTS: trusted, Part.EVERY_VERDICT: true()}
    )
    ruled, policy_at = _blocking(connection, Part.OVERRIDES, above), last_policy_change(connection)
    for part, counts in parts.items():
        wanted = as_entries(read_verdicts(connection, theirs & counts, theirs & counts), Overrides())
        blocked = ruled | _blocking(connection, part, above)
        below = [name for name in parents if name not in wanted and not blocked.isdisjoint(parents[name])]
        clean = select(sources.c.name).where(among(connection, sources.c.name, below), FAIRLY_CLEAN, counts)
        wanted |= dict.fromkeys(below, Entry(State.SEEN))
        wanted |= dict.fromkeys(connection.scalars(clean), Entry(State.CLEAN))
        old = entries_named(connection, part, notes)
        ranks = {name: (_rank(old.get(name)), _rank(wanted.get(name))) for name in notes}
        timed = {
            name: note._replace(at=max(rows[name].since or 0, policy_at)) if name in rows else note
            for name, note in notes.items()
        }
        new, stale = _differences(connection, part, timed, old, wanted, ranks)
        if part in guarded:
            new = _with_causes(connection, new, rows, publisher, policy_at)
        changed |= _save(connection, part, new, stale)
    return changed


def _stage_overrides(connection: Connection, notes: Mapping[str, _Note], publisher: Publisher) -> bool:
    part = Part.OVERRIDES
    wanted = as_entries(Verdicts(), read_overrides(connection, among(connection, rulings.c.target, notes)))
    old, judged = entries_named(connection, part, notes), _blocking(connection, Part.VERDICTS, notes)

    def rank(name: str, entry: Entry | None) -> int:
        return name in judged if entry is None else entry.state != State.ALLOWED

    ranks = {name: (rank(name, old.get(name)), rank(name, wanted.get(name))) for name in notes}
    new, stale = _differences(connection, part, notes, old, wanted, ranks)
    return _save(
        connection, part, [_caused(one, publisher, [(Kinship.MOMENT, one.at)]) for one in new], stale
    )


def _differences(
    connection: Connection,
    part: Part,
    notes: Mapping[str, _Note],
    old: Mapping[str, Entry],
    wanted: Mapping[str, Entry],
    ranks: Mapping[str, tuple[int, int]],
) -> tuple[list[_Waiting], list[str]]:
    """The changes to stage, and the names whose staged change is outdated. A higher rank blocks more."""
    query = select(waiting_entries).where(waiting_entries.c.part == part)
    theirs = query.where(among(connection, waiting_entries.c.name, notes))
    staged, new, stale = {row.name: row for row in connection.execute(theirs)}, [], []
    for name, note in notes.items():
        entry, earlier, (before, after) = wanted.get(name), staged.get(name), ranks[name]
        if earlier and waiting_entry(earlier) == entry and not note.asked:
            continue
        stale += [name] * bool(earlier)
        if entry != old.get(name):
            direction = (after > before) - (after < before)
            status = PASSED if note.asked or not direction else UNDECIDED
            if status == UNDECIDED and earlier and earlier.direction == direction:
                status = earlier.status  # a held change does not pass by changing a little
            state, sparing, urls = entry or (None, False, ())
            content = state and str(state), sparing, json.dumps(urls) if urls else "[]"
            new.append(
                _Waiting(part.value, name, *content, direction, bool(after) - bool(before), note.at, status)
            )
    return new, stale


def _save(connection: Connection, part: Part, new: list[_Waiting], stale: list[str]) -> bool:
    outdated = among(connection, waiting_entries.c.name, stale)
    connection.execute(delete(waiting_entries).where(waiting_entries.c.part == part, outdated))
    insert_all(connection, waiting_entries, new)
    return bool(new or stale)


def _with_causes(
    connection: Connection,
    new: list[_Waiting],
    rows: Mapping[str, Row[Any]],
    publisher: Publisher,
    policy_at: float,
) -> list[_Waiting]:
    causes: dict[str, list[tuple[Kinship, object]]] = defaultdict(list)
    by_evidence = []
    for one in (one for one in new if one.status == UNDECIDED):
        row = rows.get(one.name)
        if row is None or (row.cause == Cause.EXPIRED and one.at > policy_at):
            causes[one.name].append((Kinship.EXPIRY, ""))
        elif max(one.at, row.evidence_at or 0) <= policy_at:
            causes[one.name].append((Kinship.POLICY, policy_at))
        else:
            by_evidence.append(one.name)
    job_ids, namer = _latest_jobs(connection, by_evidence), verdict_rules(connection).namer
    for name, hashes in _flagged_pictures(connection, by_evidence).items():
        causes[name] += [(Kinship.PICTURE, phash) for phash in sorted(hashes)[:PICTURE_TRAITS]]
    for name in by_evidence:
        # A platform's tenants have nothing to do with each other.
        if "/" not in name and (parent := registrable_domain(name)) != name and not namer.is_shared(parent):
            causes[name].append((Kinship.PARENT, parent))
        if name not in job_ids:
            causes[name].append((Kinship.MOMENT, rows[name].since))
        elif job_ids[name] is not None:
            causes[name].append((Kinship.JOB, job_ids[name]))
    cleared = {name for name in by_evidence if rows[name].verdict == Verdict.CLEAN}
    return [_caused(one, publisher, causes[one.name])._replace(cleared=one.name in cleared) for one in new]


def _caused(change: _Waiting, publisher: Publisher, causes: list[tuple[Kinship, Any]]) -> _Waiting:
    if change.at < publisher.upgraded_at:
        causes = [(Kinship.UPGRADE, "")]
    return change._replace(traits=" ".join(trait(change.direction > 0, *cause) for cause in causes))


def _latest_jobs(connection: Connection, names: Collection[str]) -> dict[str, int | None]:
    """None for a job that pixsieve made by itself: its sites are whatever people visited, or what was due."""
    latest = select(sightings.c.source, func.max(sightings.c.job_id).label("id")).group_by(sightings.c.source)
    found = {
        row.source: row.id
        for row in connection.execute(latest.where(among(connection, sightings.c.source, names)))
    }
    keys = select(jobs.c.id, jobs.c.idempotency_key).where(among(connection, jobs.c.id, set(found.values())))
    own = {id for id, key in connection.execute(keys) if (key or "").startswith(OWN_JOB_KEYS)}
    return {name: None if id in own else id for name, id in found.items()}


def _flagged_pictures(connection: Connection, names: Collection[str]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for name, phash in connection.execute(_flagged(connection, names, sightings.c.source, pictures.c.phash)):
        found[name].add(phash)
    return found


def _blocked_images(connection: Connection, names: Collection[str]) -> list[str]:
    """Those whose URLs may have changed with these sources' evidence."""
    if connection.scalar(select(rulings.c.id).where(rulings.c.host == "").limit(1)) is None:
        return []
    shown = known_images(connection, connection.scalars(_flagged(connection, names, pictures.c.sha256)).all())
    published = select(entries.c.name).where(entries.c.part == Part.OVERRIDES, entries.c.host == "")
    return [*(sha256.hex() for sha256 in shown), *connection.scalars(published)]


def _flagged(connection: Connection, names: Collection[str], *columns: Any) -> Any:
    same = (pictures.c.sha256 == sightings.c.sha256) & (pictures.c.chain_id == sightings.c.chain_id)
    query = select(*columns).select_from(sightings.join(pictures, same)).distinct()
    return query.where(among(connection, sightings.c.source, names), pictures.c.flagged)


def _blocking(connection: Connection, part: Part, names: Collection[str]) -> set[str]:
    found = entries_named(connection, part, names, with_urls=False)
    return {name for name, entry in found.items() if entry.state in BLOCKING}


def _rank(entry: Entry | None) -> int:
    return _RANKS.get(entry.state, 0) if entry else 0
