"""Keeping worker processes alive: one that dies or hangs is replaced, and its batches go back at once."""

import logging
import multiprocessing
import multiprocessing.forkserver
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

from store.errors import UserError

if TYPE_CHECKING:
    from store.database import Store

HANG_SECONDS = 30
STILLBIRTHS = 3
"""So many processes in a row that die before they are up mean that none will come up."""

log = logging.getLogger(__name__)

Target = Callable[[str, Connection], None]
"""A child's work, given its process id and its line to the supervisor. It must be picklable."""


def prepare(modules: Sequence[str]) -> None:
    """Start importing these in the process that children are forked from, while the caller gets ready."""
    # Or a worker.py in the user's folder would take the place of our package.
    os.environ["PYTHONSAFEPATH"] = "1"
    multiprocessing.set_forkserver_preload(list(modules))
    multiprocessing.forkserver.ensure_running()


@dataclass
class _Child:
    process: BaseProcess
    line: Connection
    heard_at: float
    up: bool = False


class Supervisor:
    def __init__(self, store: "Store", count: int, target: Target) -> None:
        self._store = store
        self._target = target
        self._children: dict[str, _Child] = {}
        self._stillbirths = 0
        self._watched_at = time.monotonic()
        for _ in range(count):
            self._start()

    def send(self, process_id: str, message: object) -> None:
        if child := self._children.get(process_id):
            with suppress(OSError):
                child.line.send(message)

    def watch(self, seconds: float) -> None:
        """Wait this long, or until a child shows progress. Replace those that have died or hang."""
        ready = wait([child.line for child in self._children.values()], seconds)
        time_now = time.monotonic()
        # If this process was itself stopped or busy, the children's silence means nothing.
        was_away = time_now - self._watched_at > HANG_SECONDS / 2
        self._watched_at = time_now
        for process_id, child in list(self._children.items()):
            if child.line in ready and not self._listen(child):
                self._replace(process_id, "died")
            elif was_away:
                child.heard_at = time_now
            elif time_now - child.heard_at > HANG_SECONDS:
                self._replace(process_id, "hung")

    def stop(self, seconds: float) -> None:
        """Ask the children to end, and kill those that have not after this long."""
        deadline = time.monotonic() + seconds
        for child in self._children.values():
            child.process.terminate()
        for process_id, child in self._children.items():
            child.process.join(max(0, deadline - time.monotonic()))
            if child.process.exitcode != 0:
                self._bury(process_id)

    def _start(self) -> None:
        from store.queue.processes import new_process_id

        context = multiprocessing.get_context("forkserver")
        process_id = new_process_id()
        ours, theirs = context.Pipe()
        process = context.Process(target=self._target, args=(process_id, theirs), daemon=True)
        process.start()
        theirs.close()
        self._children[process_id] = _Child(process, ours, time.monotonic())

    def _listen(self, child: _Child) -> bool:
        try:
            while child.line.poll():
                child.line.recv_bytes()
                child.heard_at, child.up, self._stillbirths = time.monotonic(), True, 0
        except (EOFError, OSError):
            return False
        return True

    def _replace(self, process_id: str, what: str) -> None:
        self._bury(process_id)
        child = self._children.pop(process_id)
        child.line.close()
        log.warning("a worker process %s (exit code %s); starting another", what, child.process.exitcode)
        self._stillbirths += not child.up
        if self._stillbirths >= STILLBIRTHS + len(self._children):
            raise UserError("The worker processes die as they start. `pixsieve doctor` may show why.")
        self._start()

    def _bury(self, process_id: str) -> None:
        from store.database import Unavailable
        from store.queue.processes import retire

        process = self._children[process_id].process
        process.kill()
        process.join()
        with suppress(Unavailable):  # then its leases run out instead
            self._store.write(lambda connection: retire(connection, process_id))
