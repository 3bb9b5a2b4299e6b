"""Taking stills from an HLS video. Where its parts lie on several hosts, the item moves between lanes."""

import asyncio
import json
from base64 import b64decode, b64encode
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

from classifiers.errors import RefusedImageError
from classifiers.media import hls
from classifiers.media.files import TRANSFER_BYTES, stills_of_clip
from classifiers.media.hls import Resource, Segment
from classifiers.media.sandbox import VIDEO_FRAMES
from classifiers.media.stills import Still, Stills
from classifiers.results import Gap, Place, Refusal, gap_of
from classifiers.sniff import PLAYLIST, file_kind
from store.codes import Reason
from store.names.urls import BadUrl, Url, parse_url
from store.queue.job_options import Limits
from worker.fetch.web.cookies import dump_cookies
from worker.fetch.web.parts import Parts
from worker.outcomes import Failure
from worker.results import Postponed

MAX_HEADER_BYTES = 16 * 1024
_ENOUGH_SEGMENTS = 4
"""With fewer, the start of each does not stand for the whole."""


@dataclass
class HlsPlan:
    """It waits in the queue with its item, so it holds addresses, keys and headers, and no pixels."""

    url: str
    """Of the playlist that the item led to."""
    rendition: str | None = None
    segments: list[Segment] = field(default_factory=list)
    fetched: dict[str, str] = field(default_factory=dict)
    """Keys and headers, in Base64."""
    redirected: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, text: str) -> Self:
        plan = cls(**json.loads(text))
        plan.segments = [
            Segment(Resource(*part), second, header and Resource(*header), key and Resource(*key), iv)
            for part, second, header, key, iv in plan.segments
        ]
        return plan

    async def read(self, playlist: bytes, url: Url) -> None:
        found = await asyncio.to_thread(hls.read_playlist, playlist, url.href)
        self.rendition, self.segments = (found, []) if isinstance(found, str) else (None, found)


@dataclass(frozen=True)
class PlaylistReader:
    parts: Parts
    plan: HlsPlan
    limits: Limits

    async def stills(self) -> Stills:
        """Raises Postponed, with the plan, when the next part is on a host that the batch may not ask."""
        item, attempt = self.parts.item, self.parts.attempt
        try:
            if self.plan.rendition:
                await self._read_rendition(self.plan.rendition)
            for part in {part for one in self.plan.segments for part in (one.header, one.key) if part}:
                if str(part) not in self.plan.fetched:
                    self.plan.fetched[str(part)] = b64encode(await self._small(part)).decode()
            return await self._take_stills()
        except Postponed as postponed:
            assert postponed.to is not None
            moves = item.context.redirects + (postponed.to.origin != item.lane.origin)
            self.parts.web.check_redirect(item, postponed.to, moves)
            cookies = dump_cookies(attempt.cookies) if attempt.cookies else None
            where = replace(item.context, target=postponed.to.href, redirects=moves, cookies=cookies)
            raise Postponed(postponed.to, replace(where, playlist=json.dumps(vars(self.plan)))) from None

    async def _read_rendition(self, href: str) -> None:
        url, playlist = await self._fetch(Resource(href), hls.MAX_PLAYLIST_BYTES + 1)
        if file_kind(playlist) == PLAYLIST:
            await self.plan.read(playlist, url)
        if not self.plan.segments:
            raise Failure(Refusal.CORRUPT_VIDEO, "the playlist's rendition is no list of segments")

    async def _small(self, part: Resource) -> bytes:
        if part.url.startswith("data:"):
            try:
                return b64decode(part.url.partition(",")[2] + "==")[:MAX_HEADER_BYTES]
            except ValueError:
                raise Failure(Refusal.CORRUPT_VIDEO, "the playlist holds a damaged key or header") from None
        return (await self._fetch(part, MAX_HEADER_BYTES))[1]

    async def _take_stills(self) -> Stills:
        segments = self.plan.segments
        share = TRANSFER_BYTES // len(segments)
        bodies: dict[Segment, bytes] = {}
        faults: list[Failure] = []
        elsewhere: list[Url] = []
        for segment in segments:
            try:
                bodies[segment] = (await self._fetch(segment.part, share))[1]
            except Postponed as postponed:
                assert postponed.to is not None
                elsewhere.append(postponed.to)
                faults.append(Failure(Reason.BAD_REDIRECT, "its segments are spread over several hosts"))
            except Failure as failure:
                if failure.retry:
                    raise
                faults.append(failure)
        for origin, count in Counter(url.origin for url in elsewhere).most_common(1):
            if count > len(bodies) or origin == self.parts.item.lane.origin:
                raise Postponed(next(url for url in elsewhere if url.origin == origin))
        stills: list[Still] = []
        for segment, body in bodies.items():
            try:
                taken = await asyncio.to_thread(self._decode, segment, body, VIDEO_FRAMES // len(segments))
            except RefusedImageError as error:
                faults.append(Failure(error.refused.reason, error.refused.detail))
                continue
            for blob, place in taken.stills:
                stills.append(Still(blob, Place(round(segment.second + (place.second or 0), 2))))
            if len(segments) < _ENOUGH_SEGMENTS and (taken.gap or len(body) == share):
                faults.append(Failure(*taken.gap or Gap(Refusal.TOO_COSTLY, "it is too long to be read")))
        if not stills:
            raise faults[0]
        why = f"{len(faults)} of {len(segments)} segments were not seen: {faults[0].detail if faults else ''}"
        return Stills(stills, gap_of(len(faults) / len(segments), Refusal.CORRUPT_VIDEO, why))

    def _decode(self, segment: Segment, body: bytes, frames: int) -> Stills:
        header = b64decode(self.plan.fetched[str(segment.header)]) if segment.header else b""
        if segment.key:
            key = b64decode(self.plan.fetched[str(segment.key)])
            body = hls.decrypted(body, key, segment.iv)
            header = header if not header or file_kind(header) else hls.decrypted(header, key, segment.iv)
        return stills_of_clip(header + body, self.limits.max_pixels, frames)

    async def _fetch(self, part: Resource, count: int) -> tuple[Url, bytes]:
        try:  # Only http and https parse, so a playlist never leads to a file or a bucket.
            url = parse_url(self.plan.redirected.get(part.url, part.url), max_bytes=self.limits.max_url_bytes)
        except BadUrl as error:
            raise Failure(Refusal.CORRUPT_VIDEO, f"the playlist names a bad address: {error}") from None
        try:
            return await self.parts.read(url, part.offset, min(count, part.length or count))
        except Postponed as postponed:
            assert postponed.to is not None
            self.plan.redirected[part.url] = postponed.to.href
            raise
