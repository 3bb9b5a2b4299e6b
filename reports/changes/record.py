"""The only writer of `changes`. Nothing deletes from it, so a reader's cursor never loses its place."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from reports.changes.kinds import ChangeKind
from reports.times import iso
from store.bulk import insert_all
from store.database import now, serialise
from store.keys import key_of
from store.schema.changes import changes

COLUMNS = ("id", "at", "kind", "name", "reason")


class NewChange(NamedTuple):
    kind: ChangeKind
    name: str
    reason: str
    once: int | None = None
    at: float = 0.0


def note_flagged(connection: Connection, flagged: Iterable[tuple[str, bytes]]) -> None:
    """Of these URLs with their SHA-256, each file and bucket's object is news once for each content."""
    new = [
        NewChange(
            ChangeKind.FLAGGED,
            url,
            f"its content is flagged (SHA-256 {sha256.hex()})",
            key_of(f"{sha256.hex()} {url}"),
        )
        for url, sha256 in flagged
        if not url.startswith("http")
    ]
    note_changes(connection, new)


def note_changes(connection: Connection, new: Sequence[NewChange]) -> None:
    """In the transaction that makes them, and late in it: other writers of changes wait until it ends."""
    if new:
        # Ids must become visible in their order, or a reader could pass over one that commits late.
        serialise(connection, "changes")
        time = now(connection)
        insert_all(connection, changes, [change._replace(at=time) for change in new])


def last_change_id(connection: Connection, kinds: Collection[ChangeKind] = ()) -> int:
    newest = select(func.max(changes.c.id))
    queries = [newest.where(changes.c.kind == kind.value) for kind in kinds] or [newest]
    return max(connection.scalar(query) or 0 for query in queries)


def read_changes(
    connection: Connection,
    *,
    after: int = 0,
    kinds: Collection[ChangeKind] = (),
    since: float | None = None,
    limit: int | None = None,
) -> Iterator[dict[str, Any]]:
    """The oldest first. `after` is the id of the last one that the reader has."""
    query = select(*changes.c[COLUMNS]).where(changes.c.id > after).order_by(changes.c.id).limit(limit)
    if kinds:
        query = query.where(changes.c.kind.in_([kind.value for kind in kinds]))
    if since is not None:
        query = query.where(changes.c.at >= since)
    return ({**row._asdict(), "at": iso(row.at)} for row in connection.execute(query))
