"""Running the real command on a scratch store."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pixsieve.policies import ready_store
from pixsieve.settings import Settings
from store.database import open_store
from tests.support.programs import running

COMMAND = [str(Path(sys.executable).with_name("pixsieve"))]


class Pixsieve:
    def __init__(self, folder, cache_dir, database_url=None):
        self.folder = folder
        self.database_url = database_url or f"sqlite:///{folder / 'store' / 'pixsieve.db'}"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("PIXSIEVE_")}
        self.env |= {
            "PIXSIEVE_DATABASE_URL": self.database_url,
            "PIXSIEVE_CACHE_DIR": str(cache_dir),
            "XDG_CONFIG_HOME": str(folder / "config"),
        }

    def run(self, *args, code=0, input=None, env=None):
        """`code` is the exit status expected; None takes any."""
        done = subprocess.run(
            [*COMMAND, *map(str, args)],
            cwd=self.folder,
            env=self.env | (env or {}),
            input=input or "",
            capture_output=True,
            text=True,
            timeout=280,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--format", "json", **options).stdout)

    def start(self, *args, env=None, **options):
        """A context manager: the command in a process group of its own."""
        return running([*COMMAND, *args], cwd=self.folder, env=self.env | (env or {}), **options)

    def open_store(self):
        return open_store(self.database_url)

    def images(self, *args):
        return {row["url"]: row for row in self.json("report", "images", *args)}

    def sources(self, *args):
        return {row["source"]: row for row in self.json("report", "sources", *args)}

    def verdicts(self):
        return {name: row["verdict"] for name, row in self.sources().items()}

    def drill(self):
        """Faces stand in for adult images."""
        self.run("policy", "set", "--flag", "face")
        return self


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def new_pixsieve(tmp_path_factory, cache_dir):
    """For a fixture that shares one scan among tests, or that names its own database."""
    return lambda database_url=None: Pixsieve(tmp_path_factory.mktemp("run"), cache_dir, database_url)


@pytest.fixture
def pixsieve(new_pixsieve):
    return new_pixsieve()


@pytest.fixture
def store(database_url):
    """An empty store with the default policy, on each database in turn."""
    opened = ready_store(Settings().replacing(database_url=database_url))
    yield opened
    opened.close()
