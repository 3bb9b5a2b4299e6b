"""Running the queued jobs beside the server, where there is no cluster to run them."""

import logging
import threading
from typing import Self

from pixsieve.runners.local import LocalRunner
from pixsieve.runners.setups import setup_for
from pixsieve.settings import Settings
from reports.verdicts.policy import load_policy
from store.codes import CLUSTER_POOL
from store.database import Store, Unavailable
from store.errors import UserError

OUTAGE_WAIT_SECONDS = 1.0
RESTART_WAIT_SECONDS = 5.0

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, settings: Settings, store: Store, processes: int) -> None:
        self.is_broken = False
        self._store = store
        self._processes = processes
        with store.read() as connection:  # a watched site should not wait for the model to load
            warm = (load_policy(connection).chain, settings.limits) if settings.watch else None
        self._setup = setup_for(settings, CLUSTER_POOL, processes, warm)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="runner", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with LocalRunner(self._store, self._setup, self._processes) as runner:
                    self._keep_stepping(runner)
            except Exception as error:
                # The queue is in the store, so a fresh start loses nothing, and the feeds stay up meanwhile.
                self.is_broken = True
                log.error("jobs are not running: %s", error, exc_info=not isinstance(error, UserError))
                self._stopping.wait(RESTART_WAIT_SECONDS)

    def _keep_stepping(self, runner: LocalRunner) -> None:
        in_outage = False
        while not self._stopping.is_set():
            try:
                runner.step()
                self.is_broken = in_outage = False
            except Unavailable as error:
                if not in_outage:
                    log.warning("jobs wait for the store: %s", error)
                in_outage = True
                self._stopping.wait(OUTAGE_WAIT_SECONDS)
