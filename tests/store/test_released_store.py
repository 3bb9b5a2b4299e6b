"""A store that the released code really wrote opens whole, and its unfinished work goes on."""

import hashlib
import io
import subprocess
import tarfile
from types import SimpleNamespace

import pytest

from tests.support.programs import ROOT, program, wait_until
from tests.support.web import Reply, Web, page

RELEASE = "aac1d44"
REPORTS = {
    "sources": (["report", "sources"], ["source", "kind", "verdict", "images", "flagged", "last_seen"]),
    "images": (["report", "images"], ["url", "source", "outcome", "reason", "scores", "sha256", "seen"]),
    "jobs": (["jobs", "list"], ["id", "state", "total", "done", "flagged", "clear", "failed", "created"]),
    "blocks": (["block", "--list"], ["target", "kind", "note", "author", "since", "expires"]),
    "allows": (["allow", "--list"], ["target", "kind", "note", "author", "since", "expires"]),
    "audit": (["audit"], ["id", "at", "author", "action", "target", "note"]),
    "tokens": (["token", "list"], ["name", "scope", "created", "revoked"]),
}


@pytest.fixture(scope="module")
def released_code(tmp_path_factory):
    archive = subprocess.run([program("git"), "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the project lacks the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def everything_in(pixsieve):
    found = {
        name: [[row[column] for column in columns] for row in pixsieve.json(*command)]
        for name, (command, columns) in REPORTS.items()
    }
    found["evidence"] = [
        (row["url"], row["page"], row["outcome"], row["seen"])
        for row in pixsieve.json("report", "source", "adult.test")["evidence"]
    ]
    found["flags"] = pixsieve.json("policy", "show")["flags"]
    found["lists"] = [pixsieve.run("export", format).stdout for format in ("domains", "urls")]
    return found


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, new_pixsieve, released_code, faces, ordinary):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    old = new_pixsieve(url)
    new = new_pixsieve(old.database_url)
    old.env["PYTHONPATH"] = str(released_code)
    with Web() as web:
        (folder := old.folder / "uploads").mkdir()
        for number, blob in enumerate(faces[50:58]):
            (folder / f"{number}.jpg").write_bytes(blob)
        sites = web.site("adult.test", faces[:24]), web.site("clean.test", ordinary)
        listed = [*web.photos("mixed.test", faces[24:30]), web.url("gone.test", "/a.jpg")]
        old.drill().run("scan", *sites, *listed, folder, *web.options)
        old.run("block", "ruled.test", "https://forum.test/board/7/", "--note", "seen by a teacher")
        old.run("block", hashlib.sha256(ordinary[59]).hexdigest())
        old.run("allow", "open.ruled.test", "--expires", "30d")
        old.run("token", "create", "filter", "--scope", "feed")
        old.run("export", "rpz", "-o", old.folder / "zone")

        # Killed in the middle of a crawl, with pages read and a batch in hand.
        front = web.site("slow.test", faces[26:50])
        last_page = web.routes["slow.test", "/gallery/20.html"]
        web.add("slow.test", "/gallery/20.html", Reply(page().body, delay=60))
        with old.start("scan", front, *web.options):
            wait_until(lambda: "/gallery/20.html" in web.paths("slow.test"))
        web.add("slow.test", "/gallery/20.html", last_page)
        yield SimpleNamespace(old=old, new=new, before=everything_in(old), web=web, folder=folder)


def test_every_report_and_list_says_what_it_said(upgraded):
    assert all(upgraded.before.values())
    assert everything_in(upgraded.new) == upgraded.before
    assert "Upgrade" in upgraded.old.run("jobs", "list", code=1).stderr


def test_judging_everything_anew_changes_no_verdict(upgraded):
    assert upgraded.new.json("policy", "set", "--recheck-days", 29) == []


def test_the_work_goes_on(upgraded):
    new = upgraded.new
    new.run("jobs", "resume", 2)
    assert new.verdicts()["slow.test"] == "adult"
    (upgraded.folder / "0.jpg").unlink()
    new.run("scan", upgraded.folder)
    assert new.sources()[str(upgraded.folder)]["images"] == 7
    new.run("export", "rpz", "-o", upgraded.old.folder / "zone")
    assert {"adult.test", "ruled.test", "slow.test"} <= set(
        (upgraded.old.folder / "zone").read_text().split()
    )
