"""Running a pool's jobs on this machine, with no broker: a scheduler here, and a worker process per core."""

import secrets
from typing import TYPE_CHECKING, Self

from pixsieve.runners.supervisor import Supervisor

if TYPE_CHECKING:
    from scheduler.handout.plan import Assignment
    from store.database import Store
    from worker.setup import Setup


def new_pool() -> str:
    return f"local-{secrets.token_hex(4)}"


class LocalRunner:
    def __init__(self, store: "Store", setup: "Setup", processes: int) -> None:
        from scheduler.loop import Scheduler

        self._supervisor = Supervisor(store, setup)
        self._supervisor.start(processes)
        self._scheduler = Scheduler(store, setup.pool, self._publish)

    def _publish(self, assignment: "Assignment") -> None:
        self._supervisor.submit(assignment.batch_id, assignment.process_id)

    def step(self) -> None:
        from scheduler.loop import STEP_SECONDS

        self._supervisor.watch(0 if self._scheduler.step() else STEP_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.stop()
        self._scheduler.close()
