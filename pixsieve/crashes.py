"""No thread fails unseen: an error that escapes one ends its process.

Half a process would go on renewing its leases and answering its probes. A dead one is replaced by
whatever supervises it, and its work is run again.
"""

import logging
import os
import threading
from typing import NoReturn

log = logging.getLogger(__name__)


def crash_with_any_thread() -> None:
    threading.excepthook = lambda failure: crash(
        f"the thread {failure.thread.name if failure.thread else ''}", failure.exc_value
    )


def crash(what: str, error: BaseException | None) -> NoReturn:
    try:
        log.critical("%s has failed, so this process ends", what, exc_info=error)
    finally:
        os._exit(os.EX_SOFTWARE)
