"""Listing a bucket and reading its objects. boto3 blocks, so its calls run in threads."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from store.codes import Reason
from store.names.s3_urls import ObjectName, parse_s3
from store.queue.job_options import JobOptions, Limits
from store.queue.lanes import OriginNews
from worker.fetch.fetcher import Attempt, FetchedImage
from worker.fetch.files import HEAD_BYTES, check_head
from worker.fetch.pacer import Pacer
from worker.outcomes import Failure
from worker.results import JobFailure, Listing, StoredObject
from worker.work import Item, Work

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_BAD_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")


@dataclass(frozen=True)
class BucketFetcher:
    work: Work
    s3: Callable[[JobOptions], "S3Client"]
    pacers: Mapping[str, Pacer]
    news: Mapping[str, OriginNews]

    async def fetch(self, item: Item, attempt: Attempt) -> FetchedImage:
        if item.known and item.known.etag == item.context.etag:
            return FetchedImage(None, etag=item.known.etag)
        if (skip := self.work.skips.get(item.url)) and skip.stamp == self.work.stamp(item):
            raise Failure(skip.reason, skip.detail)
        limits = self.work.options.limits
        async with self._asking(item.lane.origin, attempt) as client:
            await attempt.hold.take(min(item.context.size or 0, limits.max_image_bytes))
            return await asyncio.to_thread(read_object, client, parse_s3(item.url), limits)

    async def list(self, item: Item, attempt: Attempt) -> Listing:
        async with self._asking(item.lane.origin, attempt) as client:
            return await asyncio.to_thread(list_page, client, parse_s3(item.url), item.context.token)

    @asynccontextmanager
    async def _asking(self, origin: str, attempt: Attempt) -> AsyncIterator["S3Client"]:
        """Counted for the breaker, or a short outage would use up the attempts of every object."""
        client = await asyncio.to_thread(self.s3, self.work.options)
        async with self.pacers[origin].turn():
            attempt.asked = True
            try:
                yield client
            except Failure as failure:
                self.news[origin].count_failure(failure)
                raise
            self.news[origin].count_answer()


def list_page(client: "S3Client", prefix: ObjectName, token: str | None) -> Listing:
    """Resumed by the server's token, because not every server lists keys in byte order."""
    more: dict[str, Any] = {"ContinuationToken": token} if token else {}
    try:
        with _translated(prefix):
            page = client.list_objects_v2(Bucket=prefix.bucket, Prefix=prefix.key, **more)
    except Failure as failure:
        if failure.retry:
            raise
        raise JobFailure(f"Cannot list {prefix.url}: {failure.detail}") from None
    objects = [
        StoredObject(entry["Key"], entry["ETag"], entry["Size"])
        for entry in page.get("Contents", [])
        if entry["Size"] or not entry["Key"].endswith("/")  # a folder's marker is no object of the user's
    ]
    return Listing(objects, page.get("NextContinuationToken"))


def read_object(client: "S3Client", name: ObjectName, limits: Limits) -> FetchedImage:
    with _translated(name):
        reply = client.get_object(Bucket=name.bucket, Key=name.key)
        with reply["Body"]:
            head = reply["Body"].read(HEAD_BYTES)
            check_head(head, reply["ContentLength"], limits)
            return FetchedImage(head + reply["Body"].read(), etag=reply["ETag"])


@contextmanager
def _translated(name: ObjectName) -> Iterator[None]:
    from botocore import exceptions as boto

    try:
        yield
    except (boto.NoCredentialsError, boto.PartialCredentialsError):
        raise JobFailure(
            f"No credentials for {name.origin}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or "
            "AWS_PROFILE, or use --s3-anonymous for a public bucket."
        ) from None
    except (boto.SSOError, boto.TokenRetrievalError) as error:
        raise JobFailure(f"No credentials for {name.origin}: {error}") from None
    except boto.ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if code in _BAD_CREDENTIALS:
            raise JobFailure(f"The credentials for {name.origin} were refused ({code}).") from None
        if code == "RequestTimeTooSkewed":
            raise JobFailure(f"{name.origin} refuses requests while this machine's clock is wrong.") from None
        if code == "NoSuchBucket":
            raise JobFailure(f"There is no bucket {name.origin}.") from None
        if code == "NoSuchKey":
            raise Failure(Reason.VANISHED, "it was deleted after it was listed") from None
        if code == "InvalidObjectState":
            raise Failure(Reason.ARCHIVED, "it is in an archive storage class; restore it first") from None
        if status in (401, 403):
            raise Failure(Reason.FORBIDDEN, f"access denied ({code})") from None
        raise Failure(
            Reason.BUCKET_ERROR, f"HTTP {status} {code}", retry=status >= 500 or status == 429
        ) from None
    except boto.BotoCoreError as error:
        raise Failure(Reason.BUCKET_ERROR, str(error), retry=True) from None
