"""Scoring a video, a PDF or an SVG: its stills are taken in a thread, and classified as one picture."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from classifiers.errors import RefusedImageError
from classifiers.media import files
from classifiers.media.stills import Stills
from store.names.urls import Url, parse_url
from worker.fetch.fetcher import FetchedVideo
from worker.fetch.web.parts import Parts
from worker.outcomes import Failure
from worker.playlists import HlsPlan, PlaylistReader
from worker.results import ImageResult
from worker.scoring import Scorer
from worker.work import Work


@dataclass(frozen=True)
class Decoders:
    """One process's bound on its decoders, and on the stills that wait for the classifier."""

    in_memory: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    fetching: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(4))
    """Apart, so that a slow host keeps no decoder from a file that is at hand."""


@dataclass(frozen=True)
class MediaScorer:
    scorer: Scorer
    decoders: Decoders
    work: Work

    async def file(self, data: bytes, *, cut: bool = False) -> ImageResult:
        """`cut`: this is only the start of a video."""
        async with _turn(self.decoders.in_memory):
            sha256 = await asyncio.to_thread(files.identity, data)
            stored = await asyncio.to_thread(self.scorer.stored, self.work.chain_id, [sha256])
            if stored and not cut:
                return ImageResult(sha256, None)
            take: Callable[[bytes, int], files.Subject] = files.stills_of_start if cut else files.subject_of
            subject = await asyncio.to_thread(take, data, self.work.options.limits.max_pixels)
            return await self.scorer.score(subject, self.work)

    async def by_ranges(self, video: FetchedVideo) -> ImageResult:
        async with _turn(self.decoders.fetching):
            return await self.scorer.score(await self._stills_by_ranges(video), self.work)

    async def playlist(self, parts: Parts, first: tuple[bytes, Url] | None = None) -> ImageResult:
        """`first` is the playlist and its address, unless the item comes with a plan."""
        async with _turn(self.decoders.fetching):
            plan = HlsPlan(first[1].href) if first else HlsPlan.from_json(str(parts.item.context.playlist))
            if first:
                await plan.read(*first)
            stills = await PlaylistReader(parts, plan, self.work.options.limits).stills()
            # Without validators: segments may change while their playlist does not.
            image = await self.scorer.score(stills, self.work)
            return image._replace(final_url=parse_url(plan.url, max_bytes=len(plan.url)))

    async def _stills_by_ranges(self, video: FetchedVideo) -> Stills:
        loop = asyncio.get_running_loop()
        reading: set[asyncio.Task[object] | None] = set()
        ended = False

        async def read_unless_ended(offset: int, count: int) -> bytes:
            if ended:
                raise CancelledError
            reading.add(task := asyncio.current_task())
            try:
                return await video.read(offset, count)
            finally:
                reading.discard(task)

        def read(offset: int, count: int) -> bytes:
            return asyncio.run_coroutine_threadsafe(read_unless_ended(offset, count), loop).result()

        try:
            max_pixels = self.work.options.limits.max_pixels
            return await asyncio.to_thread(files.stills_by_ranges, video.size, read, max_pixels)
        finally:  # A thread cannot be cancelled, but it ends with its next read.
            ended = True
            for task in filter(None, reading):
                task.cancel()


@asynccontextmanager
async def _turn(slots: asyncio.Semaphore) -> AsyncIterator[None]:
    try:
        async with slots:
            yield
    except RefusedImageError as error:
        raise Failure(error.refused.reason, error.refused.detail) from None
