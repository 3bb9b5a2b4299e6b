"""The `worker` service: one Celery node whose pool is the supervisor's processes.

`pixsieve worker` and `celery -A pixsieve worker` both start this.
"""

import logging
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, cast

from celery import signals
from celery.concurrency import thread
from celery.worker import state

from pixsieve.cli import errors_as_messages
from pixsieve.crashes import crash_with_any_thread
from pixsieve.logs import start_logging
from pixsieve.policies import check_chain
from pixsieve.runners.cluster_broker import TASK, Broker
from pixsieve.runners.cluster_service import ClusterService
from pixsieve.runners.cpus import usable_cpus
from pixsieve.runners.setups import setup_for
from pixsieve.runners.supervisor import Supervisor
from pixsieve.settings import Settings
from reports.verdicts.policy import load_policy
from scheduler.handout.capacity import PROCESS_BATCHES
from store.codes import CLUSTER_POOL
from store.errors import BadValue, UserError
from worker.status import BatchOutcome

WATCH_SECONDS = 0.5
FAREWELL_SECONDS = 3
"""After the drain, for Celery to send its last events. It would wait for ever on a Redis that hangs."""

log = logging.getLogger(__name__)


class BatchFailed(Exception):
    """For Celery's monitors. The process's own log has the cause."""


class WorkerApp(Broker):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.settings = settings
        self.start_logging = partial(start_logging, settings.log_format, settings.log_level)
        self.conf.update(worker_pool=ProcessPool, worker_concurrency=usable_cpus())
        signals.worker_init.connect(self._require_our_pool)
        signals.setup_logging.connect(self._log_our_way)

    def _require_our_pool(self, sender: Any, **_: object) -> None:
        with errors_as_messages():
            if sender.pool_cls is not ProcessPool or sender.options.get("autoscale"):
                raise BadValue("pixsieve brings its own pool: leave out --pool and --autoscale.")

    def _log_our_way(self, loglevel: int, logfile: str | None, **_: object) -> None:
        self.start_logging = partial(self.start_logging, logfile)
        self.start_logging()
        logging.getLogger("celery").setLevel(loglevel)


class ProcessPool(thread.TaskPool):
    """Each process runs many batches at once, where one of Celery's prefork pool would run a single task.

    A task is a thread of this node that passes its batch to a process, and waits for the batch to end.
    """

    def __init__(self, processes: int, *, app: WorkerApp, **options: Any) -> None:
        super().__init__(processes, app=app, **options)
        self.executor = ThreadPoolExecutor(processes * PROCESS_BATCHES, "task")  # threads come as needed
        self.error: UserError | None = None
        crash_with_any_thread()
        with errors_as_messages():
            self.service = ClusterService(app.settings, app)
            with self.service.store.read() as connection:
                chain = load_policy(connection).chain
            check_chain(chain, app.settings)
            setup = setup_for(app.settings, CLUSTER_POOL, processes, (chain, app.settings.limits))
        self._setup = replace(
            setup, drain_seconds=app.settings.drain_seconds, start_logging=app.start_logging
        )
        self._supervisor = supervisor = Supervisor(self.service.store, self._setup)
        self._watcher = threading.Thread(target=self._supervise, name="supervisor", daemon=True)
        app.consume_only(supervisor.id)
        signals.worker_shutting_down.connect(self.on_close)

        @app.task(name=TASK, shared=False, lazy=False, throws=(BatchFailed,))
        def run_batch(batch_id: int, process_id: str) -> str:
            outcome = supervisor.submit(int(batch_id), process_id).result()
            if outcome is BatchOutcome.FAILED:
                raise BatchFailed("It met an error, or its process died. Its items will be run again.")
            return outcome.value

    def on_start(self) -> None:
        self._supervisor.start(self.limit)
        self._watcher.start()
        facts = {"processes": self.limit, "threads": self._setup.machine.threads}
        log.info("the worker is up", extra={"store": self.service.store.name, **facts})

    def on_close(self, **_: object) -> None:
        self.service.stopping = True

    def on_stop(self) -> None:
        self.on_close()
        if self._watcher.is_alive():
            self._watcher.join()
        super().on_stop()

    on_terminate = on_stop

    def _get_info(self) -> dict[str, Any]:
        return {**super()._get_info(), "processes": self._supervisor.pids}  # type: ignore[misc]

    def _supervise(self) -> None:
        """Not on Celery's own loop, which stands still for as long as Redis is away."""
        try:
            self.service.run(partial(self._supervisor.watch, WATCH_SECONDS))
        except UserError as error:
            log.error("%s", error)
            self.error = error
        log.info("draining")
        self._supervisor.stop()
        log.info("the worker has stopped")
        exit_code = 1 if self.error else 0
        state.should_stop = exit_code  # type: ignore[assignment]
        deadline = threading.Timer(FAREWELL_SECONDS, os._exit, [exit_code])
        deadline.daemon = True
        deadline.start()


def run_worker(settings: Settings, concurrency: int | None, listen: str | None) -> None:
    app = WorkerApp(settings)
    app.start_logging()
    app.set_default()  # the pool's threads look tasks up there, and drop unknown ones without a word
    # Nodes have nothing to tell each other, and the cost of their talk grows with the square of their number.
    node = app.WorkController(
        hostname=f"pixsieve-{os.getpid()}@{socket.gethostname()}",
        concurrency=concurrency,
        without_gossip=True,
        without_mingle=True,
    )
    pool = cast(ProcessPool, node.pool)
    pool.service.listen(listen, {})
    node.start()
    if pool.error or node.exitcode:
        raise pool.error or UserError("Celery has stopped on an error.")
