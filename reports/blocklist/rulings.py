"""Which rulings are in force. A ruling is a row that stays; the rest follows from the rows and the clock.

A ruling stands until it is removed or its time is up. Of those that stand for one target, the latest is in
force, but a block from a file comes after all others.
"""

from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Row, select

from reports.blocklist.targets import Target, TargetKind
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


def known_images(connection: Connection, hashes: Collection[bytes]) -> dict[bytes, bool]:
    """For each of these that an operator has blocked or allowed: whether it is flagged."""
    found = standing_rulings(connection, [Target(TargetKind.IMAGE, sha256.hex()).key for sha256 in hashes])
    return {bytes.fromhex(first.target): first.action == Action.BLOCK for first, *_ in found.values()}


def list_overrides(
    connection: Connection,
    *,
    action: Action | None = None,
    name: str | None = None,
    after: str | None = None,
    limit: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Those in force, by target. `name` is part of a target; `after` is the previous page's last target."""
    query = select(rulings).where(in_force(connection)).order_by(rulings.c.target).limit(limit)
    if action is not None:
        query = query.where(rulings.c.action == action.value)
    if name:
        query = query.where(rulings.c.target.icontains(name, autoescape=True))
    if after is not None:
        query = query.where(rulings.c.target > after)
    return map(ruling_row, connection.execute(query))


def ruling_row(row: Row[Any]) -> dict[str, Any]:
    shown = {**row._mapping, "since": iso(row.created_at), "expires": iso(row.expires_at)}
    return {column: shown[column] for column in COLUMNS}
