"""The reports' filters, and text that must stay text."""

import csv
import io

import pytest

from tests.support.verdicts import let_days_pass
from tests.support.web import Reply, Web, redirect

CONTROLS = "\x1b]0;title\x07\x9b2J\r\u202e"
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1"]


@pytest.fixture(scope="module")
def scanned(new_pixsieve, faces, ordinary):
    pixsieve = new_pixsieve().drill()
    with Web() as web:
        pixsieve.run(
            "scan", web.site("old.test", faces[:16]), web.site("old_food.test", ordinary), *web.options
        )
        let_days_pass(pixsieve.open_store(), 10)
        (pixsieve.folder / "uploads").mkdir()
        (pixsieve.folder / "uploads" / f"{CONTROLS}.jpg").write_bytes(faces[0])
        escapes = "\x1b[2J\x9b2J"
        odd = [
            web.add("odd.test", "/moved.jpg", redirect(f"gopher:{escapes}")),
            web.add("odd.test", "/typed.jpg", Reply(escapes, headers={"Content-Type": escapes[4:]})),
        ]
        pixsieve.scan = pixsieve.run(
            "scan", *web.photos("new.test", faces[:6]), *odd, "uploads", *web.options
        )
    return pixsieve


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--job 1", "old old_food"),
        ("--verdict adult --verdict mixed", "old new"),
        ("--since 7d", "new odd"),
        ("--until 7d --verdict clean", "old_food"),
        ("--name D_", "old_food"),
        ("--name %", ""),
        ("--review", "new"),
    ],
)
def test_sources_are_filtered_by_job_verdict_time_and_name(scanned, options, expected):
    found = {name for name in scanned.sources(*options.split()) if name.endswith(".test")}
    assert found == {f"{name}.test" for name in expected.split()}


@pytest.mark.parametrize(
    ("options", "sources"),
    [
        ("--job 1 --outcome flagged", {"old.test"}),
        ("--since 7d --name /img/", {"new.test"}),
        ("--until 7d --outcome clear", {"old_food.test"}),
        ("--source http://www.new.test/any", {"new.test"}),
    ],
)
def test_images_are_filtered_alike(scanned, options, sources):
    assert {row["source"] for row in scanned.images(*options.split()).values()} == sources


def test_a_sources_report_holds_the_evidence_for_its_verdict(scanned):
    report = scanned.json("report", "source", "www.old.test")
    assert (report["verdict"], report["flagged"], len(report["evidence"])) == ("adult", 12, 12)
    assert len({row["page"] for row in report["evidence"]}) >= 3
    assert "--name" in scanned.run("report", "source", "nowhere.test", code=1).stderr


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_text_from_the_web_or_a_file_cannot_control_the_terminal(scanned, format):
    scanned.run("block", "noted.test", "--note", CONTROLS)
    commands = [
        ["report", "images"],
        ["report", "failures"],
        ["report", "source", scanned.folder / "uploads"],
    ]
    runs = [scanned.run(*args, "--format", format) for args in [*commands, ["check", "noted.test"]]]
    assert "title" in runs[0].stdout and "title" in runs[-1].stdout
    for done in [scanned.scan, *runs]:
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()


def test_no_csv_cell_is_a_formula(pixsieve):
    for number, note in enumerate(FORMULAS):
        pixsieve.run("block", f"{number}.test", f"--note={note}", f"--author={note}")
    rows = list(csv.DictReader(io.StringIO(pixsieve.run("audit", "--format", "csv").stdout)))
    assert [(row["note"][0], row["author"][0]) for row in rows] == [("'", "'")] * len(FORMULAS)
