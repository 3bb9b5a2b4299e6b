"""The workers and schedulers that are alive, as their heartbeats show."""

import os
import secrets
import socket
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from store.database import now
from store.schema.queue import batches, processes

HEARTBEAT_SECONDS = 2.0
SILENT_SECONDS = 12.0
"""A process that has been silent for this long gets no new work."""

_LIVE = (
    select(processes)
    .where(processes.c.role == bindparam("role"), processes.c.seen_at > bindparam("since"))
    .order_by(processes.c.started_at, processes.c.id)
)


class Role(StrEnum):
    WORKER = "worker"
    SCHEDULER = "scheduler"


def new_process_id() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"


def beat(connection: Connection, process_id: str, role: Role, pool: str, **values: Any) -> None:
    time = now(connection)
    known = update(processes).where(processes.c.id == process_id).values(seen_at=time, **values)
    if not connection.execute(known).rowcount:
        first = {"refused": {}, "stage_seconds": {}, "started_at": time, "seen_at": time, **values}
        connection.execute(insert(processes).values(id=process_id, role=role.value, pool=pool, **first))


def retire(connection: Connection, process_id: str) -> None:
    """The process is known to have ended, so nobody need wait for its leases to run out."""
    connection.execute(delete(processes).where(processes.c.id == process_id))
    connection.execute(update(batches).where(batches.c.process_id == process_id).values(lease_until=0))


def live_processes(connection: Connection, role: Role, pool: str | None = None) -> list[Row[Any]]:
    live = connection.execute(_LIVE, {"role": role.value, "since": now(connection) - SILENT_SECONDS})
    return [process for process in live if pool in (None, process.pool)]
