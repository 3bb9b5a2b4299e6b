"""Reading a local file."""

import asyncio
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from classifiers.results import Refusal
from classifiers.sniff import VIDEO, file_kind, looks_like_image, looks_like_svg
from store.codes import Reason
from store.names.file_names import path_of_name
from store.queue.job_options import Limits
from worker.fetch.fetcher import Attempt, FetchedImage
from worker.fetch.pacer import Pacer
from worker.outcomes import Failure, too_large
from worker.work import Item

HEAD_BYTES = 4096


@dataclass(frozen=True)
class FileFetcher:
    limits: Limits
    pacers: Mapping[str, Pacer]

    async def fetch(self, item: Item, attempt: Attempt) -> FetchedImage:
        path = path_of_name(item.url)
        async with self.pacers[item.lane.origin].turn():
            size = await asyncio.to_thread(image_size, path, self.limits)
            await attempt.hold.take(size)
            return FetchedImage(await asyncio.to_thread(read_file, path, size))


def image_size(path: Path, limits: Limits) -> int:
    """The file's size in bytes, if it is worth reading."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Failure(Reason.UNREADABLE, "not a regular file")
    except OSError as error:
        raise Failure(Reason.UNREADABLE, error.strerror or str(error)) from None
    check_head(read_file(path, HEAD_BYTES), status.st_size, limits)
    return status.st_size


def read_file(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise Failure(Reason.UNREADABLE, error.strerror or str(error)) from None


def check_head(head: bytes, size: int, limits: Limits) -> None:
    """Refuse a file or an object by its first bytes and its size."""
    if not looks_like_image(head) and not looks_like_svg(head):
        raise Failure(Reason.NOT_AN_IMAGE, "not in any image format" if size else "the file is empty")
    if file_kind(head) == VIDEO:
        raise Failure(Refusal.VIDEO, "videos are not classified")
    if size > limits.max_image_bytes:
        raise too_large("image", limits)
