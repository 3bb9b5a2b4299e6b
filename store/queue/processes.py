"""The workers and schedulers that are alive, as their heartbeats show."""

import os
import secrets
import socket
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from store.database import now
from store.queue.clock import queue_time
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


def machine_of(process_id: str) -> str:
    return process_id.rsplit("-", 2)[0]


def beat(connection: Connection, process_id: str, role: Role, pool: str, **values: Any) -> None:
    time = queue_time(connection)
    known = update(processes).where(processes.c.id == process_id).values(seen_at=time, **values)
    if not connection.execute(known).rowcount:
        first = {"refused": {}, "stage_seconds": {}, "started_at": now(connection), "seen_at": time, **values}
        connection.execute(insert(processes).values(id=process_id, role=role.value, pool=pool, **first))


def retire(connection: Connection, process_id: str, *, orderly: bool = False) -> None:
    """The process is known to have ended, so nobody need wait for its leases to run out.

    After an `orderly` end its batches count as never started, and go back with no strike against their items.
    """
    connection.execute(delete(processes).where(processes.c.id == process_id))
    connection.execute(
        update(batches)
        .where(batches.c.process_id == process_id)
        .values(lease_until=0, started=False if orderly else batches.c.started)
    )


def forget_processes(connection: Connection, silent_since: float) -> None:
    connection.execute(delete(processes).where(processes.c.seen_at < silent_since))


def live_processes(connection: Connection, role: Role, pool: str | None = None) -> list[Row[Any]]:
    live = connection.execute(_LIVE, {"role": role.value, "since": queue_time(connection) - SILENT_SECONDS})
    return [process for process in live if pool in (None, process.pool)]
