"""Listing a bucket and reading its objects. These calls block, so they run in threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    NoCredentialsError,
    PartialCredentialsError,
    SSOError,
    TokenRetrievalError,
)

from store.codes import Reason
from store.names.s3_urls import ObjectName
from store.queue.job_options import Limits
from worker.fetch.files import HEAD_BYTES, check_head
from worker.outcomes import Failure
from worker.results import JobFailure, Listing, StoredObject

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_BAD_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")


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


def read_object(client: "S3Client", name: ObjectName, limits: Limits) -> tuple[bytes, str]:
    """Its bytes and their ETag."""
    with _translated(name):
        reply = client.get_object(Bucket=name.bucket, Key=name.key)
        with reply["Body"]:
            head = reply["Body"].read(HEAD_BYTES)
            check_head(head, reply["ContentLength"], limits)
            return head + reply["Body"].read(), reply["ETag"]


@contextmanager
def _translated(name: ObjectName) -> Iterator[None]:
    try:
        yield
    except (NoCredentialsError, PartialCredentialsError):
        raise JobFailure(
            f"No credentials for {name.origin}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or "
            "AWS_PROFILE, or use --s3-anonymous for a public bucket."
        ) from None
    except (SSOError, TokenRetrievalError) as error:
        raise JobFailure(f"No credentials for {name.origin}: {error}") from None
    except ClientError as error:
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
    except BotoCoreError as error:
        raise Failure(Reason.BUCKET_ERROR, str(error), retry=True) from None
