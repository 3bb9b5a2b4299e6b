"""The items at the head of each lane."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Connection, Row, Select, bindparam, func, select, true

from store.codes import State
from store.queue.leases import in_state
from store.schema.queue import items


def waiting_in(lane_id: Any) -> Select[Any]:
    query = select(*items.c["id", "not_before", "kind"]).where(
        items.c.lane_id == lane_id, in_state(State.WAITING)
    )
    return query.order_by(items.c.not_before, items.c.id)


_OF_ONE = waiting_in(bindparam("lane")).limit(bindparam("count"))
_lanes = func.unnest(bindparam("lanes", type_=ARRAY(BigInteger))).table_valued("id").render_derived()
_heads = waiting_in(_lanes.c.id).add_columns(items.c.lane_id).limit(bindparam("count")).lateral()
_OF_MANY = select(_heads).select_from(_lanes.join(_heads, true())).order_by(_heads.c.not_before, _heads.c.id)


def first_waiting(connection: Connection, lane_ids: Collection[int], count: int) -> dict[int, list[Row[Any]]]:
    """Up to `count` of each lane, in their turn. PostgreSQL is asked once: a round trip a host adds up."""
    if connection.dialect.name == "sqlite":
        return {id: list(connection.execute(_OF_ONE, {"lane": id, "count": count})) for id in lane_ids}
    found: dict[int, list[Row[Any]]] = {id: [] for id in lane_ids}
    for row in connection.execute(_OF_MANY, {"lanes": list(lane_ids), "count": count}):
        found[row.lane_id].append(row)
    return found
