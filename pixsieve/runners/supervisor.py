"""Keeping worker processes alive: one that dies or hangs is replaced, and its batches go back at once."""

import logging
import multiprocessing
import multiprocessing.forkserver
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

from store.errors import UserError
from worker.status import Alive, BatchEnded, BatchOutcome, Status

if TYPE_CHECKING:
    from store.database import Store
    from worker.setup import Setup

HANG_SECONDS = 30
LEAVING_SECONDS = 5
"""After the drain, for handing back what is left."""
MAX_FAILED_STARTS = 3
"""So many processes in a row that die before they are up mean that none will come up."""

log = logging.getLogger(__name__)


def prepare() -> None:
    """Start importing in the process that children are forked from, while the caller gets ready."""
    # Or a worker.py in the user's folder would take the place of our package.
    os.environ["PYTHONSAFEPATH"] = "1"
    multiprocessing.set_forkserver_preload(["pixsieve.runners.child", "classifiers.chain"])
    multiprocessing.forkserver.ensure_running()


def supervisor_of(process_id: str) -> str:
    return process_id.rpartition(".")[0]


@dataclass
class _Child:
    process: BaseProcess
    line: Connection
    heard_at: float
    up: bool = False
    batches: dict[int, Future[BatchOutcome]] = field(default_factory=dict)
    sending: threading.Lock = field(default_factory=threading.Lock)


class Supervisor:
    """Any thread may `submit`. One thread does all else."""

    def __init__(self, store: "Store", setup: "Setup") -> None:
        from store.queue.processes import new_process_id

        prepare()
        self.id = new_process_id()
        self._store = store
        self._setup = setup
        self._children: dict[str, _Child] = {}
        self._numbers = count(1)
        self._failed_starts = 0
        self._watched_at = time.monotonic()

    @property
    def pids(self) -> list[int | None]:
        return [child.process.pid for child in list(self._children.values())]

    def start(self, processes: int) -> None:
        context = multiprocessing.get_context("forkserver")
        for _ in range(processes):
            process_id = f"{self.id}.{next(self._numbers)}"
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(self._setup, process_id, theirs), daemon=True)
            process.start()
            theirs.close()
            self._children[process_id] = _Child(process, ours, time.monotonic())

    def submit(self, batch_id: int, process_id: str) -> Future[BatchOutcome]:
        """The future is done when the batch, or its process, has ended. It never holds an error."""
        ended: Future[BatchOutcome] = Future()
        if child := self._children.get(process_id):
            with child.sending:
                if not child.line.closed and child.batches.setdefault(batch_id, ended) is ended:
                    with suppress(OSError):  # it has died, which `watch` is about to see
                        child.line.send(batch_id)
                    return ended
        ended.set_result(BatchOutcome.PASSED_OVER)
        return ended

    def watch(self, seconds: float) -> None:
        """Wait this long, or until a child shows progress. Replace those that have died or hang."""
        dead = self._listen(seconds)
        time_now = time.monotonic()
        # If this process was itself stopped or busy, the children's silence means nothing.
        was_away = time_now - self._watched_at > HANG_SECONDS / 2
        self._watched_at = time_now
        for process_id, child in list(self._children.items()):
            if process_id in dead:
                self._replace(process_id, "died")
            elif was_away:
                child.heard_at = time_now
            elif time_now - child.heard_at > HANG_SECONDS:
                self._replace(process_id, "hung")

    def stop(self) -> None:
        """Let the children drain, and kill those that have not ended by then."""
        deadline = time.monotonic() + self._setup.drain_seconds + LEAVING_SECONDS
        for child in self._children.values():
            child.process.terminate()
        while self._children and (left := deadline - time.monotonic()) > 0:
            for process_id in self._listen(left):
                self._remove(process_id)
        for process_id in list(self._children):
            self._remove(process_id)

    def _listen(self, seconds: float) -> list[str]:
        """Return the children that have ended."""
        ready, ended = wait([child.line for child in self._children.values()], seconds), []
        for process_id, child in self._children.items():
            try:
                while child.line in ready and child.line.poll():
                    self._hear(child, child.line.recv())
            except (EOFError, OSError):
                ended.append(process_id)
        return ended

    def _hear(self, child: _Child, status: Status) -> None:
        child.heard_at = time.monotonic()
        match status:
            case Alive(registered=True):
                child.up, self._failed_starts = True, 0
            case BatchEnded(batch_id, outcome) if batch_id in child.batches:
                child.batches.pop(batch_id).set_result(outcome)

    def _replace(self, process_id: str, what: str) -> None:
        child = self._remove(process_id)
        log.warning("a worker process %s (exit code %s); starting another", what, child.process.exitcode)
        self._failed_starts += not child.up
        if self._failed_starts >= MAX_FAILED_STARTS + len(self._children):
            raise UserError("The worker processes die as they start. `pixsieve doctor` may show why.")
        self.start(1)

    def _remove(self, process_id: str) -> _Child:
        from store.database import Unavailable
        from store.queue.processes import retire

        child = self._children.pop(process_id)
        child.process.kill()
        child.process.join()
        with child.sending:
            child.line.close()
        for ended in child.batches.values():
            ended.set_result(BatchOutcome.FAILED if child.process.exitcode else BatchOutcome.HANDED_BACK)
        if child.process.exitcode:
            with suppress(Unavailable):  # then its leases run out instead
                self._store.write(lambda connection: retire(connection, process_id))
        return child


def _serve(setup: "Setup", process_id: str, line: Connection) -> None:
    from pixsieve.runners.child import serve_line  # too slow an import for the supervisor itself

    serve_line(setup, process_id, line)
