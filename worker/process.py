"""A worker process: one event loop, one classifier thread, and several batches at once."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from classifiers.errors import ClassifierError
from store.database import Store, Unavailable
from store.errors import NotFound
from store.queue.job_options import JobOptions, NetworkPolicy
from store.queue.jobs import get_job
from store.queue.leases import GUILTY_STRIKES, overdue, renew, take_back
from store.queue.processes import HEARTBEAT_SECONDS, Role, beat, retire
from worker.batch import run_batch
from worker.fetch.browser.tabs import Browser
from worker.fetch.memory import MemoryBudget
from worker.fetch.web.network import Connections
from worker.giving_up import note_failed_batch, stop_if_mostly_crashes
from worker.recording.record import record
from worker.results import Postponed, Report
from worker.scoring import STORE_RETRY_SECONDS, Scorer
from worker.setup import Setup
from worker.status import Alive, BatchEnded, BatchOutcome, Status
from worker.stopwatch import Stopwatch
from worker.visit import Tools
from worker.work import Work, take_up

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")

BLOCKING_THREADS = 48
IDLE_NETWORKS = 8
RATE_SMOOTHING = 0.3

log = logging.getLogger(__name__)


class WorkerProcess:
    """It is made and called on its event loop. An error that no batch can be blamed for ends `run`."""

    def __init__(
        self,
        process_id: str,
        setup: Setup,
        s3: Callable[[JobOptions], "S3Client"],
        tell: Callable[[Status], None],
    ) -> None:
        self._id = process_id
        self._store = Store(setup.database_url)
        self._setup = setup
        self._tell = tell
        self._scorer = Scorer(self._store, setup.machine, setup.warm)
        self._networks: dict[NetworkPolicy, Connections] = {}
        self._browser = Browser(setup.browser, setup.cache_dir)
        memory, write = MemoryBudget(setup.memory_bytes), partial(self._write, "record")
        self._tools = Tools(self._scorer, memory, self._network, s3, Stopwatch(), self._browser, write)
        self._running: dict[int, asyncio.Task[BatchOutcome]] = {}
        self._refused: dict[str, str] = {}
        self._items = 0
        self._registered = False
        self._stopping = asyncio.Event()
        self._tasks = asyncio.TaskGroup()
        self._writer = ThreadPoolExecutor(1, "store")
        self._heart = ThreadPoolExecutor(1, "heartbeat")
        self._loop = asyncio.get_running_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(BLOCKING_THREADS, "blocking"))

    async def run(self) -> None:
        """Until `stop`. Every task of the process belongs to one group, so none can fail unseen."""
        async with self._tasks:
            beating = self._tasks.create_task(self._keep_beating())
            await self._stopping.wait()
            if self._running and self._setup.drain_seconds:
                await self._beat(0.0)
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._setup.drain_seconds):
                        while self._running:
                            await asyncio.wait(self._running.values())
            for task in (beating, *self._running.values()):
                task.cancel()
            await self._loop.run_in_executor(self._heart, self._leave)
        await self._browser.close()

    def submit(self, batch_id: int) -> None:
        """Run a batch. One that is not this process's to run is passed over."""
        if self._stopping.is_set():
            self._tell(BatchEnded(batch_id, BatchOutcome.HANDED_BACK))
        elif batch_id not in self._running:
            task = self._running[batch_id] = self._tasks.create_task(self._run(batch_id))
            task.add_done_callback(partial(self._ended, batch_id))

    def stop(self) -> None:
        """Take no more work, give the batches in hand time to finish, and hand back what is left."""
        self._stopping.set()

    def _ended(self, batch_id: int, task: asyncio.Task[BatchOutcome]) -> None:
        del self._running[batch_id]
        if task.cancelled():
            self._tell(BatchEnded(batch_id, BatchOutcome.HANDED_BACK))
        else:
            self._tell(BatchEnded(batch_id, BatchOutcome.FAILED if task.exception() else task.result()))

    async def _run(self, batch_id: int) -> BatchOutcome:
        try:
            work = await self._write("take_up", lambda connection: take_up(connection, batch_id, self._id))
            return await self._work_on(work) if work else BatchOutcome.PASSED_OVER
        except NotFound:  # its job was cancelled and deleted while it ran
            return BatchOutcome.PASSED_OVER
        except Exception as error:
            # As if the process had died: the items are run again, apart if it keeps happening.
            log.exception("a batch met an unexpected error", extra={"batch": batch_id})
            await self._write("record", partial(note_failed_batch, batch_id=batch_id, error=error))
            return BatchOutcome.FAILED

    async def _work_on(self, work: Work) -> BatchOutcome:
        async def record_report(report: Report) -> bool:
            held = await self._write("record", lambda connection: record(connection, work, report))
            self._items += sum(not isinstance(result, Postponed) for result in report.results.values())
            self._tell(Alive(self._registered))
            return held

        try:
            await run_batch(work, self._tools, record_report)
        except ClassifierError as error:
            log.error("refusing the chain %s: %s", work.chain.name, error)
            self._refused[str(work.chain_id)] = str(error)
            await self._write("record", lambda connection: self._hand_back(connection, work))
            return BatchOutcome.HANDED_BACK
        if any(item.strikes >= GUILTY_STRIKES for item in work.items.values()):
            await self._write("record", partial(stop_if_mostly_crashes, job_id=work.job_id))
        return BatchOutcome.RECORDED

    def _hand_back(self, connection: Connection, work: Work) -> None:
        get_job(connection, work.job_id, lock=True)
        take_back(connection, [work.batch_id])
        beat(connection, self._id, Role.WORKER, self._setup.pool, refused=self._refused)

    async def _write(self, stage: str, change: Callable[[Connection], T]) -> T:
        """Sits out an outage of the store: the work is done, and its lease may well still hold."""

        def timed() -> T:
            with self._tools.stopwatch.timing(stage):
                return self._store.write(change)

        while True:
            try:
                return await self._loop.run_in_executor(self._writer, timed)
            except Unavailable as error:
                log.warning("%s", error)
                await asyncio.sleep(STORE_RETRY_SECONDS)

    def _network(self, policy: NetworkPolicy) -> Connections:
        if policy not in self._networks:
            self._networks[policy] = Connections(policy, self._setup.uplink)
        return self._networks[policy]

    async def _keep_beating(self) -> None:
        rate, counted, beating = 0.0, 0, None
        while True:
            if not self._scorer.hangs:
                self._tell(Alive(self._registered))
            rate += RATE_SMOOTHING * ((self._items - counted) / HEARTBEAT_SECONDS - rate)
            counted = self._items
            # Not awaited: a store that is slow to answer must not look like a process that hangs.
            if beating is None or beating.done():
                beating = self._tasks.create_task(self._beat(rate))
            if not self._running and len(self._networks) > IDLE_NETWORKS:
                await self._close_networks()
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _beat(self, rate: float) -> None:
        setup, mine, draining = self._setup, set(self._running), self._stopping.is_set()
        seconds = {**self._tools.stopwatch.seconds, "classify": self._scorer.seconds}
        values = {
            "items": self._items,
            "rate": rate,
            "stage_seconds": seconds,
            "refused": dict(self._refused),
            "browser": self._browser.problem() is None,
        }

        def write(connection: Connection) -> tuple[set[int], list[int]]:
            beat(connection, self._id, Role.WORKER, setup.pool, draining=draining, **values)
            return renew(connection, mine), overdue(connection, self._id)

        try:
            held, unannounced = await self._loop.run_in_executor(self._heart, self._store.write, write)
        except Unavailable as error:
            log.warning("%s", error)
            return
        self._registered = True
        if not self._running:
            self._tell(Alive(self._registered))  # a runner may be waiting for this process to show up
        for batch_id in (mine - held) & self._running.keys():
            self._running[batch_id].cancel()
        # Or a process that is cut off from the broker would be given the same items for ever.
        if unannounced and not draining:
            log.warning("starting batches whose messages have not come", extra={"count": len(unannounced)})
            for batch_id in unannounced:
                self.submit(batch_id)

    async def _close_networks(self) -> None:
        networks, self._networks = self._networks, {}
        for network in networks.values():
            await network.close()

    def _leave(self) -> None:
        with suppress(Unavailable):
            self._store.write(lambda connection: retire(connection, self._id, orderly=True))
