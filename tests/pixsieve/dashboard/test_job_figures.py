"""What the pages and the API say of a job is what happened to it."""

import re
from dataclasses import replace

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import event, select

from classifiers.results import Refusal
from pixsieve.dashboard.advice import ADVICE, plain
from reports.summaries.trends import note_endings
from store.codes import CLUSTER_POOL, Outcome, Reason
from store.database import now
from store.queue.clock import queue_time
from store.queue.endings import EndedItem, end_items
from store.queue.jobs import set_job
from store.queue.processes import Role, beat
from store.schema.queue import items
from tests.support.server import OPEN_WEB, serve_command, words
from tests.support.web import Reply
from worker.giving_up import _ADVICE
from worker.recording.record import stop_job

FOR_DEVELOPERS = re.compile(r"--[a-z]|Errno|pixsieve [a-z]+|[a-z]+_[a-z]+")


def submit(server, count, hosts=1):
    urls = [f"https://site{number % hosts:02}.test/{number}.jpg" for number in range(count)]
    return server.api().post("/jobs/upload", files={"file": ("list.txt", "\n".join(urls))}).json()["id"]


def end(server, job, count, outcome, reason=None, **state):
    """As a worker would."""

    def record(connection):
        time, waiting = now(connection), select(items).filter_by(job_id=job, outcome="waiting").limit(count)
        ended = [
            EndedItem(
                row.id,
                1,
                row.lane_id,
                None,
                outcome,
                row.url.split("/")[2],
                True,
                reason,
                "[Errno 111]",
                None,
                None,
                time,
            )
            for row in connection.execute(waiting)
        ]
        note_endings(connection, job, time, end_items(connection, job, ended))
        if state:
            set_job(connection, job, **state)

    server.store.write(record)


def test_the_overview_sums_the_jobs_after_a_retry_and_a_cancel(served):
    retried, cancelled = submit(served, 50), submit(served, 182)
    end(served, retried, 50, Outcome.FAILED, "connect", state="done")
    served.api().post(f"/jobs/{retried}/retry")
    end(served, retried, 7, Outcome.CLEAR)
    end(served, retried, 43, Outcome.FAILED, "timeout", state="done")
    end(served, cancelled, 100, Outcome.CLEAR)
    end(served, cancelled, 2, Outcome.SKIPPED, "blank")
    for _ in range(2):
        job = served.api().post(f"/jobs/{cancelled}/cancel").json()
    assert (job["done"], job["total"], job["skipped"]) == (102, 182, 82)
    assert served.page(f"/jobs/{cancelled}").css(".meter rect")[1].attributes["width"] == "56.04%"
    for period in ("hour", "day", "month"):
        overview = served.get("/overview", period=period)
        sums = [sum(step[name] for step in overview["timeline"]) for name in ("clear", "skipped", "failed")]
        assert (sums, overview["failures"]) == ([107, 82, 43], {"timeout": 43})
    page = served.page(f"/jobs/{retried}")
    assert (words(page, "h1"), len(page.css(".trouble"))) == ("Job 1 mostly failed", 1)


def test_a_large_failed_job_says_where_why_and_what_to_press(served):
    job = submit(served, 5100, hosts=12)
    end(served, job, 5000, Outcome.FAILED, "connect")
    end(served, job, 100, Outcome.FAILED, "dns", state="done")
    statements = []
    event.listen(served.store.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    page = served.page(f"/jobs/{job}")
    assert all("LIMIT" in text for text in statements if "FROM items" in text)
    assert words(page, "h1") == "Job 1 all failed"
    first, second = (" ".join(one.text().split()) for one in page.css(".trouble"))
    assert "5,000 items: the site took no connection" in first and "press “Retry what failed”" in first
    assert "100 items: the name was not found" in second
    assert not FOR_DEVELOPERS.search(words(page))
    links = page.css_first(".examples").css("a")
    rest = served.page(links[-1].attributes["href"]).css(".examples a")
    assert [link.text() for link in links[:-1] + rest] == [f"site{number:02}.test" for number in range(12)]


def test_a_waiting_job_does_not_borrow_the_rate_of_another(served):
    busy, waiting = submit(served, 200), submit(served, 200)
    end(served, busy, 100, Outcome.CLEAR)

    def work(connection):
        time = queue_time(connection)
        set_job(connection, busy, pace=[[time - 20, 0], [time - 12, 40], [time, 100]])
        for role in Role:
            beat(connection, role, role, CLUSTER_POOL, rate=5.0)

    served.store.write(work)
    busy, waiting = (served.get(f"/jobs/{job}") for job in (busy, waiting))
    assert 2 < busy["rate"] <= 5 and busy["seconds_left"] >= 20
    assert (waiting["rate"], waiting["seconds_left"]) == (0, None)


def test_a_server_that_runs_the_jobs_asks_for_no_scheduler_while_it_starts(served):
    job = submit(served, 1)
    assert "pixsieve serve" in served.get(f"/jobs/{job}")["waiting_for"]
    served.app.state.service = replace(served.app.state.service, runner=object())
    assert served.get(f"/jobs/{job}")["waiting_for"] == "its workers are starting"
    assert "goes on by itself" in words(served.page(f"/jobs/{job}"), "#waiting")


def test_retrying_a_rescan_crawls_the_site_anew_and_ends_its_warning(new_pixsieve, database_url, web, faces):
    start = web.site("faces.test", faces[:24])
    pixsieve = new_pixsieve(database_url).drill()
    with serve_command(pixsieve, OPEN_WEB) as server:

        def scan(with_pictures):
            web.photos("faces.test", faces[:24] if with_pictures else [Reply(status=404)] * 24)
            return server.finished(server.api().post("/jobs", json={"inputs": [start]}).json())

        def retry(job):
            reply = server.client("admin").post(f"/jobs/{job['id']}/retry", follow_redirects=True)
            return words(LexborHTMLParser(reply.text), ".receipt"), server.finished(job)

        scan(with_pictures=True)
        overtaken, rescan = scan(with_pictures=False), scan(with_pictures=False)
        assert rescan["failed"] and "No site was released" in rescan["message"]
        assert not re.search("--[a-z]", words(server.page(f"/jobs/{rescan['id']}")))
        web.photos("faces.test", faces[:24])
        said, rescan = retry(rescan)
        assert ("trying again" in said, rescan["message"], rescan["flagged"] > 0) == (True, None, True)
        assert rescan["done"] == rescan["total"]
        source = server.get("/sources/faces.test")
        assert (source["verdict"], source["problem"]) == ("adult", None)
        failed = sum(step["failed"] for step in server.get("/overview")["timeline"])
        assert failed == sum(job["failed"] for job in server.every("/jobs"))
        assert retry(overtaken)[0].startswith("Nothing was retried")
        assert pixsieve.run("jobs", "retry", overtaken["id"]).stderr.startswith("Nothing was retried")


def test_every_reason_has_plain_words():
    for reason in [*Reason, *Refusal]:
        assert not FOR_DEVELOPERS.search(" ".join(ADVICE[reason])), reason


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("connect: a.test:443: [Errno 111] Connect call failed ('::1', 443)", "the site took no connection"),
        (
            "it was not read (timeout: over 3 s (--timeout)); also, x",
            "it was not read (the site was too slow); also, x",
        ),
        ("the last recheck failed: dns: no such name", "the last recheck failed: the name was not found"),
        ("the download failed ([Errno 111] Refused)", "the download failed (Refused)"),
        ("too few pages: one is not enough", "too few pages: one is not enough"),
    ],
)
def test_a_quoted_failure_is_put_into_words(stored, shown):
    assert plain(stored) == shown


def test_a_job_that_was_given_up_says_what_to_press(lite):
    job = lite.api().post("/jobs", json={"inputs": ["a.test"]}).raise_for_status().json()["id"]
    message = f"Its batches keep failing ([Errno 28] No space left on device). {_ADVICE.format(job)}"
    lite.store.write(lambda connection: stop_job(connection, job, message))
    said = words(lite.page(f"/jobs/{job}"))
    assert "(No space left on device)" in said
    assert ("press “Resume”" in said, "jobs resume" in said) == (True, False)
