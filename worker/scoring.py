"""The process's one classifier thread. Identical bytes are classified once."""

import asyncio
import hashlib
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from sqlalchemy import select

from classifiers.results import Refused, Scored
from reports.verdicts.policy import ChainChoice
from store.bulk import among
from store.database import Store, Unavailable
from store.queue.job_options import Limits
from store.schema.evidence import pictures
from worker.chains import Machine, load_choice
from worker.outcomes import Failure
from worker.results import ImageResult
from worker.work import Work

GROUP_IMAGES = 16
GROUP_BYTES = 8 * 2**20
RECENT_IMAGES = 2048
"""Scores are remembered for about as long as they may take to reach the store."""


class _Request(NamedTuple):
    data: bytes
    work: Work
    answer: "asyncio.Future[ImageResult | Exception]"


class Scorer:
    def __init__(
        self, store: Store, machine: Machine, warm: tuple[ChainChoice, Limits] | None = None
    ) -> None:
        self.busy_since: float | None = None
        self.seconds = 0.0
        self._store = store
        self._machine = machine
        self._queue: SimpleQueue[_Request] = SimpleQueue()
        self._recent: OrderedDict[tuple[int, bytes], Scored] = OrderedDict()
        threading.Thread(target=self._run, args=(warm,), name="classifier", daemon=True).start()

    async def score(self, data: bytes, work: Work) -> ImageResult:
        request = _Request(data, work, asyncio.get_running_loop().create_future())
        self._queue.put(request)
        answer = await request.answer
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _run(self, warm: tuple[ChainChoice, Limits] | None) -> None:
        if warm:
            with suppress(Exception):  # the first image meets the same error, and reports it
                load_choice(*warm, self._machine)
        while True:
            self._serve(self._next_group())

    def _next_group(self) -> list[_Request]:
        group = [self._queue.get()]
        with suppress(Empty):
            while len(group) < GROUP_IMAGES and sum(len(request.data) for request in group) < GROUP_BYTES:
                group.append(self._queue.get_nowait())
        return [request for request in group if not request.answer.cancelled()]

    def _serve(self, group: list[_Request]) -> None:
        if not group:
            return
        hashes = [hashlib.sha256(request.data).digest() for request in group]
        stored = self._stored(hashes)
        answers: list[ImageResult | Exception] = []
        for request, sha256 in zip(group, hashes, strict=True):
            self.busy_since = time.monotonic()
            try:
                known = (request.work.chain_id, sha256) in stored
                answers.append(ImageResult(sha256, None if known else self._classify(request, sha256)))
            except Exception as error:
                answers.append(error)
            self.seconds += time.monotonic() - self.busy_since
        self.busy_since = None
        futures = [request.answer for request in group]
        with suppress(RuntimeError):  # the process is ending
            futures[0].get_loop().call_soon_threadsafe(_deliver, futures, answers)

    def _stored(self, hashes: list[bytes]) -> set[tuple[int, bytes]]:
        with suppress(Unavailable), self._store.read() as connection:
            query = select(pictures.c.chain_id, pictures.c.sha256).where(
                among(connection, pictures.c.sha256, hashes)
            )
            return {(chain_id, sha256) for chain_id, sha256 in connection.execute(query)}
        return set()

    def _classify(self, request: _Request, sha256: bytes) -> Scored:
        work = request.work
        key = (work.chain_id, sha256)
        if key not in self._recent:
            [result] = load_choice(work.chain, work.options.limits, self._machine).classify([request.data])
            if isinstance(result, Refused):
                raise Failure(result.reason, result.detail)
            self._recent[key] = result
            if len(self._recent) > RECENT_IMAGES:
                self._recent.popitem(last=False)
        return self._recent[key]


def _deliver(
    futures: "list[asyncio.Future[ImageResult | Exception]]", answers: list[ImageResult | Exception]
) -> None:
    for future, answer in zip(futures, answers, strict=True):
        if not future.done():
            future.set_result(answer)
