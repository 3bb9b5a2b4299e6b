"""Timing whole commands, and printing what was measured."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

PIXSIEVE = str(Path(sys.executable).with_name("pixsieve"))
MEMORY_SAMPLE_SECONDS = 0.25


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Of its largest process."""
    stdout: str


def timed(argv: Sequence[object], env: Mapping[str, str] | None = None) -> Run:
    peaks, ended = [0], threading.Event()

    def watch(root: psutil.Process) -> None:
        while not ended.wait(MEMORY_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                peaks.extend(process.memory_info().rss for process in [root, *root.children(recursive=True)])

    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, argv)), env={**os.environ, **(env or {})}, stdout=stdout, stderr=stderr
        )
        threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True).start()
        code = process.wait()
        seconds = time.perf_counter() - started
        ended.set()
        stdout.seek(0)
        stderr.seek(0)
        if code:
            raise SystemExit(f"{argv[0]} failed:\n{stdout.read()[-2000:]}{stderr.read()[-2000:]}")
        return Run(seconds, max(peaks) / 1e6, stdout.read())


class Scratch:
    """The command, on a new store. Compiled models stay cached, as they do for a user."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        store = Path(tempfile.mkdtemp(dir=folder), "store.db")
        self.env = {
            "PIXSIEVE_DATABASE_URL": f"sqlite:///{store}",
            "PIXSIEVE_CACHE_DIR": str(folder / "cache"),
            **(env or {}),
        }

    def run(self, *args: object) -> Run:
        return timed([PIXSIEVE, *args], self.env)

    def json(self, *args: object) -> Any:
        return json.loads(self.run(*args, "--format", "json").stdout)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header)]:
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
