"""The cluster in everyday use: steering jobs, refusing what cannot work, and showing how it goes."""

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import func, select, text

from store.queue.processes import Role
from store.schema.queue import items
from tests.support.broker import PASSWORD, Broker
from tests.support.cluster import Cluster, children_of, events
from tests.support.onnx_models import colour_model
from tests.support.pictures import photo, saved
from tests.support.programs import free_port, wait_until
from tests.support.web import Reply

COFFEE = saved(photo("coffee").resize((150, 100)), "JPEG")


def slow_list(cluster, web, host, count):
    web.add(host, "*", Reply(COFFEE, delay=0.5))
    path = cluster.pixsieve.folder / f"{host}.txt"
    path.write_text("\n".join(web.url(host, f"/{number}.jpg") for number in range(count)))
    return path, "--ignore-robots", *web.options


def get(port, path):
    return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, timeout=30)


def has_loaded_the_detector(process):
    return any("openvino" in mapped.path for mapped in process.memory_maps())


@pytest.fixture(scope="module")
def running(new_pixsieve, postgres):
    """One cluster for the tests that leave it as they found it. Its store's URL has a password."""
    url = postgres.new_database().replace("pixsieve@", "pixsieve:store-secret@")
    with Broker() as broker, Cluster(new_pixsieve(url), broker.url) as cluster:
        cluster.pixsieve.run("policy", "set", "--chain", "bytes")
        cluster.pixsieve.env["PIXSIEVE_LOG_LEVEL"] = "debug"
        cluster.port = free_port()
        cluster.services = cluster.scheduler("--listen", cluster.port), cluster.worker()
        cluster.wait_for_workers(1)
        wait_until(lambda: cluster.live(Role.SCHEDULER))
        yield cluster


def test_pause_and_cancel_take_all_work_back_at_once(running, web):
    job_id, run = running.submit(*slow_list(running, web, "big.test", 20_000)), running.pixsieve.run
    wait_until(lambda: running.done(job_id))
    run("jobs", "pause", job_id)
    paused_at = running.done(job_id)
    assert running.batches() == []
    # Another job goes through meanwhile, which gives the paused one time to move if it were to.
    running.finish(running.submit(*slow_list(running, web, "other.test", 40)))
    assert running.done(job_id) == paused_at
    run("jobs", "resume", job_id)
    wait_until(lambda: running.done(job_id) > paused_at)
    run("jobs", "cancel", job_id)
    assert running.batches() == []
    job = running.pixsieve.json("jobs", "wait", job_id, code=1)
    assert (job["state"], job["failed"], job["done"] < 20_000) == ("cancelled", 0, True)
    assert job["flagged"] + job["clear"] + job["skipped"] == 20_000
    assert len(web.visits("big.test")) < 10_000


def test_a_small_job_passes_a_huge_one_unless_that_has_priority(running, web):
    huge = running.submit(*slow_list(running, web, "huge.test", 20_000))
    wait_until(lambda: running.done(huge))
    assert running.finish(running.submit(*slow_list(running, web, "small.test", 10))).state == "done"
    assert running.done(huge) < 10_000

    urgent = running.submit(*slow_list(running, web, "urgent.test", 20_000), "--priority", 5)
    wait_until(lambda: {batch.job_id for batch in running.batches()} == {urgent})
    running.pixsieve.run("jobs", "priority", huge, 9)
    wait_until(lambda: {batch.job_id for batch in running.batches()} == {huge})
    status = wait_until(lambda: (one := running.pixsieve.json("jobs", "show", huge))["seconds_left"] and one)
    assert [worker["id"] for worker in status["workers"]] == [running.live()[0].id]
    assert status["rate"] > 0 < status["seconds_left"]
    for job_id in (huge, urgent):
        running.pixsieve.run("jobs", "cancel", job_id)


def test_metrics_count_the_backlog_the_outcomes_and_the_stages(running, web):
    def metrics():
        families = text_string_to_metric_families(get(running.port, "/metrics").text)
        return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

    missing = "pixsieve_items_total", "failed", "not_found"
    before = metrics().get(missing, 0)
    running.finish(running.submit(web.url("a.test", "/1.jpg"), web.url("a.test", "/2.jpg"), *web.options))
    assert metrics()[missing] == before + 2
    job_id = running.submit(*slow_list(running, web, "b.test", 20_000))
    worker = running.live()[0].id
    wait_until(lambda: metrics()["pixsieve_stage_seconds_total", worker, "classify"])
    wait_until(lambda: running.done(job_id) and metrics()["pixsieve_items_per_second",])
    now = metrics()
    assert 10_000 < now["pixsieve_backlog_items",] < 20_000
    assert now["pixsieve_stage_seconds_total", worker, "fetch"] > 0
    assert now["pixsieve_processes", "worker"] == now["pixsieve_processes", "scheduler"] == 1
    running.pixsieve.run("jobs", "cancel", job_id)
    assert metrics()["pixsieve_backlog_items",] == 0


def test_logs_are_json_and_hold_no_secrets(running, web):
    url = web.url("c.test", "/a.jpg?token=query-secret").replace("//", "//user:url-secret@")
    running.finish(running.submit(url, *web.options))
    for service in running.services:
        assert all({"time", "level", "message"} <= event.keys() for event in events(service))
        assert any("is up" in event["message"] for event in events(service))
        assert "secret" not in service.log.read_text()


def test_a_local_path_is_refused_unless_the_workers_share_it(running):
    pixsieve = running.pixsieve
    (pixsieve.folder / "photos").mkdir()
    (pixsieve.folder / "photos" / "a.jpg").write_bytes(COFFEE)
    (pixsieve.folder / "paths.txt").write_text("photos/a.jpg\n")
    jobs = len(pixsieve.json("jobs", "list"))
    for given, code in [("photos", 2), ("photos/a.jpg", 2), ("paths.txt", 1)]:
        assert "--shared-paths" in pixsieve.run("submit", given, code=code).stderr
    job = pixsieve.json("submit", "photos", "--shared-paths", "--wait")
    assert (job["id"], job["flagged"] + job["clear"]) == (jobs + 1, 1)


def test_the_papers_chains_run_without_loading_the_detector(running, web):
    pixsieve, [child] = running.pixsieve, children_of(running.services[1])
    url = web.add("d.test", "/coffee.jpg", COFFEE)
    (pixsieve.folder / "coffee.jpg").write_bytes(COFFEE)
    for chain in ("park", "bytes"):
        pixsieve.run("policy", "set", "--chain", chain, "--yes")
        job_id = running.finish(running.submit(url, *web.options)).id
        [expected] = pixsieve.json("classify", "coffee.jpg")
        assert pixsieve.images("--job", job_id)[url]["scores"] == expected["scores"] != {}
    assert not any(map(has_loaded_the_detector, [child, psutil.Process(running.services[1].pid)]))


def test_a_job_says_what_it_waits_for_and_probes_tell_the_truth(cluster, broker, web):
    done = cluster.pixsieve.run("submit", web.add("a.test", "/a.jpg", COFFEE), *web.options)
    assert (done.stdout, "no scheduler and no worker is running" in done.stderr) == ("1\n", True)
    port = free_port()
    scheduler = cluster.scheduler("--listen", port)
    wait_until(lambda: cluster.live(Role.SCHEDULER))
    assert cluster.pixsieve.json("jobs", "show", 1)["waiting_for"].startswith("no worker is running")
    worker = cluster.worker()
    assert cluster.finish(1).clear == 1
    assert has_loaded_the_detector(children_of(worker)[0])
    assert [get(port, path).status_code for path in ("/health", "/ready", "/other")] == [200, 200, 404]
    broker.kill()
    assert [get(port, path).status_code for path in ("/health", "/ready")] == [200, 503]
    assert PASSWORD not in get(port, "/ready").text
    scheduler.terminate()
    assert scheduler.wait(60) == 0
    assert cluster.live(Role.SCHEDULER) == []


def test_a_worker_with_another_model_refuses_the_job_and_blames_no_item(cluster, web, tmp_path):
    pixsieve = cluster.pixsieve
    cluster.scheduler()
    cluster.worker()
    cluster.wait_for_workers(1)
    pixsieve.run("policy", "set", "--model", colour_model(tmp_path / "model"), "--flag", "nsfw")
    colour_model(tmp_path / "model", gain=2.0)
    job_id = cluster.submit(web.add("a.test", "/a.jpg", COFFEE), *web.options)
    wait_until(
        lambda: "every worker refuses it" in (pixsieve.json("jobs", "show", job_id)["waiting_for"] or "")
    )
    assert "has changed since it was chosen" in pixsieve.run("worker", code=1).stderr
    colour_model(tmp_path / "model")
    cluster.worker()
    assert cluster.finish(job_id).clear == 1
    with cluster.store.read() as connection:
        assert connection.execute(select(func.max(items.c.strikes), func.max(items.c.attempts))).one() == (
            0,
            1,
        )


def test_services_stop_when_the_store_moves_to_another_schema(cluster):
    services = cluster.scheduler(), cluster.worker()
    cluster.wait_for_workers(1)
    wait_until(lambda: cluster.live(Role.SCHEDULER))
    with cluster.store.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for service in services:
        assert service.wait(60) == 1
        assert "has schema 9999" in service.log.read_text().splitlines()[-1]
    with cluster.store.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '0000'"))
    assert "Run `pixsieve migrate`" in cluster.pixsieve.run("worker", code=1).stderr


@pytest.mark.parametrize("url", ["", "amqp://127.0.0.1", "redis://:pass/secret@127.0.0.1/0"])
def test_a_service_needs_a_redis_url(pixsieve, url):
    refusal = pixsieve.run("scheduler", env={"PIXSIEVE_BROKER_URL": url}, code=2).stderr
    assert "PIXSIEVE_BROKER_URL must name" in refusal
    assert "secret" not in refusal
