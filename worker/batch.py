"""The batch function that both runners call: visit every item at once, and record what finishes."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import closing

from store.queue.lanes import OriginNews
from worker.fetch.borrowing import Borrower
from worker.fetch.pacer import Pacer
from worker.results import Report, Result
from worker.visit import Tools, Visitor
from worker.work import Item, Work

LOOK_SECONDS = 0.1
REPORT_SECONDS = 2.0
"""Finished items wait no longer than this for the rest of their batch."""
STRAGGLER_SHARE = 0.25
FEW_HOSTS = 4


async def run_batch(work: Work, tools: Tools, record: Callable[[Report], Awaitable[bool]]) -> None:
    """`record` says whether the batch still holds its lease.

    As a rule there is one report. When a few slow hosts hold a batch up, the rest is recorded without
    them, which frees the batch's hosts and its place in this process for other work.
    """
    batch = _Batch(work, tools)
    pending = {asyncio.create_task(batch.do(item)) for item in work.items.values()}
    try:
        while pending:
            done, pending = await asyncio.wait(
                pending, timeout=LOOK_SECONDS, return_when=asyncio.FIRST_EXCEPTION
            )
            for task in done:
                task.result()
            if not batch.unfinished:
                break
            if batch.should_report() and not await record(batch.report()):
                return
        await batch.borrower.finish()
    finally:
        batch.borrower.abandon()
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)
        await batch.visitor.web.close()
    await record(batch.report(final=True))


class _Batch:
    def __init__(self, work: Work, tools: Tools) -> None:
        self._work = work
        self._pacers = {origin: Pacer(lane.allowance) for origin, lane in work.lanes.items()}
        self._news: dict[str, OriginNews] = defaultdict(OriginNews)
        self.borrower = Borrower(work, self._pacers, self._news, tools.write)
        self.visitor = Visitor(work, tools, self._pacers, self._news, self.borrower)
        self.unfinished = {id: self.visitor.attempt_for(item) for id, item in work.items.items()}
        self._results: dict[int, Result] = {}
        self._released: dict[str, int] = {}
        self._pauses_told: set[Pacer] = set()
        self._strangers = {origin for origin, lane in work.lanes.items() if not lane.answered}
        self._reported_at = time.monotonic()
        self._reported_load = len(work.items)

    async def do(self, item: Item) -> None:
        attempt = self.unfinished[item.id]
        with attempt.hold, closing(attempt):
            self._results[item.id] = await self.visitor.visit(item, attempt)
        del self.unfinished[item.id]

    def should_report(self) -> bool:
        if time.monotonic() - self._reported_at >= REPORT_SECONDS:
            # Another batch may be waiting to borrow a host that this one is done with.
            spare = any(
                pacer.throttled and not (pacer.kept or pacer.released) for pacer in self._pacers.values()
            )
            return spare or bool(self._results) or self._load() != self._reported_load
        if any(pacer.paused for pacer in self._pacers.values() if pacer not in self._pauses_told):
            return True
        # The scheduler gives a host no more work until it has heard how the host wants to be treated.
        if len(self._pacers) <= FEW_HOSTS and any(
            self._news[origin].robots is not None for origin in self._strangers & self._news.keys()
        ):
            return True
        few_left = len(self.unfinished) <= STRAGGLER_SHARE * self._reported_load
        return few_left and self._load() == 0

    def report(self, *, final: bool = False) -> Report:
        results, self._results = self._results, {}
        news = dict(self._news)
        self._news.clear()
        self._strangers -= {origin for origin, heard in news.items() if heard.robots is not None}
        items = self._work.items
        yet_to_ask = {items[id].lane.origin for id, attempt in self.unfinished.items() if not attempt.asked}
        pauses, released = {}, {}
        for origin, pacer in self._pacers.items():
            host = self._work.lanes[origin].host
            if origin not in yet_to_ask and pacer.throttled and not pacer.kept:
                pacer.close()
            if pacer.paused:
                self._pauses_told.add(pacer)
            if (pacer.closed and not pacer.kept) or final:
                pacer.released = pacer.throttled
                if (pause := pacer.pause) > 0:
                    pauses[host] = pause
                if pacer.throttled and self._released.get(host) != pacer.running:
                    self._released[host] = released[host] = pacer.running
        self._reported_at, self._reported_load = time.monotonic(), self._load()
        return Report(results, news, pauses, released, None if final else self._reported_load)

    def _load(self) -> int:
        attempts = self.unfinished.values()
        return sum(not attempt.asked or attempt.hold.waits_for_us for attempt in attempts)
