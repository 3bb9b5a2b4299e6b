"""Celery's own commands and monitors, for both ways of starting a worker, against a real Redis."""

import json
import signal
import subprocess
import sys
import threading
import time

import httpx
import pytest
import redis
from sqlalchemy import func, select

from store.queue.processes import HEARTBEAT_SECONDS
from store.schema.queue import items
from tests.support.broker import PASSWORD, Broker, sentinel_for
from tests.support.cluster import CELERY, Cluster, children_of
from tests.support.pictures import photo, saved
from tests.support.programs import free_port, listening, wait_until
from tests.support.web import Reply

COFFEE = saved(photo("coffee").resize((150, 100)), "JPEG")
SLOW_SECONDS = 1.5
FALLBACK = "messages have not come"


def with_files_named_like_our_packages(pixsieve):
    for name in ("worker.py", "store.py", "scheduler.py", "reports/__init__.py", "classifiers/__init__.py"):
        (pixsieve.folder / name).parent.mkdir(exist_ok=True)
        (pixsieve.folder / name).write_text(f"raise SystemExit('the user has a {name} too')")
    return pixsieve


def ask(cluster, *command):
    """Nodes by name. A busy machine may miss Celery's one second."""

    def replies():
        asking = cluster.celery(*command, "--json", "--timeout", 2)
        return asking.wait(60) == 0 and json.loads(asking.log.read_text())

    return wait_until(replies)


@pytest.fixture
def light(pixsieve, broker):
    """With a chain that loads at once, in a folder of the user's."""
    pixsieve.run("policy", "set", "--chain", "bytes")
    with Cluster(with_files_named_like_our_packages(pixsieve), broker.url) as cluster:
        yield cluster


@pytest.mark.parametrize("command", ["celery", "pixsieve"])
def test_a_worker_runs_batches_answers_inspect_shows_in_flower_and_drains_on_shutdown(light, web, command):
    release, port = threading.Event(), free_port()

    def held(request):
        release.wait(120)
        Reply(COFFEE)(request)

    def flower(path):
        return httpx.get(f"http://127.0.0.1:{port}/api/{path}", trust_env=False, timeout=30)

    light.pixsieve.env["FLOWER_UNAUTHENTICATED_API"] = "true"
    light.celery("flower", "--address=127.0.0.1", f"--port={port}")
    light.scheduler()
    worker = light.celery("worker") if command == "celery" else light.worker(processes=2)
    [(node, pong)] = ask(light, "inspect", "ping").items()
    assert pong == {"ok": "pong"}
    wait_until(lambda: listening(port) and flower("workers?status=true").json().get(node))

    options = "--ignore-robots", "--timeout", 200, *web.options
    slow = web.add("a.test", "/slow.jpg", Reply(COFFEE, delay=SLOW_SECONDS))
    job = light.finish(light.submit(slow, *options))
    assert job.flagged + job.clear == 1
    tasks = wait_until(
        lambda: [task for task in flower("tasks").json().values() if task["result"] == "'recorded'"]
    )
    assert [(task["name"], task["worker"]) for task in tasks] == [("pixsieve.run_batch", node)]
    assert tasks[0]["runtime"] >= SLOW_SECONDS
    assert "secret" not in flower("workers?refresh=true").text

    job_id = light.submit(web.add("b.test", "/held.jpg", held), *options)
    [batch] = wait_until(lambda: [batch for batch in light.batches() if batch.started])
    [active] = ask(light, "inspect", "active")[node]
    assert active["args"] == [batch.id, batch.process_id]
    stats = ask(light, "inspect", "stats")[node]
    assert stats["total"]["pixsieve.run_batch"] >= 2
    assert set(stats["pool"]["processes"]) == {child.pid for child in children_of(worker)}

    light.celery("control", "shutdown")
    wait_until(lambda: any(process.draining for process in light.live()))
    assert worker.poll() is None
    release.set()
    assert worker.wait(60) == 0
    job = light.finish(job_id)
    assert (job.flagged + job.clear, light.live()) == (1, [])
    with light.store.read() as connection:
        assert connection.scalar(select(func.max(items.c.strikes))) == 0
    assert FALLBACK not in worker.log.read_text()
    assert "Traceback" not in worker.log.read_text()
    wait_until(lambda: flower(f"task/info/{active['id']}").json()["state"] == "SUCCESS")


@pytest.mark.parametrize("command", ["celery", "pixsieve"])
def test_a_worker_stops_on_sigterm_while_redis_hangs(light, broker, command):
    worker = light.celery("worker", "--concurrency", 1) if command == "celery" else light.worker()
    light.wait_for_workers(1)
    wait_until(lambda: broker.client().info()["blocked_clients"] == 1)
    broker.process.send_signal(signal.SIGSTOP)
    time.sleep(2 * HEARTBEAT_SECONDS)  # so that Celery is stuck in sending an event
    worker.terminate()
    assert (worker.wait(30), light.live()) == (0, [])


def test_a_cluster_follows_sentinel_to_a_new_master(light, broker, web, tmp_path):
    replica_of = "--replicaof", "127.0.0.1", broker.port, "--masterauth", PASSWORD
    replica = light.enter_context(Broker(*replica_of, "--repl-diskless-load", "swapdb", "--dir", tmp_path))
    wait_until(lambda: replica.client().info()["master_link_status"] == "up")
    port = light.enter_context(sentinel_for(broker, tmp_path, "school", "sentinel-secret"))
    wait_until(lambda: redis.Redis("127.0.0.1", port, password="sentinel-secret").sentinel_slaves("school"))
    light.pixsieve.env |= {
        # The first Sentinel is down.
        "PIXSIEVE_BROKER_URL": ";".join(
            f"sentinel://:{PASSWORD}@127.0.0.1:{one}/0" for one in (free_port(), port)
        ),
        "PIXSIEVE_SENTINEL_MASTER": "school",
        "PIXSIEVE_SENTINEL_PASSWORD": "sentinel-secret",
    }
    scheduler, worker = light.scheduler(), light.worker()

    def runs_a_job_through(server):
        wait_until(lambda: server.client().info()["blocked_clients"] == 1, 120)
        url = web.add("a.test", f"/{server.port}.jpg", COFFEE)
        job = light.finish(light.submit(url, *web.options))
        return job.flagged + job.clear == 1 and "cmdstat_lpush" in server.client().info("commandstats")

    assert runs_a_job_through(broker)
    broker.kill()
    replica.client().config_resetstat()
    assert runs_a_job_through(replica)
    [conf] = ask(light, "inspect", "conf").values()
    assert "secret" not in json.dumps(conf) + scheduler.log.read_text() + worker.log.read_text()


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["worker"], {"PIXSIEVE_BROKER_URL": ""}, "PIXSIEVE_BROKER_URL must name"),
        (["worker"], {"PIXSIEVE_DATABASE_URL": "mysql://a.test"}, "The database URL must look like"),
        (["worker", "--pool", "solo"], {}, "leave out --pool"),
    ],
)
def test_celery_says_plainly_what_is_wrong(pixsieve, arguments, env, message):
    env = pixsieve.env | {"PIXSIEVE_BROKER_URL": f"redis://127.0.0.1:{free_port()}"} | env
    done = subprocess.run([*CELERY, *arguments], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode and message in done.stderr
    assert "Traceback" not in done.stderr


def test_python_m_scans_in_a_folder_with_the_users_own_worker_and_never_imports_celery(pixsieve):
    pixsieve.run("policy", "set", "--chain", "bytes")
    (with_files_named_like_our_packages(pixsieve).folder / "a.jpg").write_bytes(COFFEE)
    for arguments, expected in [(["--help"], "Usage"), (["scan", "a.jpg", "--format", "json"], '"done"')]:
        command = [sys.executable, "-X", "importtime", "-m", "pixsieve", *arguments]
        done = subprocess.run(command, cwd=pixsieve.folder, env=pixsieve.env, capture_output=True, text=True)
        assert (done.returncode, expected in done.stdout) == (0, True), done.stderr[-2000:]
        assert not {"celery", "kombu"} & {line.split()[-1] for line in done.stderr.splitlines() if line}
