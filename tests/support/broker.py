"""A real Redis on loopback that keeps nothing on disk."""

import subprocess
from contextlib import ExitStack

import pytest
import redis

from tests.support.programs import free_port, listening, program, running, wait_until

PASSWORD = "broker-secret"


class Broker:
    def __init__(self, *options):
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self._options = options
        self._server = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        argv = [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        argv += ["--requirepass", PASSWORD, *self._options]
        self.process = self._server.enter_context(running(argv, stdout=subprocess.DEVNULL))
        wait_until(lambda: listening(self.port))

    def kill(self):
        self._server.close()

    def client(self, db=0):
        return redis.Redis("127.0.0.1", self.port, db, PASSWORD)


@pytest.fixture
def broker():
    with Broker() as server:
        yield server
