"""The main job through the real command: scan, report, export."""

import csv
import io
import os
import pty
import signal
import sqlite3
import subprocess
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select

from store.schema.evidence import pictures
from tests.support.cli import COMMAND
from tests.support.programs import free_port, program, wait_until
from tests.support.web import Reply, Web, redirect


@pytest.fixture(scope="module")
def drilled(new_pixsieve, faces, ordinary):
    pixsieve = new_pixsieve().drill()
    uploads = pixsieve.folder / "uploads"
    (uploads / "deep er").mkdir(parents=True)
    (uploads / "deep er" / "=face.png").write_bytes(faces[0])
    (uploads / os.fsdecode(b"caf\xe9.jpg")).write_bytes(ordinary[0])
    (uploads / "notes.txt").write_text("not a picture")
    (uploads / "broken.jpg").write_text("not a picture")
    os.mkfifo(uploads / "pipe")
    (pixsieve.folder / "worker.py").write_text("raise SystemExit('the user has a worker.py too')")
    with Web() as web:
        urls = web.photos("www.portraits.test", faces[:30]) + web.photos("food.test", ordinary[:40])
        urls += web.photos("one-off.test", faces[:1])
        urls += [web.add("short.test", f"/{n}", redirect(url)) for n, url in enumerate(urls[:10])]
        urls.append(web.add("food.test", "/private.jpg", ordinary[1]).replace("//", "//ann:s3cret@"))
        (pixsieve.folder / "urls.txt").write_text("\n".join(urls + urls[:5]))
        scan = pixsieve.run("scan", "urls.txt", "./uploads", "--representative", *web.options)
        yield SimpleNamespace(pixsieve=pixsieve, web=web, scan=scan, urls=urls, uploads=uploads)


def test_a_drill_exports_the_host_of_portraits_and_not_the_host_of_food(drilled):
    lines = drilled.pixsieve.run("export", "domains").stdout.splitlines()
    assert "portraits.test" in lines
    assert all(line.endswith("portraits.test") for line in lines if not line.startswith("#"))


def test_one_picture_lists_nobody_and_a_redirector_is_no_source(drilled):
    assert drilled.pixsieve.verdicts() == {
        "portraits.test": "adult",
        "food.test": "clean",
        "one-off.test": "unknown",
        str(drilled.uploads): "unknown",
    }
    assert "Not listed: one-off.test (1 of 1 flagged): too few images" in drilled.scan.stdout


def test_every_url_has_one_row(drilled):
    rows = drilled.pixsieve.json("report", "images")
    assert len(rows) == len(drilled.urls) + 5
    first = next(row for row in rows if row["url"] == drilled.urls[0])
    assert (first["outcome"], first["source"], first["score"]) == (
        "flagged",
        "portraits.test",
        first["scores"]["face"],
    )


def test_a_folders_other_files_are_skipped_and_its_broken_images_fail(drilled):
    rows = drilled.pixsieve.images("--source", drilled.uploads)
    assert {url.rpartition("/")[2]: (row["outcome"], row["reason"]) for url, row in rows.items()} == {
        "=face.png": ("flagged", None),
        "caf%E9.jpg": ("clear", None),
        "notes.txt": ("skipped", "not_an_image"),
        "broken.jpg": ("failed", "not_an_image"),
        "pipe": ("failed", "unreadable"),
    }


def test_identical_bytes_have_one_set_of_scores(drilled):
    with drilled.pixsieve.open_store().read() as connection:
        assert connection.scalar(select(func.count()).select_from(pictures)) == 30 + 40


def test_credentials_are_sent_and_then_kept_nowhere(drilled):
    [visit] = [visit for visit in drilled.web.log if visit.path == "/private.jpg"]
    assert visit.headers["Authorization"] == "Basic YW5uOnMzY3JldA=="
    with sqlite3.connect(drilled.pixsieve.open_store().name) as connection:
        assert "s3cret" not in "".join(connection.iterdump()) + drilled.scan.stdout + drilled.scan.stderr


def test_a_finished_store_is_one_file_and_a_bad_line_is_not_quoted(pixsieve, web, faces):
    url = web.add("a.test", "/a.jpg", faces[0]).replace("//", "//ann:s3cret@")
    done = pixsieve.run("scan", "-", *web.options, input=f"{url}\nhxxps://b.test/?token=s3cret\n")
    assert "line 2" in done.stderr
    [store] = (pixsieve.folder / "store").glob("*.db*")
    assert b"s3cret" not in store.read_bytes() + done.stderr.encode()


def test_no_pixels_are_written(drilled, faces):
    stored = b"".join(path.read_bytes() for path in (drilled.pixsieve.folder / "store").iterdir())
    assert faces[1][1000:1064] not in stored


def test_csv_has_the_rows_of_json(drilled):
    rows = list(
        csv.DictReader(io.StringIO(drilled.pixsieve.run("report", "sources", "--format", "csv").stdout))
    )
    assert {row["source"]: row["verdict"] for row in rows} == drilled.pixsieve.verdicts()


def test_reports_filter(drilled):
    pixsieve = drilled.pixsieve
    assert list(pixsieve.sources("--verdict", "adult", "--job", 1, "--since", "1h")) == ["portraits.test"]
    assert list(pixsieve.sources("--name", "FOOD")) == ["food.test"]
    assert pixsieve.sources("--until", "2020-01-01") == pixsieve.sources("--name", "%") == {}


def test_classify_gives_the_rows_of_a_scan(drilled):
    path = drilled.uploads / "deep er" / "=face.png"
    [row], stored = drilled.pixsieve.json("classify", path), drilled.pixsieve.images()[str(path)]
    assert row.keys() == stored.keys()
    assert all(row[name] == stored[name] for name in ("outcome", "score", "scores", "sha256"))
    assert drilled.pixsieve.json("classify", path, "--preset", "explicit")[0]["outcome"] == "clear"


def test_a_change_of_policy_needs_yes_and_no_fetch(drilled):
    pixsieve, asked = drilled.pixsieve, len(drilled.web.log)
    changes = pixsieve.json("policy", "set", "--preset", "explicit", code=1)
    assert changes == [{"source": "portraits.test", "old": "adult", "new": "clean"}]
    assert pixsieve.json("policy", "show")["flags"] == ["face"]
    pixsieve.run("policy", "set", "--preset", "explicit", "--yes")
    assert pixsieve.verdicts()["portraits.test"] == "clean"
    assert pixsieve.json("jobs", "show", 1)["flagged"] == len(pixsieve.images("--outcome", "flagged")) == 0
    pixsieve.run("policy", "set", "--flag", "face", "--yes")
    assert (pixsieve.verdicts()["portraits.test"], len(drilled.web.log)) == ("adult", asked)


def test_a_rescan_downloads_only_what_changed_and_forgets_deleted_files(pixsieve, web, faces, ordinary):
    urls = web.photos("a.test", ordinary[:6])
    (folder := pixsieve.folder / "photos").mkdir()
    for number in range(8):
        (folder / f"{number}.jpg").write_bytes(faces[number])
    pixsieve.drill().run("scan", "-", folder, *web.options, input="\n".join(urls))
    assert pixsieve.verdicts()[str(folder)] == "adult"
    web.photos("a.test", faces[:1])
    web.log.clear()
    for number in range(1, 8):
        (folder / f"{number}.jpg").unlink()
    pixsieve.run("scan", *urls, folder, *web.options)
    assert sorted(visit.status for visit in web.log if "/img/" in visit.path) == [200, *[304] * 5]
    assert [pixsieve.images()[url]["outcome"] for url in urls[:2]] == ["flagged", "clear"]
    assert pixsieve.sources()[str(folder)]["images"] == 1


def test_only_a_typed_address_is_open_and_only_at_its_port(pixsieve, web, ordinary):
    with Web() as other:
        typed = web.add("127.0.0.1", "/a.jpg", ordinary[0])
        away = web.add("127.0.0.1", "/b.jpg", redirect(other.add("127.0.0.1", "/c.jpg", ordinary[0])))
        listed = pixsieve.run("scan", "-", input=typed, code=1)
        assert "--allow-network" in listed.stdout
        assert web.log == []
        pixsieve.run("scan", typed, away)
        assert [row["reason"] for row in pixsieve.images().values()] == [None, "address_refused"]
        assert other.log == []


def test_a_scan_connects_to_nothing_but_its_targets(pixsieve, web, ordinary):
    trace = pixsieve.folder / "trace"
    watched = [
        program("strace"),
        "-f",
        "-qq",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        trace,
    ]
    command = [*COMMAND, "scan", *web.photos("a.test", ordinary[:3]), *web.options]
    # With an empty cache and home, so that whatever a library does on its first run shows too.
    fresh = {"PIXSIEVE_CACHE_DIR": str(pixsieve.folder / "cache"), "HOME": str(pixsieve.folder), "CI": ""}
    subprocess.run([*watched, *command], env=pixsieve.env | fresh, check=True, capture_output=True)
    calls = [line for line in trace.read_text().splitlines() if "AF_INET" in line]
    assert calls
    assert all(f'htons({web.port}), sin_addr=inet_addr("127.0.0.1")' in line for line in calls), calls


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_scan_is_finished_by_resume(pixsieve, web, ordinary, how):
    urls = [web.add("a.test", f"/{n}.jpg", ordinary[n % 60]) for n in range(150)]
    with pixsieve.start(
        "scan", *urls, *web.options, "--host-rate", 20, stderr=subprocess.PIPE, text=True
    ) as scan:
        wait_until(lambda: len(web.log) > 80)
        os.killpg(scan.pid, how)
        assert "Traceback" not in scan.communicate()[1]
    before = pixsieve.json("jobs", "show", 1)
    assert 0 < before["done"] < len(urls)
    web.log.clear()
    after = pixsieve.json("jobs", "resume", 1)
    assert (after["state"], after["clear"]) == ("done", len(urls))
    assert len(web.log) == len(urls) - before["done"]


def test_retry_runs_only_the_failed_items(pixsieve, web, ordinary):
    good, late = web.add("a.test", "/a.jpg", ordinary[0]), web.url("a.test", "/b.jpg")
    assert pixsieve.json("scan", good, late, *web.options)["failed"] == 1
    web.add("a.test", "/b.jpg", ordinary[1])
    job = pixsieve.json("jobs", "retry", 1)
    assert (job["clear"], job["failed"], web.paths("a.test").count("/a.jpg")) == (2, 0, 1)
    assert pixsieve.json("report", "failures") == []


def test_two_scans_can_make_and_share_one_store(pixsieve, web, ordinary):
    first, second = (
        ["scan", *web.photos(host, ordinary[:20]), *web.options, "--workers", 1]
        for host in ("a.test", "b.test")
    )
    with pixsieve.start(*first) as one, pixsieve.start(*second) as two:
        assert (one.wait(), two.wait()) == (0, 0)
    assert [row["outcome"] for row in pixsieve.images().values()] == ["clear"] * 40


def test_a_terminal_gets_a_bar_that_names_the_host_holding_the_job_back(pixsieve, web, ordinary):
    urls = [web.add("slow.test", f"/{n}.jpg", Reply(ordinary[0])) for n in range(300)]
    ours, theirs = pty.openpty()
    env = {"COLUMNS": "200", "TERM": "xterm"}
    with (
        pixsieve.start("scan", *urls, *web.options, "--host-rate", 5, stderr=theirs, env=env),
        os.fdopen(ours, "rb", 0) as terminal,
    ):
        os.close(theirs)
        shown = b""
        while b"slow.test, at its limit (--host-rate)" not in shown or b" left" not in shown:
            shown += terminal.read(4096)
    assert b"/300 done" in shown


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["scan"], 2, "Name something to scan"),
        (["scan", "missing.txt"], 1, "no file or folder 'missing.txt'"),
        (["scan", "-"], 1, "nothing to scan"),
        (["scan", "ftp://a.test/x"], 2, "not an http"),
        (["scan", "a.test", "--allow-network", "home"], 2, "--allow-network"),
        (["scan", "a.test", "--resolve", "a.test"], 2, "PATTERN=ADDRESS"),
        (["scan", "a.test", "--timeout", "0"], 2, "--timeout"),
        (["scan", "a.test", "--ca-file", "missing.pem"], 2, "missing.pem"),
        (["policy", "set", "--flag", "fase"], 2, "no label 'fase'"),
        (["policy", "set", "--threshold", "50"], 2, "at most 1"),
        (["report", "sources"], 1, "There is no store"),
        (["jobs", "list"], 1, "There is no store"),
        (["export", "domains"], 1, "There is no store"),
        (["policy", "show"], 0, ""),
    ],
)
def test_a_wrong_call_gets_a_clear_message_and_makes_no_store(pixsieve, args, code, words):
    assert words in pixsieve.run(*args, code=code).stderr
    assert list(pixsieve.folder.iterdir()) == []


def test_a_dead_host_is_given_up_on_without_trying_every_url(pixsieve, web):
    port = free_port()
    urls = "\n".join(f"http://dead.test:{port}/{number}.jpg" for number in range(3000))
    job = pixsieve.json("scan", "-", *web.options, input=urls, code=1)
    [failure] = pixsieve.json("report", "failures")
    assert (job["failed"], failure["reason"], failure["count"]) == (3000, "connect", 3000)
    assert sum("times in a row" in row["detail"] for row in pixsieve.images().values()) > 2900


def test_settings_come_from_flags_then_variables_then_the_file(pixsieve, ordinary):
    (photo := pixsieve.folder / "a.jpg").write_bytes(ordinary[0])
    (file := pixsieve.folder / "config" / "pixsieve" / "pixsieve.toml").parent.mkdir(parents=True)
    file.write_text('max_image_bytes = "1 KiB"')
    assert pixsieve.json("classify", photo, code=1)[0]["reason"] == "too_large"
    assert pixsieve.json("classify", photo, env={"PIXSIEVE_MAX_IMAGE_BYTES": "9MiB"})[0]["outcome"] == "clear"
    assert (
        "--timeout"
        in pixsieve.run("scan", photo, "--timeout", -1, env={"PIXSIEVE_TIMEOUT": "5"}, code=2).stderr
    )
    other = pixsieve.folder / "other.toml"
    other.write_text("max_imag_bytes = 1")
    assert (
        "max_imag_bytes"
        in pixsieve.run("classify", photo, env={"PIXSIEVE_CONFIG": str(other)}, code=2).stderr
    )
