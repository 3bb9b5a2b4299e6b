"""The S3 client that the runners give to their workers."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from store.names.urls import redact
from store.queue.job_options import JobOptions
from worker.results import JobFailure

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

CONNECTIONS = 64

_making = threading.Lock()


def s3_client(options: JobOptions) -> "S3Client":
    """Credentials come from boto3's usual places on this machine; they never travel in the store."""
    with _making:
        return _client(options.s3_endpoint, options.s3_anonymous, options.timeout)


@lru_cache(maxsize=8)
def _client(endpoint: str | None, anonymous: bool, timeout: float) -> "S3Client":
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
        return boto3.Session().client("s3", endpoint_url=endpoint, config=config)
    except (BotoCoreError, ValueError) as error:
        raise JobFailure(f"The AWS settings cannot be used: {redact(str(error))}") from None
