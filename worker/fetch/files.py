"""Reading a local file."""

import asyncio
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from classifiers.media.files import SMALL_VIDEO_BYTES, is_large_video
from classifiers.sniff import ARCHIVE, VIDEO, file_kind, looks_like_svg
from store.codes import Reason
from store.names.file_names import path_of_name
from store.queue.job_options import Limits
from worker.discovery.documents import HEAD_BYTES
from worker.fetch.fetcher import Attempt, FetchedImage, FetchedVideo
from worker.fetch.pacer import Pacer
from worker.outcomes import Failure, archive, too_large
from worker.work import Item


@dataclass(frozen=True)
class FileFetcher:
    limits: Limits
    pacers: Mapping[str, Pacer]

    async def fetch(self, item: Item, attempt: Attempt) -> FetchedImage | FetchedVideo:
        path = path_of_name(item.url)
        async with self.pacers[item.lane.origin].turn():
            size, by_ranges = await asyncio.to_thread(look_at, path, self.limits)
            if by_ranges:
                read = partial(read_file, path)
                return FetchedVideo(size, lambda *span: asyncio.to_thread(read, *span), FetchedImage(None))
            await attempt.hold.take(size)
            return FetchedImage(await asyncio.to_thread(read_file, path, 0, size))


def look_at(path: Path, limits: Limits) -> tuple[int, bool]:
    """The file's size in bytes, if it is worth reading, and whether that is done by ranges."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Failure(Reason.UNREADABLE, "not a regular file")
    except OSError as error:
        raise Failure(Reason.UNREADABLE, error.strerror or str(error)) from None
    head = read_file(path, 0, HEAD_BYTES)
    if not (by_ranges := is_large_video(head, status.st_size)):
        check_head(head, status.st_size, limits)
    return status.st_size, by_ranges


def read_file(path: Path, offset: int, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(count)
    except OSError as error:
        raise Failure(Reason.UNREADABLE, error.strerror or str(error)) from None


def check_head(head: bytes, size: int, limits: Limits) -> None:
    """Refuse a file or an object that is to be read whole, by its first bytes and its size."""
    kind = file_kind(head)
    if kind == ARCHIVE:
        raise archive()
    if kind is None and not looks_like_svg(head):
        raise Failure(Reason.NOT_AN_IMAGE, "not in any image format" if size else "the file is empty")
    if size > limits.max_image_bytes and not (kind == VIDEO and size <= SMALL_VIDEO_BYTES):
        raise too_large("image", limits)
