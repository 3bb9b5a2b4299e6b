"""Which process gets the pages that need a browser."""

from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import Connection, select

from scheduler.handout.capacity import Capacity
from store.codes import Kind
from store.schema.queue import batches, items

LANES_PER_BROWSER = 4
"""A browser has as many tabs, and renders a site's pages one after the other."""
RENDERS_PER_BATCH = 4
RETRY_SECONDS = 0.2

_RENDERING = (
    select(items.c.lane_id, batches.c.process_id)
    .join(batches, batches.c.id == items.c.batch_id)
    .where(items.c.batch_id.is_not(None), items.c.kind == Kind.RENDER)
)


class Renderers:
    def __init__(self, connection: Connection, workers: Sequence[Capacity]) -> None:
        self.exist = any(worker.has_browser for worker in workers)
        """If not, any process may have such a page, and ends it at once."""
        self._connection = connection

    @cached_property
    def _process_by_lane(self) -> dict[int, str]:
        return {row.lane_id: row.process_id for row in self._connection.execute(_RENDERING)}

    def assign(self, lane_id: int, workers: Sequence[Capacity]) -> Capacity | None:
        """The same process each time if it has room, for its tab holds the site's scripts and storage."""
        able, busy = (
            [worker for worker in workers if worker.has_browser],
            list(self._process_by_lane.values()),
        )
        if not able or lane_id in self._process_by_lane:
            return None
        first = lane_id % len(able)
        for worker in able[first:] + able[:first]:
            if worker.room and busy.count(worker.process_id) < LANES_PER_BROWSER:
                self._process_by_lane[lane_id] = worker.process_id
                return worker
        return None
