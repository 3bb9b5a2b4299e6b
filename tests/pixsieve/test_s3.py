"""A process keeps its S3 client, but not the credentials that have failed it."""

import pytest

from pixsieve.s3 import s3_client
from store.names.s3_urls import parse_s3
from store.queue.job_options import JobOptions
from worker.fetch.buckets import list_page
from worker.results import JobFailure


@pytest.mark.parametrize("key", ["wrong", ""])
def test_credentials_are_looked_for_afresh_once_they_have_failed(minio, monkeypatch, key):
    prefix = parse_s3(f"s3://{minio.new_bucket({'a': b'a'})}")
    options = JobOptions(s3_endpoint=minio.endpoint, timeout=30 + len(key))

    def listed(**changes):
        for name, value in (minio.env | changes).items():
            monkeypatch.setenv(name, value)
        return [found.key for found in list_page(s3_client(options), prefix, None).objects]

    with pytest.raises(JobFailure, match="credentials"):
        listed(AWS_ACCESS_KEY_ID=key)
    assert listed() == ["a"]
    assert s3_client(options) is s3_client(options)
