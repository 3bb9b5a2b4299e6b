"""Starting a worker process under the supervisor, for either runner."""

import gc
import multiprocessing
import os
import resource
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from pixsieve.s3 import s3_client
from worker.process import WorkerProcess
from worker.setup import Setup

OPEN_FILES = 65536


def start_worker(setup: Setup, process_id: str, line: Connection) -> WorkerProcess:
    # Ctrl-C reaches the whole process group, and the supervisor decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    gc.freeze()  # what the imports made lives for good, and collections need not visit it

    def show_progress() -> None:
        with suppress(OSError):
            line.send_bytes(b"")

    return WorkerProcess(process_id, setup, s3_client, show_progress)


def serve_line(setup: Setup, process_id: str, line: Connection) -> NoReturn:
    """Batch ids come down the line."""
    worker = start_worker(setup, process_id, line)
    with suppress(KeyboardInterrupt, EOFError, OSError):
        # Until here SIGTERM simply ends the process: a short job may be over before it is up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        while True:
            worker.submit(line.recv())
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    worker.stop(0)
    os._exit(0)


def _end_with_parent() -> NoReturn:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
