"""Taking what a pipe gives as it comes, without waiting for more."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

WAIT_SECONDS = 0.25


def arrivals(items: Iterable[T], most: int, seconds: float = WAIT_SECONDS) -> Iterator[list[T]]:
    """The items in groups: each has `most`, or what came within `seconds`, if anything."""
    waiting: deque[T] = deque()
    errors: list[Exception] = []
    ready, taken, ended = threading.Event(), threading.Event(), threading.Event()

    def read() -> None:
        try:
            for item in items:
                waiting.append(item)
                while len(waiting) >= most:
                    ready.set()
                    taken.wait()
                    taken.clear()
        except Exception as error:
            errors.append(error)
        ended.set()
        ready.set()

    threading.Thread(target=read, name="pipe", daemon=True).start()
    while waiting or not ended.is_set():
        if not ended.is_set():
            ready.wait(seconds)
            ready.clear()
        group = [waiting.popleft() for _ in range(len(waiting))]
        taken.set()
        yield group
    if errors:
        raise errors[0]
