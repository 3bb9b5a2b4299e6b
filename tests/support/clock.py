"""A wall clock that a test can set, for the commands that it runs and for its own calls to the store."""

import os
import time

import pytest

from store import database

DAY = 86400
YEAR = 365 * DAY

_SITECUSTOMIZE = """\
import pathlib, time
real, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: real() + float(offset.read_text())
"""


class Clock:
    def __init__(self, folder):
        self.offset, self._folder = 0.0, folder
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        self.set(0)

    def set(self, offset):
        """Seconds ahead of the right time. It steps for commands that are running, too."""
        self.offset = offset
        (self._folder / "new").write_text(str(offset))
        (self._folder / "new").replace(self._folder / "offset")

    def rule(self, pixsieve):
        """From now on its commands go by this clock. PostgreSQL keeps its own, so this is for SQLite."""
        paths = [str(self._folder), *filter(None, [pixsieve.env.get("PYTHONPATH")])]
        pixsieve.env["PYTHONPATH"] = os.pathsep.join(paths)
        return pixsieve


@pytest.fixture
def clock(tmp_path_factory, monkeypatch):
    """In the test's own process it stands in for the clock of either database."""
    made = Clock(tmp_path_factory.mktemp("clock"))
    monkeypatch.setattr(database, "read_clock", lambda connection: time.time() + made.offset)
    monkeypatch.setattr(database, "CLOCK_SECONDS", -1)
    return made
