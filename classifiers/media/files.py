"""Any file to its stills, and to its result."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from classifiers.errors import RefusedImageError
from classifiers.media import sandbox, svg
from classifiers.media.remote_file import Read
from classifiers.media.stills import Stills, combine
from classifiers.results import Gap, Refusal, Refused, Scored, with_sum
from classifiers.sniff import PDF, PLAYLIST, VIDEO, file_kind, looks_like_svg
from classifiers.stages.model import adult_labels

if TYPE_CHECKING:
    from classifiers.chain import Chain

SMALL_VIDEO_BYTES = 8 * 2**20
"""Up to this size a video is read whole, and is known by its SHA-256."""
TRANSFER_BYTES = 12 * 2**20
MAX_READS = 64
"""The most that is fetched of a larger one."""

Subject = bytes | Stills
"""What gets one result: a picture file, or the stills of a file."""


def holds_stills(head: bytes) -> bool:
    kind = file_kind(head)
    return kind in (VIDEO, PDF, PLAYLIST) or (kind is None and looks_like_svg(head))


def is_large_video(head: bytes, size: int) -> bool:
    return size > SMALL_VIDEO_BYTES and file_kind(head) == VIDEO


def identity(subject: Subject) -> bytes:
    """What its scores are kept under."""
    return subject.identity() if isinstance(subject, Stills) else hashlib.sha256(subject).digest()


def subject_of(blob: bytes, max_pixels: int) -> Subject:
    """Like the other functions that take stills, it blocks, and raises RefusedImageError."""
    if not holds_stills(blob):
        return blob
    kind = file_kind(blob)
    if kind == PLAYLIST:
        raise RefusedImageError(Refusal.VIDEO, "a playlist is followed only on the web")
    if is_large_video(blob, len(blob)):
        return stills_by_ranges(len(blob), _slices(blob), max_pixels)
    if kind == PDF:
        taken = sandbox.extract(sandbox.PDF_READER, sandbox.Task(len(blob), max_pixels, True), _slices(blob))
    else:
        taken = stills_of_clip(blob, max_pixels) if kind == VIDEO else svg.rasters(blob)
    return replace(taken, sha256=identity(blob))


def stills_of_clip(blob: bytes, max_pixels: int, frames: int = sandbox.VIDEO_FRAMES) -> Stills:
    task = sandbox.Task(len(blob), max_pixels, True, frames)
    return sandbox.extract(sandbox.VIDEO_READER, task, _slices(blob))


def stills_of_start(start: bytes, max_pixels: int) -> Stills:
    """Of a large video whose server sends no ranges."""
    gap = Gap(Refusal.TOO_COSTLY, f"the server sends no ranges, so only {len(start):,} bytes of it were read")
    try:
        return replace(stills_of_clip(start, max_pixels), gap=gap)
    except RefusedImageError:
        raise RefusedImageError(*gap) from None


def stills_by_ranges(size: int, read: Read, max_pixels: int) -> Stills:
    bytes_left, reads_left = TRANSFER_BYTES, MAX_READS

    def read_within_budget(offset: int, count: int) -> bytes:
        nonlocal bytes_left, reads_left
        count = min(count, size - offset, bytes_left)
        if count <= 0 or not reads_left:
            return b""
        bytes_left, reads_left = bytes_left - count, reads_left - 1
        return read(offset, count)

    return sandbox.extract(sandbox.VIDEO_READER, sandbox.Task(size, max_pixels, False), read_within_budget)


def files_of(subject: Subject) -> list[bytes]:
    return [still.blob for still in subject.stills] if isinstance(subject, Stills) else [subject]


def classify_all(chain: "Chain", subjects: Sequence[Subject]) -> list[Scored | Refused]:
    results = iter(chain.classify([blob for one in subjects for blob in files_of(one)]))
    sums = [adult_labels(softmax) for softmax in chain.spec.softmaxes]

    def next_still() -> Scored | Refused:
        if isinstance(result := next(results), Scored):
            return replace(result, scores=reduce(with_sum, sums, result.scores))
        return result

    return [
        combine(one, [next_still() for _ in one.stills]) if isinstance(one, Stills) else next(results)
        for one in subjects
    ]


def _slices(blob: bytes) -> Read:
    return lambda offset, count: blob[offset : offset + count]
