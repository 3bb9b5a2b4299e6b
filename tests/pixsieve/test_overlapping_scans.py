"""A file is forgotten only if it is really gone, however the scans of its folder overlap."""

import subprocess
import threading

import pytest

from pixsieve.jobs import input_reader
from pixsieve.runners.local import new_pool
from scheduler.inputs.submission import NewJob, create_job, fill_job
from store.queue.job_options import JobOptions
from tests.support.programs import wait_until
from tests.support.web import Reply


@pytest.fixture
def pixsieve(new_pixsieve, database_url):
    return new_pixsieve(database_url).drill()


def fill(folder, blobs, prefix=""):
    folder.mkdir(exist_ok=True)
    for number, blob in enumerate(blobs):
        (folder / f"{prefix}{number}.jpg").write_bytes(blob)
    return folder


def interrupted_scan(pixsieve, folder):
    """It has listed the folder, and examined nothing."""
    store = pixsieve.open_store()
    job_id, _ = create_job(store, NewJob([str(folder)], JobOptions(), new_pool()))
    fill_job(store, job_id, input_reader(JobOptions(), print).read([str(folder)]), pytest.fail)
    return job_id


def test_two_scans_of_one_folder_at_once_keep_every_result(pixsieve, faces, ordinary):
    folder = fill(pixsieve.folder / "photos", (faces[:20] + ordinary[:20]) * 30)
    command = ["scan", folder, "--workers", 1]
    with (
        pixsieve.start(*command, stdout=subprocess.DEVNULL) as one,
        pixsieve.start(*command, stdout=subprocess.DEVNULL) as other,
    ):
        assert (one.wait(200), other.wait(200)) == (0, 0)
    outcomes = [row["outcome"] for row in pixsieve.images().values()]
    assert (outcomes.count("flagged"), outcomes.count("clear")) == (600, 600)


def test_an_older_job_that_records_during_a_newer_scan_makes_it_forget_nothing(pixsieve, web, faces):
    folder = fill(pixsieve.folder / "photos", [b"cut short"] * 8)
    pixsieve.run("scan", folder, code=1)
    fill(folder, faces[:8])
    go_on = threading.Event()
    slow = web.add("slow.test", "/a.jpg", lambda request: go_on.wait(200) and Reply(faces[9])(request))
    with pixsieve.start(
        "scan", folder, slow, *web.options, "--timeout", 200, stdout=subprocess.DEVNULL
    ) as newer:
        wait_until(lambda: pixsieve.json("jobs", "list")[0]["flagged"] == 8)
        pixsieve.run("jobs", "retry", 1)
        go_on.set()
        assert newer.wait(100) == 0
    assert len(pixsieve.images("--source", folder)) == pixsieve.sources()[str(folder)]["flagged"] == 8


def test_a_resumed_scan_forgets_nothing_that_was_seen_since_it_began(pixsieve, faces, ordinary):
    folder = fill(pixsieve.folder / "photos", faces[:8])
    first, second = interrupted_scan(pixsieve, folder), interrupted_scan(pixsieve, folder)
    pixsieve.run("jobs", "resume", first)
    fill(folder, ordinary[:2], "new")
    pixsieve.run("scan", folder)
    pixsieve.run("jobs", "resume", second)
    assert len(pixsieve.images()) == pixsieve.sources()[str(folder)]["images"] == 10


def test_a_deleted_file_is_forgotten_also_after_its_subfolder_was_scanned_alone(pixsieve, faces, ordinary):
    folder = fill(pixsieve.folder / "photos", ordinary[:2])
    inner = fill(folder / "inner", faces[:8])
    pixsieve.run("scan", folder)
    pixsieve.run("scan", inner)
    for path in inner.iterdir():
        path.unlink()
    pixsieve.run("scan", folder)
    assert [pixsieve.sources()[str(folder)][count] for count in ("images", "flagged")] == [2, 0]
