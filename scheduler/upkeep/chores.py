"""Work that a service repeats by itself, each chore in a thread of its own so that none delays another."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from store.errors import UserError

RETRY_SECONDS = 5.0
STOP_SECONDS = 5.0

log = logging.getLogger(__name__)


class Chore(NamedTuple):
    name: str
    seconds: float
    """From the end of one run to the start of the next."""
    run: Callable[[], object]
    """It keeps what it knows in the store, because it may be killed, or run in two services at once."""


@contextmanager
def doing_chores(chores: Iterable[Chore]) -> Iterator[None]:
    stopping = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(chore, stopping), name=chore.name, daemon=True)
        for chore in chores
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _repeat(chore: Chore, stopping: threading.Event) -> None:
    """A failure is logged when it begins or changes, and the chore is tried again."""
    problem = None
    while not stopping.is_set():
        try:
            chore.run()
        except Exception as error:
            if str(error) != problem:
                expected = isinstance(error, UserError)
                level = logging.WARNING if expected else logging.ERROR
                log.log(level, "%s: %s", chore.name, error, exc_info=not expected)
            problem = str(error)
            stopping.wait(min(max(chore.seconds, 1), RETRY_SECONDS))
        else:
            problem = None
            stopping.wait(chore.seconds)
