"""A bug strikes one thread, task or future. The work is run again, or the job ends and says why."""

import os
import re
import socket
from subprocess import PIPE

import pytest

from pixsieve.health import serve_pages
from tests.support.cluster import Cluster, events
from tests.support.pictures import photo, saved
from tests.support.programs import free_port, wait_until

FILES = 20
FAULT = """
import itertools, os, pkgutil, sys

if {process!r} in " ".join(sys.orig_argv):
    from store.errors import StoreError

    owner, name = pkgutil.resolve_name({owner!r}), {name!r}
    real, calls = getattr(owner, name), itertools.count()

    def faulty(*args, **options):
        if next(calls) >= {spared} and os.path.exists({armed!r}):
            if {once}:
                os.remove({armed!r})
            raise StoreError("the planted fault")
        return real(*args, **options)

    setattr(owner, name, faulty)
"""


def plant(pixsieve, target, *, once=False, spared=0, process="forkserver"):
    """Make a function raise in processes whose command holds this word, while the returned file exists."""
    folder = pixsieve.folder / "fault"
    folder.mkdir()
    owner, _, name = target.rpartition(".")
    armed = folder / "armed"
    armed.touch()
    values = {"owner": owner, "name": name, "once": once, "spared": spared, "process": process}
    (folder / "sitecustomize.py").write_text(FAULT.format(armed=str(armed), **values))
    pixsieve.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return armed


def scan(pixsieve):
    with pixsieve.start("scan", "photos", "--workers", "1", stderr=PIPE, stdout=PIPE, text=True) as process:
        _, log = process.communicate(timeout=200)
    [job] = pixsieve.json("jobs", "list")
    return process.returncode, job, log


@pytest.fixture
def pixsieve(pixsieve):
    pixsieve.run("policy", "set", "--chain", "bytes")
    (pixsieve.folder / "photos").mkdir()
    for number in range(FILES):
        (pixsieve.folder / "photos" / f"{number}.jpg").write_bytes(
            saved(photo().resize((90 + number, 90)), "JPEG")
        )
    return pixsieve


@pytest.mark.parametrize(
    ("target", "ends_process"),
    [
        ("worker.scoring:Scorer.stored", True),
        ("worker.process.beat", True),
        ("worker.process.take_up", False),
        ("worker.process.record", False),
    ],
)
def test_one_error_is_logged_and_loses_nothing(pixsieve, target, ends_process):
    plant(pixsieve, target, once=True)
    code, job, log = scan(pixsieve)
    assert (code, job["flagged"] + job["clear"]) == (0, FILES)
    assert "the planted fault" in log
    assert ("a worker process died" in log) == ends_process


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("worker.process.take_up", r"batches keep failing \(the planted fault\)"),
        ("worker.process.record", r"batches keep failing \(the planted fault\)"),
        ("worker.scoring:Scorer.stored", "One item after another crashes"),
    ],
)
def test_a_job_whose_batches_keep_failing_ends_with_a_message_and_can_be_resumed(pixsieve, target, message):
    armed = plant(pixsieve, target)
    code, job, log = scan(pixsieve)
    assert (code, job["state"]) == (1, "failed")
    assert re.search(message, log.splitlines()[-1])
    armed.unlink()
    job = pixsieve.json("jobs", "retry", job["id"])
    assert (job["state"], job["flagged"] + job["clear"]) == ("done", FILES)


def test_a_scan_whose_processes_can_never_send_a_heartbeat_ends(pixsieve):
    plant(pixsieve, "worker.process.beat")
    code, _, log = scan(pixsieve)
    assert (code, "die as they start" in log.splitlines()[-1]) == (1, True)


def test_a_scheduler_ends_with_its_concluding_thread_so_that_another_takes_over(pixsieve, broker):
    plant(pixsieve, "scheduler.loop:Scheduler.conclude", spared=2, process="scheduler")
    with Cluster(pixsieve, broker.url) as cluster:
        scheduler = cluster.scheduler()
        assert scheduler.wait(100) == os.EX_SOFTWARE
    assert "the planted fault" in events(scheduler)[-1]["error"]


def test_a_bug_in_a_health_page_is_logged(caplog):
    port = free_port()
    serve_pages(str(port), {"/metrics": lambda: 1 / 0})
    with socket.create_connection(("127.0.0.1", port)) as probe:
        probe.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        wait_until(lambda: "ZeroDivisionError" in caplog.text)
