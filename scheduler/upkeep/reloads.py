"""The operator's reload command, and the only writer of `reloads`: which files the filter has loaded."""

import logging
import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

from sqlalchemy import Connection, select

from store.bulk import insert_all, replacing
from store.database import Store
from store.keys import key_of
from store.schema.blocklist import reloads

BURST = 3
"""So many reloads need no wait. systemd refuses a service's sixth start in ten seconds."""
OUTPUT_BYTES = 300

log = logging.getLogger(__name__)


class _Reload(NamedTuple):
    key: int
    loaded: str
    problem: str | None


class Reloader:
    def __init__(self, command: Sequence[str], every_seconds: float, timeout_seconds: float) -> None:
        self._command, self._every_seconds, self._timeout_seconds = command, every_seconds, timeout_seconds
        # Each machine has its own files and its own filter.
        self._key = key_of("\0".join([socket.gethostname(), *command]))
        self._rested_at = time.monotonic()

    def load(self, store: Store, files: str) -> str | None:
        """Reload, unless the filter has this state of the files or must rest. Return any problem."""
        with store.read() as connection:
            last = connection.execute(select(reloads).where(reloads.c.key == self._key)).first()
        if last and last.loaded == files:
            return None
        if self._rested_at - time.monotonic() > (BURST - 1) * self._every_seconds:
            return last.problem if last else None
        self._rested_at = max(self._rested_at, time.monotonic()) + self._every_seconds
        problem = None
        if cause := _run(self._command, self._timeout_seconds):
            problem = f"The reload command {self._command[0]} {cause}. It will be tried again."
        else:
            log.info("the filter has been reloaded")
        row = _Reload(self._key, "" if problem else files, problem)
        store.write(lambda connection: insert_all(connection, reloads, [row], replacing("loaded problem")))
        return problem

    def problem(self, connection: Connection) -> str | None:
        """Why the last try on this machine failed, if it did."""
        problem: str | None = connection.scalar(select(reloads.c.problem).where(reloads.c.key == self._key))
        return problem


def _run(command: Sequence[str], timeout_seconds: float) -> str | None:
    """Return what went wrong."""
    without_secrets = {name: value for name, value in os.environ.items() if not name.startswith("PIXSIEVE_")}
    # Not a pipe, which a daemon that the command starts would hold open.
    with TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=without_secrets,
                start_new_session=True,
            )
        except OSError as error:
            return f"cannot be started: {error.strerror}"
        try:
            if not (status := process.wait(timeout_seconds)):
                return None
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            return f"was stopped after {timeout_seconds:g} seconds"
        output.seek(max(output.seek(0, os.SEEK_END) - OUTPUT_BYTES, 0))
        said = " ".join(output.read(OUTPUT_BYTES).decode(errors="replace").replace("\0", " ").split())
    return f"ended with status {status}" + (f": {said.rstrip('.')}" if said else "")
