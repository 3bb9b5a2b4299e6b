"""A real Redis on loopback that keeps nothing on disk."""

import subprocess
from contextlib import ExitStack, contextmanager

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


@contextmanager
def sentinel_for(master, folder, name, password):
    """A Sentinel that fails over by itself. Yields its port."""
    port = free_port()
    config = folder / f"sentinel-{port}.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass {password}\ndir {folder}\n"
        f"sentinel monitor {name} 127.0.0.1 {master.port} 1\n"
        f"sentinel auth-pass {name} {PASSWORD}\n"
        f"sentinel down-after-milliseconds {name} 2000\n"
    )
    with running([program("redis-sentinel"), config], stdout=subprocess.DEVNULL):
        wait_until(lambda: listening(port))
        yield port


@pytest.fixture
def broker():
    with Broker() as server:
        yield server
