"""How much more work each worker process can take."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from store.queue.processes import Role, live_processes
from store.schema.queue import batches

BATCH_ITEMS = 64
PROCESS_ITEMS = 5 * BATCH_ITEMS
"""Enough to keep a core busy while replies travel, and few enough that a pause or a new job acts at once."""
PROCESS_BATCHES = 160
"""Counting those that only wait for a slow host."""
URGENT_ITEMS = 3 * BATCH_ITEMS
URGENT_BATCHES = 64
"""An urgent job may go beyond those two by these two."""

_LOADS = select(batches.c.process_id, batches.c.load, batches.c.alone)


@dataclass
class Capacity:
    process_id: str
    refused_chains: frozenset[int]
    has_browser: bool = False
    load: int = 0
    batches: int = 0
    alone: bool = False
    for_urgent: bool = False

    @property
    def idle(self) -> bool:
        return self.batches == 0

    @property
    def room(self) -> int:
        """In items; 0 until there is room for a whole batch."""
        free = PROCESS_ITEMS + URGENT_ITEMS * self.for_urgent - self.load
        most = PROCESS_BATCHES + URGENT_BATCHES * self.for_urgent
        return 0 if self.alone or self.batches >= most or free < BATCH_ITEMS else free

    def give(self, load: int, *, alone: bool) -> None:
        self.load += load
        self.batches += 1
        self.alone |= alone


def capacities(connection: Connection, pool: str, *, for_urgent: bool = False) -> list[Capacity]:
    """The oldest process first."""
    found = {
        process.id: Capacity(
            process.id, frozenset(map(int, process.refused)), process.browser, for_urgent=for_urgent
        )
        for process in live_processes(connection, Role.WORKER, pool)
        if not process.draining
    }
    for process_id, load, alone in connection.execute(_LOADS):
        if process_id in found:
            found[process_id].give(load, alone=alone)
    return list(found.values())
