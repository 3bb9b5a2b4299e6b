"""The scheduler. All that it knows is in the store, so it can die at any time, and two can run at once."""

import time
from collections.abc import Callable

from sqlalchemy import Connection

from reports.blocklist.overrides import follow_clock
from reports.summaries.trends import tidy_trends
from reports.verdicts.judging import catch_up
from scheduler.crawl.rounds import advance_crawls
from scheduler.finishing import finish_jobs
from scheduler.handout.plan import Assignment
from scheduler.handout.recovery import forget_the_past, take_back_expired, unstarted
from scheduler.handout.turns import hand_out
from store.database import Store
from store.queue.clock import keep_time
from store.queue.processes import HEARTBEAT_SECONDS, Role, beat, new_process_id, retire

STEP_SECONDS = 0.1
"""How long a runner waits after a step that found nothing to do."""
RECOVERY_SECONDS = 0.5
JUDGING_SECONDS = 2.0
JUDGING_SHARE = 0.05
"""Of the time. Sources that grow side by side would otherwise be judged without a break."""
MAX_JUDGING_REST_SECONDS = 300.0
TIDYING_SECONDS = 60.0


class Scheduler:
    def __init__(
        self,
        store: Store,
        pool: str,
        publish: Callable[[Assignment], None],
    ) -> None:
        """`publish` tells a process about its batch. It may fail quietly: the message is sent again."""
        self.process_id = new_process_id()
        self._store = store
        self._pool = pool
        self._publish = publish
        self._due: dict[str, float] = {}

    def step(self) -> bool:
        """Return whether another step should follow at once."""
        busy = self.dispatch()
        self.conclude()
        return busy

    def dispatch(self) -> bool:
        """The half of a step that keeps the workers fed."""
        store, pool = self._store, self._pool
        if self._is_due("heartbeat", HEARTBEAT_SECONDS):
            store.write(self._beat)
        if self._is_due("recovery", RECOVERY_SECONDS):
            take_back_expired(store)
            for assignment in unstarted(store, pool):
                self._publish(assignment)
        crawled = advance_crawls(store, pool)
        for assignment in hand_out(store, pool):
            self._publish(assignment)
        return crawled

    def conclude(self) -> None:
        """The half that may take long, for a source with many images. It may run in a thread of its own."""
        store = self._store
        finish_jobs(store, self._pool)
        if self._is_due("judging", JUDGING_SECONDS):
            started = time.monotonic()
            follow_clock(store)
            catch_up(store)
            self._due["judging"] += min(
                (time.monotonic() - started) / JUDGING_SHARE, MAX_JUDGING_REST_SECONDS
            )
        if self._is_due("tidying", TIDYING_SECONDS):
            store.write(forget_the_past)
            store.write(tidy_trends)

    def close(self) -> None:
        self._store.write(lambda connection: retire(connection, self.process_id))

    def _beat(self, connection: Connection) -> None:
        keep_time(connection)
        beat(connection, self.process_id, Role.SCHEDULER, self._pool)

    def _is_due(self, chore: str, seconds: float) -> bool:
        if due := time.monotonic() >= self._due.get(chore, 0):
            self._due[chore] = time.monotonic() + seconds
        return due
