"""A supervised worker process, for either runner. Batch ids come down its line, and status goes up."""

import asyncio
import gc
import os
import resource
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

import uvloop

from pixsieve.crashes import crash, crash_with_any_thread
from pixsieve.s3 import s3_client
from worker.process import WorkerProcess
from worker.setup import Setup
from worker.status import Status

OPEN_FILES = 65536


def serve_line(setup: Setup, process_id: str, line: Connection) -> NoReturn:
    # Ctrl-C reaches the whole process group, and the supervisor decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    setup.start_logging()
    crash_with_any_thread()
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    gc.freeze()  # what the imports made lives for good, and collections need not visit it
    try:
        # Not uvloop.run, which at its end would wait for threads that may be deep in a download.
        uvloop.new_event_loop().run_until_complete(_serve(setup, process_id, line))
    except Exception as error:
        crash("the event loop", error)
    os._exit(0)


async def _serve(setup: Setup, process_id: str, line: Connection) -> None:
    def tell(status: Status) -> None:
        with suppress(OSError):
            line.send(status)

    def submit(batch_id: int) -> None:
        loop.call_soon_threadsafe(worker.submit, batch_id)

    loop, worker = asyncio.get_running_loop(), WorkerProcess(process_id, setup, s3_client, tell)
    # Until here SIGTERM simply ends the process: a short job may be over before it is up.
    loop.add_signal_handler(signal.SIGTERM, worker.stop)
    threading.Thread(target=_listen, args=(line, submit), name="line", daemon=True).start()
    await worker.run()


def _listen(line: Connection, submit: Callable[[int], None]) -> NoReturn:
    """In a thread, so that even a process whose event loop hangs ends with its supervisor."""
    with suppress(EOFError, OSError):
        while True:
            submit(line.recv())
    os._exit(1)
