"""Sources that a person has reviewed and left as they are. A review changes no list.

It holds until there is new evidence: another verdict, a new sign, or a flagged image that was not there.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from reports.audit import Event, check_text, record, refuse_if_changed
from reports.blocklist.rulings import spellings
from reports.blocklist.targets import parse_target
from reports.times import iso
from store.bulk import among, insert_all
from store.database import Store, now, serialise
from store.errors import BadValue, NotFound
from store.schema.blocklist import reviews
from store.schema.evidence import pictures, sightings, sources

KIND = "source"
NOT_REVIEWED = ~select(reviews.c.source).where(reviews.c.source == sources.c.name).correlate(sources).exists()


class _Review(NamedTuple):
    source: str
    findings: str
    note: str
    author: str
    at: float


def leave_as_it_is(
    store: Store, name: str, *, author: str, note: str = "", seen: int | None = None
) -> dict[str, Any] | None:
    """`name` is a source's own. `seen` is as for `refuse_if_changed`."""
    check_text(note, author)

    def change(connection: Connection) -> dict[str, Any] | None:
        _begin(connection, name, seen)
        findings = " ".join(sorted(_findings(connection, [name])[name]))
        connection.execute(delete(reviews).where(reviews.c.source == name))
        insert_all(connection, reviews, [_Review(name, findings, note, author, now(connection))])
        record(connection, [Event("review", KIND, name, note)], author)
        return review_of(connection, name)

    return store.write(change)


def reopen(store: Store, name: str, *, author: str, note: str = "", seen: int | None = None) -> None:
    check_text(note, author)

    def change(connection: Connection) -> None:
        _begin(connection, name, seen)
        if not connection.execute(delete(reviews).where(reviews.c.source == name)).rowcount:
            raise NotFound(f"{name} is not marked as reviewed.")
        record(connection, [Event("reopen", KIND, name, note)], author)

    store.write(change)


def reopen_on_new_evidence(connection: Connection, names: Collection[str]) -> set[str]:
    """Call it when these sources have been judged. Return those whose review has ended."""
    rows = connection.execute(select(reviews).where(among(connection, reviews.c.source, names))).all()
    if not rows:
        return set()
    present = _findings(connection, [row.source for row in rows])
    ended = sorted(row.source for row in rows if present[row.source] - set(row.findings.split()))
    connection.execute(delete(reviews).where(among(connection, reviews.c.source, ended)))
    record(connection, [Event("reopen", KIND, name, "there is new evidence") for name in ended], "")
    return set(ended)


def review_of(connection: Connection, name: str) -> dict[str, Any] | None:
    row = connection.execute(select(reviews).where(reviews.c.source == name)).first()
    return {"source": name, "note": row.note, "author": row.author, "since": iso(row.at)} if row else None


def _begin(connection: Connection, name: str, seen: int | None) -> None:
    serialise(connection, "rulings")
    with suppress(BadValue):  # a folder or a bucket has no rulings
        refuse_if_changed(connection, spellings(connection, [parse_target(name)]), seen)


def _findings(connection: Connection, names: Collection[str]) -> dict[str, set[str]]:
    """What speaks against each source, in words without blanks."""
    source, seen = sources.c, sightings.c
    judged = select(source.name, source.verdict, source.signs).where(among(connection, source.name, names))
    found = {name: {verdict, *signs.split()} for name, verdict, signs in connection.execute(judged)}
    flagged = (
        select(seen.source, pictures.c.phash)
        .join(pictures, (pictures.c.sha256 == seen.sha256) & (pictures.c.chain_id == seen.chain_id))
        .where(among(connection, seen.source, names), pictures.c.flagged)
    )
    for name, phash in connection.execute(flagged):
        found[name].add(str(phash))
    return found
