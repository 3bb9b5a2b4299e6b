"""A real PostgreSQL on loopback, and a fresh database on it for each test."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.support.programs import free_port, listening, program, running, wait_until


class Postgres:
    def __init__(self, *settings):
        # Not under pytest's folder: PostgreSQL refuses to run as root, and its own user cannot reach that.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._pg_ctl = program("pg_ctl")
        self._folder = Path(tempfile.mkdtemp(prefix="pixsieve-postgres-"))
        self._settings = settings or ("fsync=off",)
        self._numbers = count()
        self.port = free_port()

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "--no-sync --auth=trust --username=pixsieve --encoding=UTF8 --locale=C")
        self.start()
        return self

    def __exit__(self, *_):
        self._control("stop", "-m", "immediate", check=False)
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        fixed = [
            "listen_addresses=127.0.0.1",
            f"port={self.port}",
            "unix_socket_directories=",
            "max_connections=200",
        ]
        options = " ".join(f"-c {setting}" for setting in [*fixed, *self._settings])
        self._control("start", "-w", "-l", self._folder / "log", "-o", options)

    @property
    def pid(self):
        return int((self._folder / "data" / "postmaster.pid").read_text().split()[0])

    def stop(self, mode="immediate"):
        self._control("stop", "-m", mode)

    def new_database(self):
        name, server = f"test{next(self._numbers)}", f"postgresql://pixsieve@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    @contextmanager
    def pgbouncer(self, url):
        """The same database through a pooler in transaction mode, which wipes a session after each use."""
        port, settings = free_port(), self._folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=pixsieve\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_reset_query_always = 1\n"
        )
        with running([program("pgbouncer"), "--quiet", settings], user=self._user, cwd=self._folder):
            wait_until(lambda: listening(port))
            yield url.replace(f":{self.port}/", f":{port}/")

    def _control(self, *args, check=True):
        argv = [self._pg_ctl, "-D", self._folder / "data", *args]
        subprocess.run(argv, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL, check=check)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'pixsieve.db'}"
    return request.getfixturevalue("postgres_url")
