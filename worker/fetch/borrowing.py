"""A batch's right to ask a host out of turn: by keeping the share it was granted, or borrowing one."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from sqlalchemy import Connection

from store.names.urls import Url
from store.queue.lanes import OriginNews
from store.queue.loans import Wish, give_back, granted, wish_for
from worker.fetch.pacer import Pacer
from worker.outcomes import Failure
from worker.results import Postponed
from worker.work import Work

T = TypeVar("T")

WAIT_SECONDS = 10.0
POLL_SECONDS = 0.1
KEEP_OWN_SECONDS = 3.0
KEEP_BORROWED_SECONDS = 0.5
"""After the last request. A batch that waits for a host lets go of the others, which ends any deadlock."""


class WriteStore(Protocol):
    def __call__(self, change: Callable[[Connection], T], /) -> Awaitable[T]: ...


class HostAccess(NamedTuple):
    pacer: Pacer
    robots: str | None


@dataclass
class _Loan:
    wish: Wish
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    access: HostAccess | None = None
    refusal: tuple[str, str] | None = None


class Borrower:
    def __init__(
        self, work: Work, pacers: Mapping[str, Pacer], news: dict[str, OriginNews], write: WriteStore
    ) -> None:
        self._work = work
        self._pacers = pacers
        self._news = news
        self._write = write
        self._loans: dict[str, _Loan] = {}
        self._out_of_reach: set[str] = set()
        self._holding: list[asyncio.Task[None]] = []
        self._finished = asyncio.Event()

    @asynccontextmanager
    async def host(self, url: Url) -> AsyncIterator[HostAccess]:
        """Raises Postponed if others keep the host for too long."""
        own = self._own(url)
        access = own or await self._borrow(url)
        with access.pacer.keep(KEEP_OWN_SECONDS if own else KEEP_BORROWED_SECONDS):
            yield access

    def keep(self, url: Url) -> AbstractContextManager[None]:
        """Around a request that others will follow."""
        own = self._own(url)
        return own.pacer.keep(KEEP_OWN_SECONDS) if own else nullcontext()

    async def finish(self) -> None:
        """Give every loan back. It raises what went wrong with any."""
        self._finished.set()
        await asyncio.gather(*self._holding)

    def abandon(self) -> None:
        """The loans end with the batch's lease."""
        for task in self._holding:
            task.cancel()

    def _own(self, url: Url) -> HostAccess | None:
        for origin, lane in self._work.lanes.items():
            pacer = self._pacers[origin]
            # A share is one of the host, whatever the scheme and the port.
            if lane.host == url.host and lane.allowance and not pacer.released:
                if origin == url.origin:
                    return HostAccess(pacer, lane.robots)
                if pacer.throttled:
                    return HostAccess(pacer, None)
        return None

    async def _borrow(self, url: Url) -> HostAccess:
        if url.origin in self._out_of_reach:
            raise Postponed
        if (loan := self._loans.get(url.origin)) is None:
            loan = self._loans[url.origin] = _Loan(
                Wish(self._work.batch_id, self._work.job_id, url.origin, url.host)
            )
            self._holding.append(asyncio.create_task(self._hold(loan)))
        await loan.answered.wait()
        if loan.refusal:
            raise Failure(*loan.refusal)
        if loan.access is None or loan.access.pacer.released:
            raise Postponed
        return loan.access

    async def _hold(self, loan: _Loan) -> None:
        wish, loan_id = loan.wish, None
        try:
            if (loan_id := await self._write(partial(wish_for, wish=wish))) is not None:
                await self._await_terms(loan, loan_id)
            loan.answered.set()
            while loan.access and not self._finished.is_set():
                await self._nap()
                if not loan.access.pacer.kept:
                    break
        finally:
            loan.answered.set()
            del self._loans[wish.origin]
        pause = 0.0
        if loan.access:
            loan.access.pacer.released, pause = True, loan.access.pacer.pause
        if loan_id is not None:
            news = self._news.pop(wish.origin, None)
            await self._write(partial(give_back, loan_id=loan_id, wish=wish, news=news, pause=pause))

    async def _await_terms(self, loan: _Loan, loan_id: int) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline and not self._finished.is_set():
            await self._nap()
            if answer := await self._write(partial(granted, loan_id=loan_id, wish=loan.wish)):
                terms, robots = answer
                loan.refusal = terms.closure
                loan.access = terms.allowance and HostAccess(Pacer(terms.allowance), robots)
                return
        self._out_of_reach.add(loan.wish.origin)

    async def _nap(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._finished.wait(), POLL_SECONDS)
