"""The cluster's services as real processes on a scratch store."""

import json
import subprocess
import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import psutil
import pytest
from sqlalchemy import select

from store.database import Store, Unavailable
from store.queue.jobs import finished_items, get_job
from store.queue.processes import Role, live_processes
from store.schema.queue import batches
from tests.support.programs import running, wait_until

CELERY = [Path(sys.executable).with_name("celery"), "-A", "pixsieve"]


class Cluster(ExitStack):
    def __init__(self, pixsieve, broker_url):
        super().__init__()
        self.pixsieve = pixsieve
        pixsieve.env["PIXSIEVE_BROKER_URL"] = broker_url
        self.store = Store(pixsieve.database_url)
        self.callback(self.store.close)
        self._numbers = count()

    def start(self, *args, env=None):
        path = self.pixsieve.folder / f"{args[0]}-{next(self._numbers)}.log"
        with path.open("w") as log:
            process = self.enter_context(self.pixsieve.start(*args, env=env, stderr=log))
        process.log = path
        return process

    def scheduler(self, *args, env=None):
        return self.start("scheduler", *args, env=env)

    def worker(self, *args, processes=1, env=None):
        return self.start("worker", "--concurrency", processes, *args, env=env)

    def celery(self, *args):
        """`celery -A pixsieve ARGS`, with all its output in one log."""
        path = self.pixsieve.folder / f"celery-{next(self._numbers)}.log"
        with path.open("w") as log:
            options = {"cwd": self.pixsieve.folder, "env": self.pixsieve.env, "stderr": subprocess.STDOUT}
            process = self.enter_context(running([*CELERY, *args], stdout=log, **options))
        process.log = path
        return process

    def submit(self, *args):
        return int(self.pixsieve.run("submit", *args).stdout)

    def job(self, job_id):
        return self._read(lambda connection: get_job(connection, job_id))

    def done(self, job_id):
        return finished_items(self.job(job_id))

    def live(self, role=Role.WORKER):
        return self._read(lambda connection: live_processes(connection, role))

    def batches(self):
        return self._read(lambda connection: connection.execute(select(batches)).all())

    def wait_for_workers(self, processes):
        wait_until(lambda: len(self.live()) == processes, 120)

    def finish(self, job_id, seconds=200):
        wait_until(lambda: self.job(job_id).state != "running", seconds)
        return self.job(job_id)

    def _read(self, query):
        try:
            with self.store.read() as connection:
                return query(connection)
        except Unavailable:  # a connection from before a restart
            with self.store.read() as connection:
                return query(connection)


def children_of(worker):
    """The processes that do a worker's batches: those of its fork server."""
    return [child for helper in psutil.Process(worker.pid).children() for child in helper.children()]


def events(service):
    return [json.loads(line) for line in service.log.read_text().splitlines()]


@pytest.fixture
def cluster(new_pixsieve, postgres_url, broker):
    """With a store, and no service started yet."""
    with Cluster(new_pixsieve(postgres_url).drill(), broker.url) as made:
        yield made
