"""Running a pool's jobs on this machine, with no broker: a scheduler here, and a worker process per core."""

import secrets
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Self

from pixsieve.runners import supervisor

if TYPE_CHECKING:
    from store.database import Store
    from worker.setup import Setup

STOP_SECONDS = 5
_CHILD_MODULES = ("pixsieve.runners.child", "classifiers.chain")


def prepare() -> None:
    """Call this early: the workers' imports then overlap the caller's."""
    supervisor.prepare(_CHILD_MODULES)


def new_pool() -> str:
    return f"local-{secrets.token_hex(4)}"


class LocalRunner:
    def __init__(self, store: "Store", setup: "Setup", processes: int) -> None:
        from scheduler.loop import Scheduler

        prepare()
        self._supervisor = supervisor.Supervisor(store, processes, partial(_child, setup))
        self._scheduler = Scheduler(
            store, setup.pool, lambda to: self._supervisor.send(to.process_id, to.batch_id)
        )

    def step(self) -> None:
        from scheduler.loop import STEP_SECONDS

        self._supervisor.watch(0 if self._scheduler.step() else STEP_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.stop(STOP_SECONDS)
        self._scheduler.close()


def _child(setup: "Setup", process_id: str, line: Connection) -> None:
    from pixsieve.runners.child import serve_line

    serve_line(setup, process_id, line)
