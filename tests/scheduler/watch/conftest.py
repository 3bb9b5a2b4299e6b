import pytest
from sqlalchemy import select

from scheduler.watch.frontier import advance_frontier
from scheduler.watch.log_watches import FileWatch
from store.codes import Kind
from store.queue.job_options import JobOptions
from store.schema.queue import items
from store.schema.watching import traffic, watches
from tests.support.logs import append, lookups


class Watched:
    """A watch and its frontier, with no worker: nothing that is queued is fetched."""

    def __init__(self, store, log):
        self.store, self.log, self.watch = store, log, FileWatch(store, log)
        log.touch()

    def look_up(self, *hosts, **options):
        append(self.log, lookups(*hosts, **options))
        while self.log.stat().st_size > self.position():
            self.watch.run()

    def position(self):
        return next((row.position[0] for row in self.rows(select(watches))), -1)

    def rows(self, query):
        with self.store.read() as connection:
            return connection.execute(query).all()

    def visits(self):
        return dict(self.rows(select(traffic.c.name, traffic.c.visits)))

    def queued(self):
        advance_frontier(self.store, JobOptions())
        urls = self.rows(select(items.c.url).where(items.c.kind == Kind.SITE.value).order_by(items.c.id))
        return [url.split("/")[2] for (url,) in urls]


@pytest.fixture
def watched(store, tmp_path):
    watched = Watched(store, tmp_path / "dns.log")
    yield watched
    watched.watch.close()
