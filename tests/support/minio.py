"""A real MinIO on loopback: unlike a mock, it checks signatures and policies."""

import os
import subprocess
from contextlib import contextmanager, suppress
from itertools import count
from urllib.request import ProxyHandler, build_opener

import boto3
import pytest

from tests.support.programs import free_port, program, running, wait_until

KEY, SECRET = "testkey", "minio-secret"


class Minio:
    def __init__(self, port):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.env = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": "",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "PIXSIEVE_S3_ENDPOINT": self.endpoint,
        }
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=self.endpoint
        )
        self._numbers = count()

    def new_bucket(self, objects):
        name = f"bucket{next(self._numbers)}"
        self.client.create_bucket(Bucket=name)
        for key, body in objects.items():
            self.client.put_object(Bucket=name, Key=key, Body=body)
        return name

    def page(self, path):
        with suppress(OSError), build_opener(ProxyHandler({})).open(self.endpoint + path) as reply:
            return reply.read().decode() or "ok"


@contextmanager
def running_minio(folder):
    port = free_port()
    env = os.environ | {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    env |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    env["MINIO_PROMETHEUS_AUTH_TYPE"] = "public"
    argv = [program("minio"), "server", "--address", f"127.0.0.1:{port}", "--quiet", folder / "data"]
    with running(argv, env=env, stdout=subprocess.DEVNULL):
        server = Minio(port)
        wait_until(lambda: server.page("/minio/health/cluster"))
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server
