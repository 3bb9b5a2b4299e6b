"""A real MinIO on loopback: unlike a mock, it checks signatures and policies."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import count
from urllib.parse import unquote
from urllib.request import ProxyHandler, build_opener

import boto3
import pytest

from tests.support.programs import free_port, program, running, wait_until
from tests.support.web import Reply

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
            "AWS_EC2_METADATA_DISABLED": "true",
            "PIXSIEVE_S3_ENDPOINT": self.endpoint,
        }
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=self.endpoint
        )
        self._numbers = count()

    def new_bucket(self, objects):
        name = f"bucket{next(self._numbers)}"
        self.client.create_bucket(Bucket=name)
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda key: self.put(name, key, objects[key]), objects))
        return name

    def put(self, bucket, key, body, **metadata):
        self.client.put_object(Bucket=bucket, Key=key, Body=body, **metadata)

    def page(self, path):
        with suppress(OSError), build_opener(ProxyHandler({})).open(self.endpoint + path) as reply:
            return reply.read().decode() or "ok"


class Relay:
    """A web route in front of MinIO that logs what is asked. `before(key)` may answer in its place."""

    def __init__(self, minio, web):
        self.downloads, self.listings = [], []
        self.before = lambda key: None
        self.env = minio.env | {"PIXSIEVE_S3_ENDPOINT": web.add("127.0.0.1", "*", self).removesuffix("*")}
        self._address = minio.endpoint.removeprefix("http://")

    def __call__(self, request):
        path, _, query = request.path.partition("?")
        key = unquote(path[1:].partition("/")[2])
        (self.downloads if key else self.listings).append(key or query)
        (self.before(key) or self.pass_on)(request)

    def pass_on(self, request):
        with closing(HTTPConnection(self._address)) as server:
            server.request("GET", request.path, headers=dict(request.headers))
            reply = server.getresponse()
            kept = {
                name: reply.headers[name] for name in ("ETag", "Content-Encoding") if name in reply.headers
            }
            Reply(reply.read(), reply.status, kept)(request)


def s3_error(status, code, message=None):
    return Reply(f"<Error><Code>{code}</Code><Message>{message or code}</Message></Error>", status)


@contextmanager
def running_minio(folder, settings=None):
    port = free_port()
    env = os.environ | {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    env |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    argv = [program("minio"), "server", "--address", f"127.0.0.1:{port}", "--quiet", folder / "data"]
    with running(argv, env=env | (settings or {}), stdout=subprocess.DEVNULL):
        server = Minio(port)
        wait_until(lambda: server.page("/minio/health/cluster"))
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def relay(minio, web):
    return Relay(minio, web)
