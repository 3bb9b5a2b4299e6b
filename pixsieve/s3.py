"""The S3 client that the runners give to their workers."""

import os
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from store.names.urls import redact
from store.queue.job_options import JobOptions
from worker.fetch.buckets import BAD_CREDENTIALS, this_worker
from worker.results import JobFailure

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

CONNECTIONS = 64
_AWS_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials", "AWS_CONFIG_FILE": "~/.aws/config"}

_making = threading.Lock()


def s3_client(options: JobOptions) -> "S3Client":
    """Credentials come from boto3's usual places on this machine; they never travel in the store."""
    with _making:
        return _client(
            options.s3_endpoint,
            options.s3_anonymous,
            options.s3_requester_pays,
            options.timeout,
            _file_versions(),
        )


def _file_versions() -> tuple[int, ...]:
    """boto3 reads its files once, so a renewed file calls for a new client."""
    versions: list[int] = []
    for variable, default in _AWS_FILES.items():
        with suppress(OSError):
            status = Path(os.path.expanduser(os.environ.get(variable, default))).stat()  # noqa: PTH111
            versions += status.st_ino, status.st_mtime_ns
    return tuple(versions)


@lru_cache(maxsize=8)
def _client(
    endpoint: str | None, anonymous: bool, requester_pays: bool, timeout: float, _files: tuple[int, ...]
) -> "S3Client":
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError

    config = Config(
        signature_version=UNSIGNED if anonymous else None,
        connect_timeout=timeout,
        read_timeout=timeout,
        max_pool_connections=CONNECTIONS,
        retries={"mode": "standard", "total_max_attempts": 2},
    )
    try:
        client = boto3.Session().client("s3", endpoint_url=endpoint, config=config)
    except (BotoCoreError, ValueError) as error:
        raise JobFailure(
            f"The AWS settings on {this_worker()} cannot be used: {redact(str(error))}"
        ) from None
    client.meta.events.register("after-call.s3", _forget_if_refused)
    client.meta.events.register("after-call-error.s3", _forget_if_unsigned)
    if requester_pays:
        client.meta.events.register("provide-client-params.s3", _accept_charges)
    return client


def _forget_if_refused(parsed: dict[str, Any], **_: object) -> None:
    """A resumed job then looks for credentials afresh, wherever they come from."""
    if parsed.get("Error", {}).get("Code") in BAD_CREDENTIALS:
        _client.cache_clear()


def _forget_if_unsigned(exception: Exception, **_: object) -> None:
    from botocore.exceptions import NoCredentialsError

    if isinstance(exception, NoCredentialsError):
        _client.cache_clear()


def _accept_charges(params: dict[str, Any], **_: object) -> None:
    params["RequestPayer"] = "requester"
