"""What a watch queues and forgets. It is stepped by hand, and the tests record in a worker's place."""

import os
import shutil
import time
from pathlib import Path

import pytest
from sqlalchemy import select, update

from pixsieve.object_watches import object_watch
from pixsieve.settings import Settings
from reports.queries.traffic import list_watches
from reports.verdicts.results import NewResult, save_results
from reports.verdicts.sources import Attempt, note_attempts
from scheduler.watch.health import give_up_turn
from scheduler.watch.objects import buckets, folders
from scheduler.watch.objects.events import add_events
from scheduler.watch.objects.inventory import Last, tries_if_due
from scheduler.watch.objects.watcher import BACKLOG_PRIORITY, NEW_PRIORITY
from store.errors import UserError
from store.keys import key_of
from store.schema.evidence import results
from store.schema.queue import items, jobs
from tests.support.minio import s3_error
from tests.support.programs import wait_until


class Watched:
    def __init__(self, store, target, **settings):
        self.store, self.watch = store, object_watch(str(target), Settings(**settings), store)

    def column(self, column):
        with self.store.read() as connection:
            return sorted(Path(url).name for url in connection.scalars(select(column)))

    def queued(self):
        return self.column(items.c.url)

    def known(self):
        return self.column(results.c.url)

    def problem(self):
        with self.store.read() as connection:
            return list_watches(connection)[0]["problem"] or ""

    def until(self, condition):
        wait_until(lambda: self.watch.run() or condition())

    def record(self, *urls):
        source, kind = self.watch._lister.extent.source, "bucket" if "://" in self.watch.name else "folder"
        rows = [
            NewResult(key_of(str(url)), str(url), 1, 1, "clear", source, True, *[None] * 4, time.time())
            for url in urls
        ]
        with self.store.transaction() as connection:
            save_results(connection, rows)
            note_attempts(connection, [Attempt(source, kind, time.time(), 1, None)])


def written(path, content=b"x", age=1000):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (time.time() - age,) * 2)
    return path


@pytest.fixture
def uploads(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "QUICK_REST_SECONDS", 0)
    monkeypatch.setattr(folders, "QUICK_SHARE", 1)
    monkeypatch.setattr(folders, "FULL_REST_SECONDS", 1e6)
    return written(tmp_path / "uploads/old.jpg").parent


def test_a_file_waits_while_it_is_written_and_is_queued_again_when_it_grows(store, uploads, monkeypatch):
    watched = Watched(store, uploads)
    watched.until(watched.queued)
    monkeypatch.setattr(folders, "SETTLING_SECONDS", 100)
    written(uploads / "a/slow.jpg", age=0), written(uploads / "a/whole.jpg")
    watched.until(lambda: len(watched.queued()) > 1)
    assert watched.queued() == ["old.jpg", "whole.jpg"]
    monkeypatch.setattr(folders, "SETTLING_SECONDS", 0)
    watched.until(lambda: "slow.jpg" in watched.queued())
    watched.watch.run()
    written(uploads / "a/slow.jpg", b"more", age=0)
    watched.until(lambda: watched.queued() == ["old.jpg", "slow.jpg", "slow.jpg", "whole.jpg"])


def test_a_full_round_sees_a_file_that_was_swapped_under_its_old_size_and_time(store, uploads, monkeypatch):
    monkeypatch.setattr(folders, "FULL_REST_SECONDS", 0)
    monkeypatch.setattr(folders, "FULL_SHARE", 1)
    watched, before = Watched(store, uploads), (uploads / "old.jpg").stat()
    watched.until(watched.queued)
    with store.transaction() as connection:
        connection.execute(update(items).values(outcome="leased"))
    os.utime(written(uploads / "old.jpg", b"y"), ns=(before.st_atime_ns, before.st_mtime_ns))
    watched.watch.run()
    assert watched.queued() == ["old.jpg"], "a worker is still reading the old content"
    with store.transaction() as connection:
        connection.execute(update(items).values(outcome="clear"))
    watched.until(lambda: watched.queued() == ["old.jpg"] * 2)


def test_a_folder_that_is_emptied_or_unmounted_keeps_its_evidence(store, uploads, monkeypatch):
    mounts = {uploads / "disk", Path("/")}
    monkeypatch.setattr(os.path, "ismount", mounts.__contains__)
    watched, mounted = Watched(store, uploads), written(uploads / "disk/mounted.jpg")
    watched.until(lambda: len(watched.queued()) == 2)
    watched.record(uploads / "old.jpg", mounted)
    shutil.rmtree(uploads), mounts.remove(uploads / "disk")
    watched.until(lambda: "2 files are missing" in watched.problem())
    assert watched.known() == ["mounted.jpg", "old.jpg"]

    watched.store.write(lambda connection: give_up_turn(connection, watched.watch.name))
    restarted = Watched(store, uploads)
    written(uploads / "new.jpg")
    restarted.until(lambda: restarted.known() == ["mounted.jpg"] and "mounted.jpg" in restarted.problem())


def test_a_link_does_not_lead_a_watch_out_of_its_tenant(store, uploads, tmp_path):
    own = written(tmp_path / "www/acme/uploads/own.jpg").parent
    (own / "link").symlink_to(uploads), (tmp_path / "www/bolt").mkdir()
    (tmp_path / "www/bolt/uploads").symlink_to(uploads)
    watched = Watched(store, tmp_path / "www/*/uploads")
    watched.until(lambda: "bolt/uploads: a link" in watched.problem())
    assert watched.queued() == ["own.jpg"]


def test_a_second_scheduler_queues_nothing_twice_and_a_backlog_goes_behind_what_is_new(store, uploads):
    for number in range(150):
        written(uploads / f"{number}.jpg")
    one, other = Watched(store, uploads), Watched(store, uploads)
    one.until(one.queued), other.watch.run()
    written(uploads / "new.jpg")
    one.until(lambda: "new.jpg" in one.queued()), other.watch.run()
    with store.read() as connection:
        found = connection.execute(select(jobs.c.priority, jobs.c.total).order_by(jobs.c.id)).all()
    assert found == [(BACKLOG_PRIORITY, 151), (NEW_PRIORITY, 1)]


@pytest.fixture
def bucket(store, minio, relay, monkeypatch):
    for name, value in relay.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(buckets, "PAGE_KEYS", 2)
    name = minio.new_bucket({f"in/{number}": b"x" for number in range(5)} | {"out/9": b"x"})
    watched = Watched(store, f"s3://{name}/in/")
    watched.name, watched.url = name, f"s3://{name}"
    return watched


def test_a_listing_goes_on_after_an_outage_and_is_not_soon_repeated(bucket, relay):
    bucket.record(f"{bucket.url}/in/deleted", f"{bucket.url}/out/deleted-elsewhere")
    relay.before = lambda _: s3_error(403, "AccessDenied") if len(relay.listings) == 2 else None
    with pytest.raises(UserError):
        bucket.until(lambda: False)
    assert "AccessDenied" in bucket.problem()
    bucket.until(lambda: bucket.known() == ["deleted-elsewhere"] and not bucket.problem())
    assert bucket.queued() == list("01234")
    assert len(relay.listings) == 3 + 1 + 1  # the pages, the refusal, and asking after the missing object


def test_events_are_checked_against_the_bucket_so_no_order_or_lie_misleads(bucket, minio):
    bucket.until(lambda: len(bucket.queued()) == 5)
    bucket.record(f"{bucket.url}/in/0", f"{bucket.url}/in/1")
    minio.client.delete_object(Bucket=bucket.name, Key="in/1")
    minio.put(bucket.name, "in/10", b"x"), minio.put(bucket.name, "in/2", b"other")
    keys = ["in/0", "in/1", "in/2", "in/never", "in/../bad//key", "out/9", "in/10"]
    for _ in range(2):
        assert bucket.store.write(lambda it: add_events(it, [f"{bucket.url}/{key}" for key in keys])) == 6
        bucket.watch.run()
    assert bucket.queued() == ["0", "1", "10", "2", "2", "3", "4"]
    assert bucket.known() == ["0"]


@pytest.mark.parametrize(
    ("last", "age", "tries"),
    [
        (Last("old", 0, 3, "running", None, None), 1, 0),
        (Last("v", 0, 0, "running", None, None), 5000, None),
        (Last("v", 0, 0, "cancelled", None, None), 30, None),
        (Last("v", 0, 0, "failed", None, None), 61, 1),
        (Last("v", 0, 0, None, 1, None), 5000, None),
        (Last("v", 0, 0, "done", 1, "not_an_image"), 5000, None),
        (Last("v", 0, 2, "done", 1, "bucket_error"), 900, None),
        (Last("v", 0, 2, "done", 1, "bucket_error"), 1000, 3),
        (Last("v", 0, 0, None, 1, None), 10_001, 0),
    ],
)
def test_the_same_version_is_queued_again_only_if_its_result_was_lost_or_is_ageing(last, age, tries):
    assert tries_if_due("v", last, age, 10_000) == tries
