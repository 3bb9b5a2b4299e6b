"""`s3://bucket/key`, where the key stands as it is: any character may be part of it."""

import re
from typing import NamedTuple

from store.errors import BadValue

SCHEME = "s3://"
_BUCKET = re.compile(r"[A-Za-z0-9][\w.-]{0,254}", re.ASCII)


class ObjectName(NamedTuple):
    bucket: str
    key: str

    @property
    def origin(self) -> str:
        """Also the name of the bucket as a source."""
        return SCHEME + self.bucket

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.key}"


def parse_s3(url: str) -> ObjectName:
    bucket, _, key = url[len(SCHEME) :].partition("/")
    if not _BUCKET.fullmatch(bucket):
        raise BadValue("not a bucket: write s3://BUCKET/PREFIX, with no credentials")
    return ObjectName(bucket, key)
