"""Making one job's next batches: which items, from which hosts, for which process."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, Double, Row, Select, bindparam, exists, func, select

from scheduler.handout.capacity import BATCH_ITEMS, Capacity
from scheduler.handout.lane_heads import first_waiting, waiting_in
from scheduler.handout.lending import usage_of
from scheduler.handout.politeness import MAX_PAUSE_SECONDS, PROBE_SECONDS, Offer, Usage, is_failing, offer_for
from scheduler.handout.renderers import RENDERS_PER_BATCH, RETRY_SECONDS, Renderers
from store.bulk import among
from store.codes import Kind, State
from store.queue.clock import queue_time
from store.queue.job_options import JobOptions
from store.queue.jobs import JobRow, finished_items, set_job
from store.queue.lanes import LANE_STATES, LaneState, set_turns
from store.queue.leases import SUSPECT_STRIKES, Terms, in_state, lease_items
from store.schema.queue import grants, hosts, items, lanes, loans

SMALLEST_BATCH_ITEMS = 4
LEAST_ITEMS_PER_HOST = 8
"""Fewer would mix hosts more finely, and open a connection for nearly every request."""
SUSPECT_BATCH_ITEMS = 16


class Assignment(NamedTuple):
    batch_id: int
    process_id: str


def ready_lanes(job_id: Any) -> Select[Any]:
    """It takes the parameter `time`."""
    time = bindparam("time", type_=Double)
    taken = exists().where(grants.c.host == lanes.c.host, grants.c.share >= 1)
    wanted = exists().where(loans.c.host == lanes.c.host)
    pause = func.coalesce(hosts.c.not_before, 0) - time
    unpaused = (pause <= 0) | (pause > MAX_PAUSE_SECONDS)
    return LANE_STATES.where(lanes.c.job_id == job_id, lanes.c.ready_at <= time, unpaused, ~taken, ~wanted)


# Not EXISTS, which PostgreSQL may answer by reading the whole table.
_FIRST_ITEM = waiting_in(lanes.c.id).with_only_columns(items.c.id).limit(1).scalar_subquery()
_NEXT_LANES = (
    ready_lanes(bindparam("job"))
    .add_columns(_FIRST_ITEM.is_not(None).label("has_items"))
    .order_by(lanes.c.ready_at)
    .limit(bindparam("count"))
)


class _Waiting(NamedTuple):
    ids: list[int]
    next_at: float | None
    """When the item after these is due; None if there is none."""


@dataclass
class _Draft:
    worker: Capacity
    alone: bool = False
    item_ids: list[int] = field(default_factory=list)
    terms: dict[LaneState, Terms] = field(default_factory=dict)
    hosts: set[str] = field(default_factory=set)


class Plan:
    def __init__(self, connection: Connection, job: JobRow, workers: Sequence[Capacity]) -> None:
        self._renderers = Renderers(connection, workers)
        self._connection = connection
        self._job = job
        self._options = JobOptions.from_json(job.options)
        self._time = queue_time(connection)
        self._drafts: list[_Draft] = []
        self._usage: dict[str, Usage] = defaultdict(Usage)
        self._heads: dict[int, list[Row[Any]]] = {}
        self._waiting: dict[int, _Waiting] = {}
        self._ready_at: dict[int, float | None] = {}

    def fill(self, workers: Sequence[Capacity], room: int) -> None:
        if not any(worker.room for worker in workers):
            return
        room = max(room, BATCH_ITEMS)
        ready = self._connection.execute(
            _NEXT_LANES, {"job": self._job.id, "time": self._time, "count": room}
        ).all()
        self._ready_at |= {lane.id: None for lane in ready if not lane.has_items}
        turns = self._with_usage([lane for lane in ready if lane.has_items])
        if not turns:
            return
        # Towards the end batches shrink, so that the processes finish together.
        left = self._job.total - finished_items(self._job) - sum(worker.load for worker in workers)
        size = max(SMALLEST_BATCH_ITEMS, min(BATCH_ITEMS, left // (2 * len(workers))))
        per_host = max(LEAST_ITEMS_PER_HOST, room // len(turns))
        while turns and room > 0 and (worker := max(workers, key=lambda worker: worker.room)).room:
            draft, again = _Draft(worker), []
            while turns and len(draft.item_ids) < size:
                if turns[0].id not in self._heads:
                    ahead = {lane.id for lane in islice(turns, max(1, room // per_host))} - self._heads.keys()
                    self._heads |= first_waiting(self._connection, ahead, per_host + 1)
                lane = turns.popleft()
                if lane.host not in draft.hosts and self._needs_browser(lane):
                    self._add_renders(lane, workers, per_host)
                elif lane.host in draft.hosts or self._take(draft, lane, per_host, size):
                    again.append(lane)
            turns += again
            if draft.item_ids:
                self._keep(draft)
                room -= len(draft.item_ids)

    def add_suspects(self, worker: Capacity) -> None:
        query = select(items.c.id, items.c.lane_id, items.c.strikes)
        query = query.where(items.c.job_id == self._job.id, in_state(State.SUSPECT))
        rows = self._connection.execute(
            query.order_by(items.c.strikes.desc(), items.c.id).limit(SUSPECT_BATCH_ITEMS)
        ).all()
        if rows and rows[0].strikes > SUSPECT_STRIKES:
            rows = rows[:1]
        draft = _Draft(worker, alone=True)
        of_rows = LANE_STATES.where(among(self._connection, lanes.c.id, {row.lane_id for row in rows}))
        for lane in self._with_usage(self._connection.execute(of_rows).all()):
            if lane.host not in draft.hosts and (offer := self._offer(lane)):
                ids = [row.id for row in rows if row.lane_id == lane.id]
                self._join(draft, lane, offer.terms, ids[: offer.most_items])
        if draft.item_ids:
            self._keep(draft)

    def write(self) -> list[Assignment]:
        connection, assignments = self._connection, []
        for draft in self._drafts:
            process_id = draft.worker.process_id
            batch_id = lease_items(
                connection, self._job.id, process_id, draft.item_ids, draft.terms, alone=draft.alone
            )
            assignments.append(Assignment(batch_id, process_id))
        set_turns(connection, self._ready_at)
        if assignments:
            set_job(connection, self._job.id, served_at=self._time)
        return assignments

    def _with_usage(self, rows: Sequence[Row[Any]]) -> deque[LaneState]:
        self._usage |= usage_of(self._connection, {row.host for row in rows} - self._usage.keys())
        return deque(LaneState._make(row[: len(LaneState._fields)]) for row in rows)

    def _offer(self, lane: LaneState) -> Offer | None:
        return offer_for(lane, self._usage[lane.host], self._options, self._time, BATCH_ITEMS)

    def _needs_browser(self, lane: LaneState) -> bool:
        due = (row for row in self._heads[lane.id] if row.not_before <= self._time)
        return self._renderers.exist and any(row.kind == Kind.RENDER for row in due)

    def _add_renders(self, lane: LaneState, workers: Sequence[Capacity], per_host: int) -> None:
        """The lane's turn goes to a batch of its own, in a process with a browser."""
        if self._offer(lane) is None or (worker := self._renderers.assign(lane.id, workers)) is None:
            self._ready_at[lane.id] = self._time + RETRY_SECONDS
            return
        renders = [position for position, row in enumerate(self._heads[lane.id]) if row.kind == Kind.RENDER]
        draft, count = _Draft(worker), min([per_host, *renders[RENDERS_PER_BATCH:]])
        self._take(draft, lane, count, count)
        if draft.item_ids:
            self._keep(draft)

    def _take(self, draft: _Draft, lane: LaneState, per_host: int, size: int) -> bool:
        """Add some of the lane's items to the batch. Return whether the lane has more to give now."""
        self._ready_at[lane.id] = self._time  # to the back of the line
        if (offer := self._offer(lane)) is None:
            return False
        allowance, most = offer.terms.allowance, offer.most_items
        if is_failing(lane) and allowance and lane.ready_at == 0:  # woken by the last probe
            self._ready_at[lane.id] = self._time + PROBE_SECONDS
            return False
        if lane.id not in self._waiting:
            self._waiting[lane.id] = self._next_items(
                lane, per_host if most == BATCH_ITEMS else min(per_host, most)
            )
        waiting = self._waiting[lane.id]
        # A throttled host cannot be in the next batch as well, so this one may grow for it.
        count = min(most, (BATCH_ITEMS if allowance and allowance.share else size) - len(draft.item_ids))
        if taken := waiting.ids[:count]:
            self._join(draft, lane, offer.terms, taken)
            del waiting.ids[:count]
        if not waiting.ids:
            self._ready_at[lane.id] = waiting.next_at
        return bool(waiting.ids)

    def _next_items(self, lane: LaneState, count: int) -> _Waiting:
        rows = self._heads[lane.id]
        ids = [row.id for row in rows[:count] if row.not_before <= self._time]
        return _Waiting(ids, max(rows[len(ids)].not_before, self._time) if len(rows) > len(ids) else None)

    def _join(self, draft: _Draft, lane: LaneState, terms: Terms, item_ids: list[int]) -> None:
        draft.item_ids += item_ids
        draft.hosts.add(lane.host)
        draft.terms[lane] = terms
        if terms.allowance and terms.allowance.share:
            self._usage[lane.host].add(terms.allowance.share, terms.allowance.connections)

    def _keep(self, draft: _Draft) -> None:
        draft.worker.give(len(draft.item_ids), alone=draft.alone)
        self._drafts.append(draft)
