"""Which rulings are in force. A ruling is a row that stays; the rest follows from the rows and the clock.

A ruling stands until it is removed or its time is up. Of those that stand for one target, the latest is in
force, but a block from a file comes after all others.
"""

from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Row, select

from reports.blocklist.targets import Target, TargetKind
from reports.search import anywhere_in, search_for
from reports.times import iso
from store.bulk import among
from store.database import now
from store.schema.blocklist import rulings

COLUMNS = ("target", "kind", "action", "note", "author", "since", "expires")
BY_RANK = (rulings.c.defers, rulings.c.id.desc())

_rivals = rulings.alias("rivals")


class Action(StrEnum):
    ALLOW = "allow"
    BLOCK = "block"


def stands(connection: Connection, table: FromClause = rulings) -> ColumnElement[bool]:
    return ~table.c.removed & (table.c.expires_at.is_(None) | (table.c.expires_at > now(connection)))


def in_force(connection: Connection) -> ColumnElement[bool]:
    own, rival = rulings.c, _rivals.c
    outranks = (own.defers & ~rival.defers) | ((own.defers == rival.defers) & (rival.id > own.id))
    higher = select(rival.id).where(rival.key == own.key, outranks, stands(connection, _rivals))
    return stands(connection) & ~higher.correlate_except(_rivals).exists()


def standing_rulings(connection: Connection, keys: Collection[int]) -> dict[int, list[Row[Any]]]:
    """For each of these keys that has any: the ruling in force, then those that wait behind it."""
    query = select(rulings).where(among(connection, rulings.c.key, keys), stands(connection))
    found: dict[int, list[Row[Any]]] = {}
    for row in connection.execute(query.order_by(*BY_RANK)):
        found.setdefault(row.key, []).append(row)
    return found


def standing_ids(connection: Connection, targets: Collection[Target]) -> set[int]:
    standing = standing_rulings(connection, {target.key for target in targets})
    return {row.id for rows in standing.values() for row in rows}


def known_images(connection: Connection, hashes: Collection[bytes]) -> dict[bytes, bool]:
    """For each of these that an operator has blocked or allowed: whether it is flagged."""
    found = standing_rulings(connection, [Target(TargetKind.IMAGE, sha256.hex()).key for sha256 in hashes])
    return {bytes.fromhex(first.target): first.action == Action.BLOCK for first, *_ in found.values()}


def list_overrides(
    connection: Connection,
    *,
    action: Action | None = None,
    name: str | None = None,
    search: str | None = None,
    after: str | None = None,
    limit: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Those in force, by target. `name` is sought in the targets, and `search` also in authors and notes.

    `after` is the previous page's last target.
    """
    query = select(rulings).where(in_force(connection)).order_by(rulings.c.target).limit(limit)
    if action is not None:
        query = query.where(rulings.c.action == action.value)
    if name:
        query = query.where(search_for(connection, name, rulings.c.target).matches(rulings.c.target))
    if search:
        query = query.where(anywhere_in(connection, search, rulings))
    if after is not None:
        query = query.where(rulings.c.target > after)
    return map(ruling_row, connection.execute(query))


def overrides_within(connection: Connection, site: Target) -> Iterator[dict[str, Any]]:
    """Those in force for its subdomains and URLs."""
    near = (rulings.c.host == site.host) | rulings.c.host.endswith(f".{site.host}", autoescape=True)
    rows = connection.execute(select(rulings).where(near, in_force(connection)).order_by(rulings.c.target))
    return (ruling_row(row) for row in rows.all() if Target(TargetKind(row.kind), row.target).lies_in(site))


def spellings(connection: Connection, targets: Collection[Target]) -> set[str]:
    """The names under which the audit trail may speak of these."""
    ruled = select(rulings.c.target).where(among(connection, rulings.c.key, {one.key for one in targets}))
    return {*connection.scalars(ruled), *(one.name for one in targets)}


def ruling_row(row: Row[Any]) -> dict[str, Any]:
    shown = {**row._mapping, "since": iso(row.created_at), "expires": iso(row.expires_at)}
    return {column: shown[column] for column in COLUMNS}
