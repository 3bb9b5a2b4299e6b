"""A cluster on loopback for the benchmarks, on the servers that the tests use."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.servers import free_port, listening
from benchmarks.timing import PIXSIEVE, Scratch
from store.database import Store
from store.queue.jobs import JobRow, finished_items, get_job
from store.queue.processes import Role, live_processes
from tests.support.broker import Broker
from tests.support.postgres import Postgres
from tests.support.programs import running, wait_until

POSTGRES_SETTINGS = (
    "shared_buffers=1GB",
    "max_wal_size=8GB",
    "random_page_cost=1.1",
    "autovacuum_vacuum_scale_factor=0.02",
)
"""As in deploy/compose.yaml. Commits wait for the disk."""
POLL_SECONDS = 0.25

Service = subprocess.Popen[bytes]


class Cluster(ExitStack):
    """A new store on a new PostgreSQL, a Redis and a scheduler."""

    def __init__(self, folder: Path, *policy: str) -> None:
        super().__init__()
        self._folder, self._policy = folder, policy

    def __enter__(self) -> "Cluster":
        with ExitStack() as stack:
            self.postgres = stack.enter_context(Postgres(*POSTGRES_SETTINGS))
            self.broker = stack.enter_context(Broker())
            url = self.postgres.new_database()
            env = {"PIXSIEVE_DATABASE_URL": url, "PIXSIEVE_BROKER_URL": self.broker.url}
            self.scratch = Scratch(self._folder, env | {"PIXSIEVE_LOG_LEVEL": "error"})
            self.scratch.run(*(["policy", "set", *self._policy] if self._policy else ["migrate"]))
            self.store = Store(url)
            stack.callback(self.store.close)
            self.push(stack.pop_all())
        self.scheduler = self.start(PIXSIEVE, "scheduler")
        return self

    def start(self, *argv: object) -> Service:
        service: Service = self.enter_context(running(argv, env=os.environ | self.scratch.env))
        return service

    def worker(self, processes: int = 1) -> Service:
        return self.start(PIXSIEVE, "worker", "--concurrency", processes)

    def wait_for_workers(self, processes: int) -> None:
        def are_up() -> bool:
            with self.store.read() as connection:
                return len(live_processes(connection, Role.WORKER)) == processes

        wait_until(are_up, 180)

    def submit(self, *args: object) -> int:
        return int(self.scratch.run("submit", *args).stdout)


def job_row(store: Store, job_id: int) -> JobRow:
    with store.read() as connection:
        return get_job(connection, job_id)


def rate_over(store: Store, job_id: int, seconds: float) -> float:
    """Items recorded a second, from now on."""
    before, started = finished_items(job_row(store, job_id)), time.perf_counter()
    time.sleep(seconds)
    job = job_row(store, job_id)
    if job.failed or finished_items(job) == job.total:
        raise SystemExit(f"The job ran out of items, or some failed ({job.failed}).")
    return (finished_items(job) - before) / (time.perf_counter() - started)


def middle_rate(store: Store, job_id: int, total: int) -> float:
    """Items recorded a second, without the job's first and last tenth. Returns when the job has ended."""
    marks = []
    while (job := job_row(store, job_id)).state == "running":
        if 0.1 <= finished_items(job) / total <= 0.9:
            marks.append((time.perf_counter(), finished_items(job)))
        time.sleep(POLL_SECONDS)
    if job.state != "done" or job.failed or len(marks) < 2:
        raise SystemExit(f"The job is {job.state} with {job.failed} failures, or too small to be timed.")
    return (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0])


def family(pid: int) -> list[psutil.Process]:
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    """Of the process and its descendants, living or ended."""
    total = 0.0
    for process in family(pid):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def write_urls(path: Path, count: int, hosts: int, port: int = 80) -> Path:
    with path.open("w") as file:
        file.writelines(f"http://host{number % hosts}.test:{port}/{number}.jpg\n" for number in range(count))
    return path


@contextmanager
def endless_web(photos: Path, delay: float = 0) -> Iterator[int]:
    """On this port, /N.jpg is one of the photos, with bytes of its own."""
    port = free_port()
    argv = [sys.executable, "-m", "benchmarks.slow_server", str(photos), str(port), str(delay), "0"]
    with listening(argv, port):
        yield port
