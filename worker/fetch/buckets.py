"""Listing a bucket and reading its objects. boto3 blocks, so its calls run in threads."""

import asyncio
import io
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import inf
from typing import TYPE_CHECKING, Any

from classifiers.media.files import is_large_video
from store.codes import Reason
from store.names.extents import Extent
from store.names.s3_urls import ObjectName, parse_s3
from store.queue.job_options import JobOptions, Limits
from store.queue.lanes import OriginNews
from worker.discovery.documents import HEAD_BYTES
from worker.fetch.fetcher import Attempt, FetchedImage, FetchedVideo
from worker.fetch.files import check_head
from worker.fetch.inflater import Inflater
from worker.fetch.pacer import Pacer
from worker.outcomes import Failure, storable
from worker.results import JobFailure, Listing, StoredObject
from worker.work import Item, Work

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

PAGE_KEYS = 1000
CHUNK_BYTES = 256 * 1024
INFLATION_ALLOWED = 2
"""An object may grow to so many times its listed size before more memory is set aside for it."""
BAD_CREDENTIALS = frozenset(
    {
        *("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidSecurity", "InvalidClientTokenId"),
        *("ExpiredToken", "ExpiredTokenException", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired"),
    }
)


class _NeedsRoom(Exception):
    pass


@dataclass
class _LargeVideo(Exception):
    size: int
    etag: str | None


@dataclass(frozen=True)
class BucketFetcher:
    work: Work
    s3: Callable[[JobOptions], "S3Client"]
    pacers: Mapping[str, Pacer]
    news: Mapping[str, OriginNews]

    async def fetch(self, item: Item, attempt: Attempt) -> FetchedImage | FetchedVideo:
        if item.known and item.known.etag == item.context.etag:
            return FetchedImage(None, etag=item.known.etag)
        if (skip := self.work.skips.get(item.url)) and skip.stamp == self.work.stamp(item):
            raise Failure(skip.reason, skip.detail)
        limits = self.work.options.limits
        async with self._asking(item.lane.origin, attempt) as client:
            listed = min(item.context.size or 0, limits.max_image_bytes)
            await attempt.hold.take(listed)
            read = partial(read_object, client, parse_s3(item.url), limits)
            try:
                return await asyncio.to_thread(read, room=INFLATION_ALLOWED * listed + HEAD_BYTES)
            except _NeedsRoom:
                # A thread cannot wait for memory, so the rare object that swells is read again.
                await attempt.hold.take(limits.max_image_bytes - listed)
                return await asyncio.to_thread(read)
            except _LargeVideo as video:
                attempt.hold.release()
                attempt.keep(self.pacers[item.lane.origin])
                ranges = partial(self._read_range, item, attempt, video.etag)
                return FetchedVideo(video.size, ranges, FetchedImage(None, etag=video.etag))

    async def _read_range(
        self, item: Item, attempt: Attempt, etag: str | None, offset: int, count: int
    ) -> bytes:
        async with self._asking(item.lane.origin, attempt) as client:
            return await asyncio.to_thread(read_range, client, parse_s3(item.url), etag, offset, count)

    async def list(self, item: Item, attempt: Attempt) -> Listing:
        async with self._asking(item.lane.origin, attempt) as client:
            extent = Extent(item.url)
            page = await asyncio.to_thread(list_page, client, parse_s3(extent.root), item.context.token)
        covered = [one for one in page.objects if extent.covers(f"{extent.source}/{one.key}")]
        return Listing(covered, page.token)

    @asynccontextmanager
    async def _asking(self, origin: str, attempt: Attempt) -> AsyncIterator["S3Client"]:
        """Counted for the breaker, or a short outage would use up the attempts of every object."""
        client = await asyncio.to_thread(self.s3, self.work.options)
        async with self.pacers[origin].turn(follow_up=bool(attempt.kept)):
            attempt.asked = True
            try:
                yield client
            except Failure as failure:
                self.news[origin].count_failure(failure)
                raise
            self.news[origin].count_answer()


def list_page(client: "S3Client", prefix: ObjectName, token: str | None, most: int = PAGE_KEYS) -> Listing:
    """Resumed by the server's token, because not every server lists keys in byte order."""
    more: dict[str, Any] = {"ContinuationToken": token} if token else {}
    try:
        with _translated(prefix):
            page = client.list_objects_v2(Bucket=prefix.bucket, Prefix=prefix.key, MaxKeys=most, **more)
    except Failure as failure:
        if failure.retry:
            raise
        raise JobFailure(f"Cannot list {prefix.url} from {this_worker()}: {failure.detail}") from None
    objects = [
        StoredObject(entry["Key"], entry["ETag"], entry["Size"])
        for entry in page.get("Contents", [])
        if entry["Size"] or not entry["Key"].endswith("/")  # a folder's marker is no object of the user's
    ]
    return Listing(objects, page.get("NextContinuationToken"))


def read_object(client: "S3Client", name: ObjectName, limits: Limits, room: float = inf) -> FetchedImage:
    """It may be stored compressed. Google's servers inflate such an object, and give no length for it."""
    buffer = io.BytesIO()
    with _translated(name):
        reply = client.get_object(Bucket=name.bucket, Key=name.key)
        inflater, stored = Inflater(reply.get("ContentEncoding", "")), reply.get("ContentLength", 0)
        with reply["Body"]:
            head, rest = b"", iter(partial(reply["Body"].read, CHUNK_BYTES), b"")
            for chunk in chain([reply["Body"].read(HEAD_BYTES)], rest, [b""]):
                for piece in inflater.feed(chunk):
                    buffer.write(piece)
                    head += piece[: HEAD_BYTES - len(head)]
                    if is_large_video(head, stored) and not reply.get("ContentEncoding"):
                        raise _LargeVideo(stored, reply.get("ETag"))
                    if len(head) == HEAD_BYTES:
                        check_head(head, max(stored, buffer.tell()), limits)
                    if buffer.tell() > room:
                        raise _NeedsRoom
    check_head(head, buffer.tell(), limits)
    return FetchedImage(buffer.getvalue(), etag=reply.get("ETag", "").removeprefix("W/") or None)


def read_range(client: "S3Client", name: ObjectName, etag: str | None, offset: int, count: int) -> bytes:
    with _translated(name):
        reply = client.get_object(
            Bucket=name.bucket, Key=name.key, Range=f"bytes={offset}-{offset + count - 1}"
        )
        with reply["Body"]:
            if reply.get("ETag") != etag:
                raise Failure(Reason.BUCKET_ERROR, "it changed while it was read", retry=True)
            if not reply.get("ContentRange", "").startswith(f"bytes {offset}-"):
                raise Failure(Reason.BUCKET_ERROR, "the server does not send ranges")
            return reply["Body"].read(count + 1)[:count]


def this_worker() -> str:
    """Credentials are each machine's own, so a message about them says whose they are."""
    return f"{socket.gethostname()} (process {os.getpid()})"


@contextmanager
def _translated(name: ObjectName) -> Iterator[None]:
    from botocore import exceptions as boto

    try:
        yield
    except (boto.NoCredentialsError, boto.PartialCredentialsError):
        raise JobFailure(
            f"No credentials for {name.origin} on {this_worker()}. Set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or use --s3-anonymous for a public bucket."
        ) from None
    except (boto.SSOError, boto.TokenRetrievalError, boto.CredentialRetrievalError) as error:
        raise JobFailure(f"No credentials for {name.origin} on {this_worker()}: {error}") from None
    except boto.ClientError as error:
        code, message = (error.response.get("Error", {}).get(key) or "" for key in ("Code", "Message"))
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        said = storable(f"({code}): {message}" if message else f"({code})")
        if code in BAD_CREDENTIALS or (status == 403 and error.operation_name.startswith("AssumeRole")):
            raise JobFailure(
                f"The credentials for {name.origin} on {this_worker()} were refused {said}"
            ) from None
        if code == "RequestTimeTooSkewed":
            raise JobFailure(f"{name.origin} refuses {this_worker()}, whose clock is wrong.") from None
        if code == "NoSuchBucket":
            raise JobFailure(f"There is no bucket {name.origin}.") from None
        if code == "NoSuchKey":
            raise Failure(Reason.VANISHED, "it was deleted after it was listed") from None
        if code == "InvalidObjectState":
            raise Failure(Reason.ARCHIVED, "it is in an archive storage class; restore it first") from None
        if status in (401, 403):
            raise Failure(Reason.FORBIDDEN, f"access denied {said}") from None
        raise Failure(
            Reason.BUCKET_ERROR, f"HTTP {status} {said}", retry=status >= 500 or status == 429
        ) from None
    except boto.BotoCoreError as error:
        raise Failure(Reason.BUCKET_ERROR, str(error), retry=True) from None
