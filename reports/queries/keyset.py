"""Paging by key, with a bound on the rows that one page reads, however large the table and rare the match."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Select, Subquery, select
from sqlalchemy.sql.util import ClauseAdapter

from store.errors import BadValue

WINDOW_ROWS = 2000
"""The most rows of one range that a page tries its filters on."""

Condition = ColumnElement[bool]
Position = tuple[Any, ...]


class Page(NamedTuple):
    items: list[Any]
    next: str | None
    """Where to go on. A page may be short, or even empty, and still not be the last."""


@dataclass(frozen=True)
class Walk:
    key: Column[Any]
    """Unique within the ranges, and rising."""
    ranges: Sequence[Condition]
    """They do not overlap, and an index holds each in the order of the walk."""
    filter: Condition | None = None
    """Whatever else a row must meet. It needs no index."""
    highest: Sequence[Column[Any]] = ()
    """Numbers to sort by before the key, the highest first."""

    @property
    def columns(self) -> list[Column[Any]]:
        return [*self.highest, self.key]


def keys_page(connection: Connection, walk: Walk, after: str | None, limit: int) -> Page:
    found: list[Position] = []
    edges: list[Position] = []
    start = _position_of(after, walk) if after else None
    for whole in walk.ranges:
        matches: list[Position] = []
        for rest in _after(walk, whole, start):
            ordered = _in_order(select(walk.key.table).where(rest), walk.columns)
            if walk.filter is not None:
                ordered = _filtered(ordered.limit(WINDOW_ROWS).subquery(), walk.filter, walk.columns)
            else:
                ordered = ordered.with_only_columns(*walk.columns)
            matches += map(tuple, connection.execute(ordered.limit(limit + 1)))
            if len(matches) > limit:
                break
            if walk.filter is not None and (edge := _end_of_window(connection, walk, rest)):
                edges.append(edge)
                break
        found += matches
    # Beyond the nearest edge, one range has not been read, so the order there is not known.
    nearest = min(edges, key=_rank, default=None)
    found = sorted((one for one in found if nearest is None or _rank(one) <= _rank(nearest)), key=_rank)
    last = found[limit - 1] if len(found) > limit else nearest
    return Page([position[-1] for position in found[:limit]], _cursor_of(last) if last else None)


def _after(walk: Walk, whole: Condition, start: Position | None) -> list[Condition]:
    """What is left of a range, as pieces that an index can seek to."""
    if start is None:
        return [whole]
    pieces = []
    for column, value in zip(walk.highest, start[:-1], strict=True):
        pieces.append(whole & (column < value))
        whole &= column == value
    return [whole & (walk.key > start[-1]), *reversed(pieces)]


def _in_order(query: Select[Any], columns: Sequence[ColumnElement[Any]]) -> Select[Any]:
    return query.order_by(*(column.desc() for column in columns[:-1]), columns[-1])


def _filtered(window: Subquery, condition: Condition, columns: Sequence[Column[Any]]) -> Select[Any]:
    chosen = [window.c[column.name] for column in columns]
    return _in_order(select(*chosen).where(ClauseAdapter(window).traverse(condition)), chosen)


def _end_of_window(connection: Connection, walk: Walk, rest: Condition) -> Position | None:
    query = _in_order(select(*walk.columns).where(rest), walk.columns)
    row = connection.execute(query.offset(WINDOW_ROWS - 1).limit(1)).first()
    return tuple(row) if row else None


def _rank(position: Position) -> Position:
    return (*(-number for number in position[:-1]), position[-1])


def _cursor_of(position: Position) -> str:
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode().rstrip("=")


def _position_of(cursor: str, walk: Walk) -> Position:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        if all(_fits(value, column) for value, column in zip(values, walk.columns, strict=True)):
            return tuple(values)
    except (ValueError, TypeError, RecursionError):
        pass
    raise BadValue("`after` must be the `next` of an earlier page in the same order.")


def _fits(value: Any, column: Column[Any]) -> bool:
    if type(value) is not column.type.python_type:
        return False
    if isinstance(value, str):
        return b"\0" not in value.encode()
    return bool(-(2**63) <= value < 2**63 and isfinite(value))
