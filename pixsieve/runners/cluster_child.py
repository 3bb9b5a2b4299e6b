"""One process of the `worker` service."""

import logging
import os
import signal
import threading
from multiprocessing.connection import Connection
from typing import NoReturn

from pixsieve.logs import start_logging
from pixsieve.runners.child import start_worker
from pixsieve.settings import Settings
from worker.process import WorkerProcess
from worker.setup import Setup
from worker.task import consume

log = logging.getLogger(__name__)


def serve_queue(settings: Settings, setup: Setup, process_id: str, line: Connection) -> NoReturn:
    start_logging(settings.log_format, settings.log_level)
    # Blocked before any thread starts, so that all inherit the mask and only `sigwait` sees it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    worker = start_worker(setup, process_id, line)
    arguments = str(settings.broker_url), process_id, worker
    threading.Thread(target=_consume, args=arguments, name="celery", daemon=True).start()
    signal.sigwait({signal.SIGTERM})
    worker.stop(settings.drain_seconds)
    os._exit(0)


def _consume(broker_url: str, process_id: str, worker: WorkerProcess) -> NoReturn:
    try:
        consume(broker_url, process_id, worker.submit)
    except BaseException:
        log.exception("Celery has stopped")
    worker.stop(0)
    os._exit(1)
