"""Things die in mid-job. With no manual step, every item is recorded once and the report is unchanged."""

import os
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import psutil
import pytest
from sqlalchemy import func, select

from store.queue.processes import Role
from store.schema.queue import items, tallies
from tests.support.broker import Broker
from tests.support.cluster import Cluster, children_of, events
from tests.support.postgres import Postgres
from tests.support.programs import wait_until
from tests.support.web import Web, image

URLS = 900
HELD_FROM = 300
RECOVERY_SECONDS = 60


class Drill:
    """A job that cannot end before `go_on`, so that a fault surely strikes in its middle."""

    def __init__(self, web, faces, ordinary):
        self.web = web
        self._open = threading.Event()
        self._waiting = threading.Event()
        photos = [*faces[:15], *ordinary[:25]]
        self.urls = [web.site("faces.test", faces[:24]), web.url("list0.test", "/missing.jpg")]
        for number in range(URLS):
            route = image(photos[number % len(photos)])
            route = self._held(route) if number >= HELD_FROM else route
            self.urls.append(web.add(f"list{number % 3}.test", f"/{number}.jpg", route))

    def submit(self, cluster, more=()):
        listed = cluster.pixsieve.folder / "urls.txt"
        listed.write_text("\n".join([*self.urls, *more]))
        return cluster.submit(listed, "--all-images", *self.web.options)

    @contextmanager
    def in_mid_job(self, cluster, workers=1):
        self._open.clear()
        self._waiting.clear()
        cluster.wait_for_workers(workers)
        job_id = self.submit(cluster)
        try:
            wait_until(lambda: self._waiting.is_set() and cluster.done(job_id) >= HELD_FROM // 2)
            wait_until(lambda: len({b.process_id for b in cluster.batches() if b.started}) == workers)
            yield job_id
            assert cluster.job(job_id).state == "running"
        finally:
            self.go_on()

    def go_on(self):
        self._open.set()

    def _held(self, route):
        def held(request):
            self._waiting.set()
            self._open.wait()
            route(request)

        return held


def report_of(cluster, job_id):
    job = cluster.finish(job_id)
    assert job.state == "done"
    with cluster.store.read() as connection:
        ended = Counter(connection.scalars(select(items.c.outcome).where(items.c.job_id == job_id)))
        # A tally rises each time that an item is recorded.
        recorded = connection.scalar(select(func.sum(tallies.c.number)).where(tallies.c.job_id == job_id))
    assert recorded == job.total == ended.total()
    assert all(getattr(job, outcome) == count for outcome, count in ended.items())
    images = {
        url: [row[name] for name in ("source", "outcome", "reason", "scores", "sha256")]
        for url, row in cluster.pixsieve.images().items()
    }
    sources = {
        name: (row["verdict"], row["images"], row["flagged"])
        for name, row in cluster.pixsieve.sources().items()
    }
    return images, sources


def lost_messages(worker):
    """A worker finds such batches in the store, so the job's end does not prove that Celery delivers."""
    return sum(event["count"] for event in events(worker) if "have not come" in event["message"])


def wait_for_takeover(cluster, process_ids):
    """With the default settings."""
    wait_until(lambda: not any(b.process_id in process_ids for b in cluster.batches()), RECOVERY_SECONDS)


@pytest.fixture(scope="module")
def drill(faces, ordinary):
    with Web() as web:
        yield Drill(web, faces, ordinary)


@pytest.fixture(scope="module")
def undisturbed(drill, new_pixsieve):
    """On SQLite, which also serves a cluster on one machine."""
    with Broker() as broker, Cluster(new_pixsieve().drill(), broker.url) as cluster:
        cluster.scheduler()
        cluster.worker()
        drill.go_on()
        images, sources = report_of(cluster, drill.submit(cluster))
    assert len(images) == URLS + 25
    assert sources["faces.test"] == ("adult", 24, 24)
    return images, sources


def test_the_work_of_a_killed_worker_runs_again_within_a_minute(cluster, drill, undisturbed):
    cluster.scheduler()
    worker = cluster.worker()
    with drill.in_mid_job(cluster) as job_id:
        [dead], [child] = cluster.live(), children_of(worker)
        worker.kill()
        killed_at = time.monotonic()
        cluster.worker()
        wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    wait_for_takeover(cluster, [dead.id])
    cluster.finish(job_id, RECOVERY_SECONDS - (time.monotonic() - killed_at))
    assert report_of(cluster, job_id) == undisturbed


@pytest.mark.parametrize(("harm", "word"), [(psutil.Process.kill, "died"), (psutil.Process.suspend, "hung")])
def test_a_worker_replaces_its_killed_or_hanging_child(cluster, drill, undisturbed, harm, word):
    cluster.scheduler()
    worker = cluster.worker()
    with drill.in_mid_job(cluster) as job_id:
        harm(children_of(worker)[0])
    assert report_of(cluster, job_id) == undisturbed
    assert any(word in event["message"] for event in events(worker))


def test_a_second_scheduler_carries_on_when_the_first_is_killed(cluster, drill, undisturbed):
    first, _ = cluster.scheduler(), cluster.scheduler()
    cluster.worker()
    wait_until(lambda: len(cluster.live(Role.SCHEDULER)) == 2)
    with drill.in_mid_job(cluster) as job_id:
        first.kill()
    assert report_of(cluster, job_id) == undisturbed


def test_a_new_scheduler_picks_up_where_the_killed_one_left_off(cluster, drill, undisturbed):
    scheduler = cluster.scheduler()
    cluster.worker()
    with drill.in_mid_job(cluster) as job_id:
        scheduler.kill()
    cluster.scheduler()
    assert report_of(cluster, job_id) == undisturbed


def test_a_worker_frozen_past_its_lease_changes_nothing_when_it_thaws(cluster, drill, undisturbed):
    cluster.scheduler()
    worker = cluster.worker()
    with drill.in_mid_job(cluster) as job_id:
        [frozen] = cluster.live()
        os.killpg(worker.pid, signal.SIGSTOP)
        cluster.worker()
    wait_for_takeover(cluster, [frozen.id])
    os.killpg(worker.pid, signal.SIGCONT)
    wait_until(lambda: frozen.id in [process.id for process in cluster.live()])
    assert report_of(cluster, job_id) == undisturbed


def test_redis_may_be_killed_and_come_back_empty(cluster, broker, drill, undisturbed):
    services = cluster.scheduler(), cluster.worker()
    with drill.in_mid_job(cluster) as job_id:
        broker.kill()
    wait_until(lambda: any("cannot be used" in event["message"] for event in events(services[0])))
    broker.start()
    assert report_of(cluster, job_id) == undisturbed
    wait_until(lambda: broker.client().info()["blocked_clients"] == 1)
    lost = lost_messages(services[1])
    assert cluster.finish(cluster.submit(drill.urls[2], *drill.web.options)).state == "done"
    assert lost_messages(services[1]) == lost
    assert [service.poll() for service in services] == [None, None]


def test_a_job_ends_even_while_redis_hangs(cluster, broker, drill, undisturbed):
    cluster.scheduler()
    cluster.worker()
    with drill.in_mid_job(cluster) as job_id:
        broker.process.send_signal(signal.SIGSTOP)
    assert report_of(cluster, job_id) == undisturbed


def test_postgresql_may_crash_while_a_list_is_still_being_read(new_pixsieve, broker, drill, undisturbed):
    with Postgres() as server, Cluster(new_pixsieve(server.new_database()).drill(), broker.url) as cluster:
        services = cluster.scheduler(), cluster.worker()
        submit = ["submit", "-", "--wait", "--all-images", *drill.web.options]
        reader = cluster.enter_context(cluster.pixsieve.start(*submit, stdin=subprocess.PIPE))
        with drill.in_mid_job(cluster) as job_id:
            # Many times over, to be past what a reader takes in before its first item.
            reader.stdin.write("\n".join([*drill.urls[2:HELD_FROM] * 100, ""]).encode())
            reader.stdin.flush()
            wait_until(lambda: len(cluster.pixsieve.json("jobs", "list")) == 2)
            server.stop()
            reader.stdin.write(drill.urls[-1].encode())
            reader.stdin.close()
            drill.go_on()
            wait_until(lambda: all("cannot be used" in service.log.read_text() for service in services))
            server.start()
        assert reader.wait(120) == 0
        assert cluster.job(job_id + 1).total == HELD_FROM - 1
        assert report_of(cluster, job_id) == undisturbed
        assert [service.poll() for service in services] == [None, None]


def test_every_message_may_come_twice(cluster, broker, drill, undisturbed):
    sent, delivered, repeated = broker.client(0), broker.client(1), []
    cluster.scheduler()
    worker = cluster.worker(env={"PIXSIEVE_BROKER_URL": broker.url.removesuffix("0") + "1"})
    wait_until(lambda: sent.info()["blocked_clients"] == 1)
    drill.go_on()
    job_id = drill.submit(cluster)

    def relay():
        for queue in sent.keys():  # noqa: SIM118 (not a dictionary)
            while message := sent.rpop(queue):
                # Twice at once, and again when its batch may be long over.
                delivered.lpush(queue, message, message, *repeated[-8:-7])
                repeated.append(message)
        return cluster.job(job_id).state == "done"

    wait_until(relay, 200)
    assert len(repeated) >= URLS // 64
    assert lost_messages(worker) == 0
    assert not any(event["level"] == "error" for event in events(worker))
    assert report_of(cluster, job_id) == undisturbed


def test_an_item_that_kills_its_process_each_time_fails_alone(cluster, drill, undisturbed):
    cluster.scheduler()
    worker = cluster.worker(processes=2)

    def kill_the_asker(request):
        for child in children_of(worker):
            with suppress(psutil.Error):
                if any(one.laddr.port == request.client_address[1] for one in child.net_connections("tcp")):
                    child.kill()

    poison = drill.web.add("list1.test", "/poison.jpg", kill_the_asker)
    drill.go_on()
    images, sources = report_of(cluster, drill.submit(cluster, [poison]))
    assert images.pop(poison)[1:3] == ["failed", "crashed"]
    assert (images, sources) == undisturbed


def test_a_worker_drains_on_sigterm_and_blames_no_item(cluster, drill, undisturbed):
    cluster.scheduler()
    worker = cluster.worker()
    with drill.in_mid_job(cluster) as job_id:
        worker.terminate()
        wait_until(lambda: cluster.live()[0].draining)
        before = cluster.done(job_id)
        assert worker.poll() is None
    assert worker.wait(30) == 0
    assert cluster.done(job_id) > before
    assert cluster.live() == []
    cluster.worker()
    assert report_of(cluster, job_id) == undisturbed
    with cluster.store.read() as connection:
        assert connection.scalar(select(func.max(items.c.strikes))) == 0
