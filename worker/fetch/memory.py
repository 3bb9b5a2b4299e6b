"""A bound on the downloaded bytes that one process holds."""

import asyncio
from typing import Self


class MemoryBudget:
    """Counts bytes as they arrive, since a Content-Length may lie.

    When unfinished downloads alone fill it, one of them may overdraw it, or none would ever finish. So the
    process holds at most the budget plus one file.
    """

    def __init__(self, limit_bytes: int) -> None:
        self.limit = limit_bytes
        self.used = 0
        self.complete = 0
        self.favoured: Hold | None = None
        self.freed = asyncio.Event()


class Hold:
    """One item's bytes, which are released at the end of a `with` block."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._bytes = 0
        self._complete = False
        self._waiting = False

    @property
    def waits_for_us(self) -> bool:
        """Whether this process, and not a remote host, is what the item waits for."""
        return self._complete or self._waiting

    def try_take(self, count: int) -> bool:
        budget = self._budget
        if budget.used + count > budget.limit and budget.favoured is not self:
            if budget.favoured is not None or budget.complete:
                return False
            budget.favoured = self
        budget.used += count
        self._bytes += count
        return True

    async def take(self, count: int) -> None:
        self._waiting = True
        try:
            while not self.try_take(count):
                self._budget.freed.clear()
                await self._budget.freed.wait()
        finally:
            self._waiting = False

    def complete(self) -> None:
        """The download has ended, so its bytes will soon be free."""
        self._budget.complete += not self._complete
        self._complete = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        budget = self._budget
        budget.used -= self._bytes
        budget.complete -= self._complete
        self._bytes, self._complete = 0, False
        if budget.favoured is self:
            budget.favoured = None
        budget.freed.set()
