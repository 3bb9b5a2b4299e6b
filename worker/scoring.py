"""The process's one classifier thread. Identical bytes are classified once."""

import asyncio
import logging
import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from math import inf
from queue import Empty, PriorityQueue
from typing import NamedTuple

from sqlalchemy import select

from classifiers.errors import ClassifierError
from classifiers.media.files import Subject, classify_all, files_of, identity
from classifiers.results import Refused, Scored
from reports.verdicts.policy import ChainChoice
from store.bulk import among
from store.database import Store, Unavailable
from store.errors import StoreError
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
STORE_RETRY_SECONDS = 1
HANG_SECONDS = 120
HANG_SECONDS_PER_IMAGE = 10
"""A classifier that spends longer than these two on one group is taken to hang."""

log = logging.getLogger(__name__)


class _Request(NamedTuple):
    subject: Subject
    work: Work
    answer: "asyncio.Future[ImageResult | Exception]"


class Scorer:
    def __init__(
        self, store: Store, machine: Machine, warm: tuple[ChainChoice, Limits] | None = None
    ) -> None:
        self.seconds = 0.0
        self._hangs_at = inf
        self._store = store
        self._machine = machine
        self._queue: PriorityQueue[tuple[int, int, _Request]] = PriorityQueue()
        self._arrivals = count()
        self._recent: OrderedDict[tuple[int, bytes], Scored] = OrderedDict()
        threading.Thread(target=self._run, args=(warm,), name="classifier", daemon=True).start()

    @property
    def hangs(self) -> bool:
        return time.monotonic() > self._hangs_at

    async def score(self, subject: Subject, work: Work) -> ImageResult:
        request = _Request(subject, work, asyncio.get_running_loop().create_future())
        self._queue.put((-work.priority, next(self._arrivals), request))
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
        group = [self._queue.get()[-1]]
        with suppress(Empty):
            while (
                len(group) < GROUP_IMAGES and sum(_size(request.subject) for request in group) < GROUP_BYTES
            ):
                group.append(self._queue.get_nowait()[-1])
        return [request for request in group if not request.answer.cancelled()]

    def _serve(self, group: list[_Request]) -> None:
        by_job: dict[int, list[_Request]] = defaultdict(list)
        for request in group:
            by_job[request.work.job_id].append(request)
        for requests in by_job.values():
            started = time.monotonic()
            count = sum(len(files_of(request.subject)) for request in requests)
            self._hangs_at = started + HANG_SECONDS + HANG_SECONDS_PER_IMAGE * count
            answers = self._answers(requests[0].work, [request.subject for request in requests])
            self.seconds += time.monotonic() - started
            self._hangs_at = inf
            futures = [request.answer for request in requests]
            futures[0].get_loop().call_soon_threadsafe(_deliver, futures, answers)

    def _answers(self, work: Work, subjects: list[Subject]) -> list[ImageResult | Exception]:
        hashes = [identity(subject) for subject in subjects]
        found: dict[bytes, Scored | Refused | Exception | None] = {
            sha256: recent for sha256 in hashes if (recent := self._recent.get((work.chain_id, sha256)))
        }
        found |= dict.fromkeys(self.stored(work.chain_id, hashes))
        new = {
            sha256: subject for sha256, subject in zip(hashes, subjects, strict=True) if sha256 not in found
        }
        for sha256, result in zip(new, self._classify(work, list(new.values())), strict=True):
            found[sha256] = result
            if isinstance(result, Scored):
                self._recent[work.chain_id, sha256] = result
        while len(self._recent) > RECENT_IMAGES:
            self._recent.popitem(last=False)
        return [_answer(sha256, found[sha256]) for sha256 in hashes]

    def stored(self, chain_id: int, hashes: list[bytes]) -> list[bytes]:
        """Those whose scores the store has. This only saves work, so pictures need not wait for a store."""
        try:
            with self._store.read() as connection:
                query = select(pictures.c.sha256).where(among(connection, pictures.c.sha256, hashes))
                return list(connection.scalars(query.where(pictures.c.chain_id == chain_id)))
        except StoreError as error:
            log.warning("classifying without a look at the stored scores: %s", error)
            return []

    def _classify(self, work: Work, subjects: list[Subject]) -> Sequence[Scored | Refused | Exception]:
        if not subjects:
            return []
        try:
            return classify_all(load_choice(work.chain, work.options.limits, self._machine), subjects)
        except Unavailable as error:  # on the way to a converted model, which is no fault of the pictures
            log.warning("%s", error)
            time.sleep(STORE_RETRY_SECONDS)
            return self._classify(work, subjects)
        except Exception as error:
            if len(subjects) == 1 or isinstance(error, ClassifierError):
                return [error] * len(subjects)
        # One of them has met a bug, and must fail alone.
        return [result for subject in subjects for result in self._classify(work, [subject])]


def _size(subject: Subject) -> int:
    return sum(map(len, files_of(subject)))


def _answer(sha256: bytes, result: Scored | Refused | Exception | None) -> ImageResult | Exception:
    if isinstance(result, Refused):
        return Failure(result.reason, result.detail)
    return result if isinstance(result, Exception) else ImageResult(sha256, result)


def _deliver(
    futures: "list[asyncio.Future[ImageResult | Exception]]", answers: list[ImageResult | Exception]
) -> None:
    for future, answer in zip(futures, answers, strict=True):
        if not future.done():
            future.set_result(answer)
