"""Making one job's next batches: which items, from which hosts, for which process."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, Double, Row, Select, bindparam, exists, func, insert, select, update

from scheduler.handout.capacity import BATCH_ITEMS, Hand
from scheduler.handout.lane_heads import first_waiting, waiting_in
from scheduler.handout.politeness import Usage, allowance_for, host_limits, items_within
from store.bulk import among, insert_rows, update_rows
from store.codes import State
from store.database import now
from store.names.s3_urls import SCHEME
from store.queue.items import FILES
from store.queue.job_options import JobOptions
from store.queue.jobs import JobRow, finished_items, set_job
from store.queue.lanes import MAX_WAIT_SECONDS, closure, is_failing, lanes_with_hosts
from store.queue.leases import LEASE_SECONDS, SUSPECT_STRIKES, Allowance, in_state
from store.schema.queue import batches, grants, hosts, items, lanes

SMALLEST_BATCH_ITEMS = 4
LEAST_ITEMS_PER_HOST = 8
"""Fewer would mix hosts more finely, and open a connection for nearly every request."""
FIRST_CONTACT_ITEMS = 8
SUSPECT_BATCH_ITEMS = 16
PROBE_SECONDS = 2
FILE_READERS = 4


class Assignment(NamedTuple):
    batch_id: int
    process_id: str


def ready_lanes(job_id: Any) -> Select[Any]:
    """It takes the parameter `time`."""
    time = bindparam("time", type_=Double)
    taken = exists().where(grants.c.host == lanes.c.host, grants.c.share >= 1)
    pause = func.coalesce(hosts.c.not_before, 0) - time
    unpaused = (pause <= 0) | (pause > MAX_WAIT_SECONDS)
    return lanes_with_hosts().where(lanes.c.job_id == job_id, lanes.c.ready_at <= time, unpaused, ~taken)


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
    hand: Hand
    alone: bool = False
    item_ids: list[int] = field(default_factory=list)
    allowances: dict[str, Allowance] = field(default_factory=dict)
    hosts: dict[str, Allowance | None] = field(default_factory=dict)


class Plan:
    def __init__(self, connection: Connection, job: JobRow) -> None:
        self._connection = connection
        self._job = job
        self._options = JobOptions.from_json(job.options)
        self._time = now(connection)
        self._drafts: list[_Draft] = []
        self._usage: dict[str, Usage] = defaultdict(Usage)
        self._heads: dict[int, list[Row[Any]]] = {}
        self._waiting: dict[int, _Waiting] = {}
        self._ready_at: dict[int, float | None] = {}

    def fill(self, crew: Sequence[Hand], room: int) -> None:
        if not any(hand.room for hand in crew):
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
        left = self._job.total - finished_items(self._job) - sum(hand.load for hand in crew)
        size = max(SMALLEST_BATCH_ITEMS, min(BATCH_ITEMS, left // (2 * len(crew))))
        per_host = max(LEAST_ITEMS_PER_HOST, room // len(turns))
        while turns and room > 0 and (hand := max(crew, key=lambda hand: hand.room)).room:
            draft, again = _Draft(hand), []
            while turns and len(draft.item_ids) < size:
                if turns[0].id not in self._heads:
                    ahead = {lane.id for lane in islice(turns, max(1, room // per_host))} - self._heads.keys()
                    self._heads |= first_waiting(self._connection, ahead, per_host + 1)
                lane = turns.popleft()
                if lane.host in draft.hosts or self._take(draft, lane, per_host, size):
                    again.append(lane)
            turns += again
            if draft.item_ids:
                self._keep(draft)
                room -= len(draft.item_ids)

    def add_suspects(self, hand: Hand) -> None:
        query = select(items.c.id, items.c.lane_id, items.c.strikes)
        query = query.where(items.c.job_id == self._job.id, in_state(State.SUSPECT))
        rows = self._connection.execute(
            query.order_by(items.c.strikes.desc(), items.c.id).limit(SUSPECT_BATCH_ITEMS)
        ).all()
        if rows and rows[0].strikes > SUSPECT_STRIKES:
            rows = rows[:1]
        draft = _Draft(hand, alone=True)
        of_rows = lanes_with_hosts().where(among(self._connection, lanes.c.id, {row.lane_id for row in rows}))
        for lane in self._with_usage(self._connection.execute(of_rows).all()):
            paused = (lane.not_before or 0) > self._time and not closure(lane, self._time)
            if lane.host not in draft.hosts and not paused and (terms := self._terms(lane)):
                self._join(
                    draft, lane, terms[0], [row.id for row in rows if row.lane_id == lane.id][: terms[1]]
                )
        if draft.item_ids:
            self._keep(draft)

    def write(self) -> list[Assignment]:
        connection, assignments = self._connection, []
        for draft in self._drafts:
            batch_id = connection.execute(
                insert(batches).returning(batches.c.id),
                {
                    "job_id": self._job.id,
                    "process_id": draft.hand.process_id,
                    "load": len(draft.item_ids),
                    "alone": draft.alone,
                    "published_at": self._time,
                    "lease_until": self._time + LEASE_SECONDS,
                    "allowances": draft.allowances,
                },
            ).scalar_one()
            held = [
                (batch_id, host, given.connections, given.share)
                for host, given in draft.hosts.items()
                if given and given.share
            ]
            insert_rows(connection, grants, "batch_id host connections share", held)
            leased = update(items).where(among(connection, items.c.id, draft.item_ids))
            connection.execute(leased.values(outcome=State.LEASED.value, batch_id=batch_id))
            assignments.append(Assignment(batch_id, draft.hand.process_id))
        update_rows(connection, lanes, "id ready_at", list(self._ready_at.items()))
        if assignments:
            set_job(connection, self._job.id, served_at=self._time)
        return assignments

    def _with_usage(self, rows: Sequence[Row[Any]]) -> deque[Row[Any]]:
        query = select(grants).where(
            among(self._connection, grants.c.host, {row.host for row in rows} - self._usage.keys())
        )
        for grant in self._connection.execute(query):
            self._usage[grant.host].share += grant.share
            self._usage[grant.host].connections += grant.connections
        return deque(rows)

    def _terms(self, lane: Row[Any]) -> tuple[Allowance | None, int] | None:
        """The allowance and the most items for one more batch; None while the host is fully given out."""
        if lane.origin == FILES:
            return Allowance(FILE_READERS), BATCH_ITEMS
        if closure(lane, self._time):
            return None, BATCH_ITEMS
        is_bucket = lane.origin.startswith(SCHEME)
        limits = host_limits(self._options, ours=is_bucket or lane.opened, crawl_delay=lane.crawl_delay)
        # Until robots.txt has been read, nobody knows how slowly the host wants to be crawled.
        stranger = not is_bucket and lane.robots_at is None and not self._options.ignore_robots
        allowance = allowance_for(limits, self._usage[lane.host], exclusive=stranger or is_failing(lane))
        if allowance is None:
            return None
        most = 1 if is_failing(lane) else FIRST_CONTACT_ITEMS if stranger else BATCH_ITEMS
        return allowance, items_within(allowance, most)

    def _take(self, draft: _Draft, lane: Row[Any], per_host: int, size: int) -> bool:
        """Add some of the lane's items to the batch. Return whether the lane has more to give now."""
        self._ready_at[lane.id] = self._time  # to the back of the line
        if (terms := self._terms(lane)) is None:
            return False
        allowance, most = terms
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
            self._join(draft, lane, allowance, taken)
            del waiting.ids[:count]
        if not waiting.ids:
            self._ready_at[lane.id] = waiting.next_at
        return bool(waiting.ids)

    def _next_items(self, lane: Row[Any], count: int) -> _Waiting:
        rows = self._heads[lane.id]
        ids = [row.id for row in rows[:count] if row.not_before <= self._time]
        return _Waiting(ids, max(rows[len(ids)].not_before, self._time) if len(rows) > len(ids) else None)

    def _join(self, draft: _Draft, lane: Row[Any], allowance: Allowance | None, item_ids: list[int]) -> None:
        draft.item_ids += item_ids
        draft.hosts[lane.host] = allowance
        if allowance is not None:
            draft.allowances[lane.origin] = allowance
            if allowance.share:
                self._usage[lane.host].share += allowance.share
                self._usage[lane.host].connections += allowance.connections

    def _keep(self, draft: _Draft) -> None:
        draft.hand.give(len(draft.item_ids), alone=draft.alone)
        self._drafts.append(draft)
