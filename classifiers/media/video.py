"""Frames spread over a video, as FFmpeg decodes them. It runs in the decoder process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from classifiers.errors import RefusedImageError
from classifiers.media.choosing import PacketFacts, choose
from classifiers.media.containers import Enter, entry_points
from classifiers.media.remote_file import RangeFile, Ranges
from classifiers.media.sandbox import STILL_SIDE, Task
from classifiers.results import Gap, Place, Refusal, gap_of
from classifiers.sniff import HEAD_BYTES, video_demuxer

DAMAGED = Refusal.CORRUPT_VIDEO
MAX_FRAME_PIXELS = 8192 * 4352
_SPREAD = (0, 4, 2, 6, 7, 3, 5, 1)
"""Eighths of the length, so ordered that the first four are spread too."""
_ENOUGH_FRAMES = 4
"""Of a long video whose frames are too large for all eight to be fetched."""
_OPTIONS = {
    "protocol_whitelist": "none",
    # Opening would otherwise read and decode seconds of video, only to describe it.
    "probesize": "131072",
    "skip_frame": "all",
    "ignore_editlist": "1",
}

_SCALER = VideoReformatter()
"""Shared, since setting one up costs as much as scaling a frame."""

Shot = tuple[Image.Image, Place]


def stills(file: Ranges, task: Task) -> Iterator[Shot | Gap]:
    # The demuxer is named, so that FFmpeg never takes a file for a playlist or a script.
    if (demuxer := video_demuxer(file.at(0, HEAD_BYTES))) is None:
        raise RefusedImageError(Refusal.UNSUPPORTED_VIDEO, "it is in no known video format")
    if not task.at_hand and (enter := entry_points(demuxer, file)):
        yield from _by_position(file, demuxer, enter, task)
        return
    with _opened(RangeFile(file.size, file.at), demuxer, task) as track:
        if track:
            yield from _from_all_packets(track, task.frames) if task.at_hand else _by_time(track, file)
        elif demuxer == "mpegts":
            raise RefusedImageError(Refusal.UNSUPPORTED_VIDEO, "the stream holds no video that is known")


class _Track:
    def __init__(self, container: InputContainer, stream: Any, max_pixels: int) -> None:
        self.container, self.stream, self._decoder = container, stream, stream.codec_context
        if self._decoder is None:
            raise RefusedImageError(Refusal.UNSUPPORTED_VIDEO, "there is no decoder for its codec")
        self.pixels = self._decoder.width * self._decoder.height
        if self.pixels > max_pixels:
            size = f"{self._decoder.width}x{self._decoder.height}"
            raise RefusedImageError(Refusal.TOO_MANY_PIXELS, f"a {size} video is over {max_pixels:,} pixels")
        self._decoder.options = {"max_pixels": str(max_pixels), "flags2": "+showall", "filmgrain": "0"}
        self._decoder.thread_count = 1
        self.start = self.seconds(stream.start_time)
        self.length = (container.duration or 0) / av.time_base

    def seconds(self, ticks: int | None) -> float:
        return float((ticks or 0) * self.stream.time_base)

    def next_key_frame(self) -> Any:
        for other in self.container.streams:
            other.discard = av.stream.Discard.default if other is self.stream else av.stream.Discard.all
        return next((packet for packet in self.container.demux(self.stream) if packet.is_keyframe), None)

    def shots(self, packets: Sequence[Any], wanted: Sequence[Any]) -> Iterator[Shot]:
        """Decode a run of packets that begins with a key frame, and show those wanted."""
        times = sorted(map(_ticks, wanted))
        self._decoder.flush_buffers()
        for packet in [*packets, None]:
            with suppress(av.InvalidDataError, av.ArgumentError, av.PermissionError):
                for frame in self._decoder.decode(packet):
                    if times and (frame.pts is None or frame.pts >= times[0]):
                        second = self.seconds(times.pop(0)) - self.start
                        yield self._upright(frame), Place(round(max(0.0, second), 2))

    def _upright(self, frame: av.VideoFrame) -> Image.Image:
        width = frame.width * float(self.stream.sample_aspect_ratio or 1)
        scale = min(1.0, STILL_SIDE / max(width, frame.height))
        size = max(1, round(width * scale)), max(1, round(frame.height * scale))
        plane = _SCALER.reformat(frame, *size, "rgb24", threads=1).planes[0]
        image = Image.frombytes("RGB", size, plane, "raw", "RGB", plane.line_size)  # type: ignore[arg-type]
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image


@contextmanager
def _opened(file: RangeFile, demuxer: str, task: Task) -> Iterator[_Track | None]:
    with av.open(file, "r", demuxer, _OPTIONS) as container:
        stream = min(container.streams.video, key=_rank, default=None)
        if stream is None and not container.streams.audio:
            raise RefusedImageError(DAMAGED, "it holds neither video nor sound")
        yield None if stream is None else _Track(container, stream, min(task.max_pixels, MAX_FRAME_PIXELS))


def _rank(stream: av.VideoStream) -> tuple[bool, bool, int]:
    """A browser plays the first track that is switched on. FFmpeg's choice, the richest, could be a decoy."""
    kind = av.stream.Disposition
    is_cover = bool(stream.disposition & (kind.attached_pic | kind.timed_thumbnails))
    return is_cover, not stream.disposition & kind.default, stream.index


def _ticks(packet: Any) -> int:
    return int(packet.pts if packet.pts is not None else packet.dts or 0)


def _from_all_packets(track: _Track, count: int) -> Iterator[Shot | Gap]:
    packets: list[Any] = []
    end = 0.0
    with suppress(av.FFmpegError):  # A browser plays a file up to its damage.
        for packet in track.container.demux():
            if packet.size:
                end = max(end, float((_ticks(packet) + (packet.duration or 0)) * packet.time_base))
                if packet.stream is track.stream and (packets or packet.is_keyframe):
                    packets.append(packet)
    if not packets:
        raise RefusedImageError(DAMAGED, "it holds no key frame")
    facts = [PacketFacts(track.seconds(_ticks(p)), p.size, p.is_keyframe) for p in packets]
    track.start = min(fact.second for fact in facts)
    chosen, unseen = choose(facts, count, track.pixels or STILL_SIDE**2)
    runs: dict[int, list[int]] = {}
    for index in chosen:
        runs.setdefault(next(key for key in range(index, -1, -1) if facts[key].key), []).append(index)
    shown = 0
    for key, wanted in runs.items():
        for shot in track.shots(packets[key : wanted[-1] + 1], [packets[index] for index in wanted]):
            shown += 1
            yield shot
    held = max(end, facts[-1].second + (facts[-1].second - track.start) / max(1, len(facts) - 1))
    missing = 1 - min(1, held / track.length if track.length else 1) * shown / len(chosen)
    if gap := gap_of(missing, DAMAGED, f"{missing:.0%} of the video is missing or cannot be decoded"):
        yield gap
    elif unseen:
        yield Gap(Refusal.TOO_COSTLY, "parts of it lie too far from a key frame")


def _by_time(track: _Track, file: Ranges) -> Iterator[Shot | Gap]:
    length = track.seconds(track.stream.duration) or track.length
    shots: dict[int, Shot | None] = {}
    seen = 0
    for eighth in _SPREAD:
        with suppress(av.FFmpegError):
            ticks = int((track.start + length * (eighth + 0.5) / len(_SPREAD)) / track.stream.time_base)
            track.container.seek(ticks, stream=track.stream)
            if (packet := track.next_key_frame()) and not file.starved:
                if _ticks(packet) not in shots:
                    shots[_ticks(packet)] = next(track.shots([packet], [packet]), None)
                seen += shots[_ticks(packet)] is not None
    found = [shot for shot in shots.values() if shot]
    if len(found) != 1 or file.starved:
        yield from _in_order(found, seen, file)
        return
    # The only key frame may be a title card, so the file is read on from there as far as the budget goes.
    track.container.seek(0)
    yield from _from_all_packets(track, len(_SPREAD))
    if file.starved:
        yield Gap(Refusal.TOO_COSTLY, "it has one key frame, and is too large to be read from there")


def _by_position(file: Ranges, demuxer: str, enter: Enter, task: Task) -> Iterator[Shot | Gap]:
    shots: dict[Place, Shot] = {}
    start, seen = None, 0
    for eighth in _SPREAD:  # The start comes first: times count from there.
        piece = enter(file.size * eighth // len(_SPREAD))
        if piece is None:
            continue
        with suppress(av.FFmpegError, RefusedImageError), _opened(piece, demuxer, task) as track:
            if track and (packet := track.next_key_frame()) and not file.starved:
                track.start = start = track.seconds(_ticks(packet)) if start is None else start
                for shot in track.shots([packet], [packet]):
                    shots[shot[1]] = shot
                    seen += 1
    yield from _in_order(list(shots.values()), seen, file)


def _in_order(shots: list[Shot], seen: int, file: Ranges) -> Iterator[Shot | Gap]:
    yield from sorted(shots, key=lambda shot: shot[1])
    if seen < (_ENOUGH_FRAMES if file.starved else len(_SPREAD)):
        yield Gap(
            Refusal.TOO_COSTLY if file.starved else DAMAGED,
            f"a key frame was found for only {seen} of its {len(_SPREAD)} parts",
        )
