"""Jobs through the API. Here they are only queued."""

import codecs
import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from scheduler.inputs.submission import NewJob, create_job
from store.queue.job_options import JobOptions, NetworkPolicy
from store.queue.jobs import get_job
from store.schema.queue import items
from tests.support.logs import HOST, log_text
from tests.support.server import serving

URLS = ["https://one.test/a.jpg", "https://two.test/b.jpg"]


def queued(server):
    with server.store.read() as connection:
        return sorted(connection.scalars(select(items.c.url)))


def submit(server, inputs=URLS, key=None, scope="submit", **options):
    headers = {"Idempotency-Key": key} if key else {}
    return server.api(scope).post("/jobs", json={"inputs": inputs, **options}, headers=headers)


def upload(server, content, name="list.txt", key=None, **options):
    headers = {"Idempotency-Key": key} if key else {}
    return server.api("submit").post(
        "/jobs/upload", files={"file": (name, content)}, data=options, headers=headers
    )


def test_a_job_is_queued_and_says_what_it_waits_for(served):
    reply = submit(served, [*URLS, " site.test "], depth=2, priority=3)
    job = served.client("read").get(reply.headers["Location"]).json()
    assert (reply.status_code, job["state"], job["total"], job["priority"]) == (201, "running", 3, 3)
    assert "pixsieve worker" in job["waiting_for"]
    assert queued(served) == sorted([*URLS, "https://site.test/"])


def test_requests_with_one_key_make_one_job_even_at_the_same_time(served):
    served.api("submit")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: submit(served, key="night 1"), range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 201]
    assert {(reply.json()["id"], reply.json()["total"]) for reply in replies} == {(1, 2)}


def test_a_key_belongs_to_one_request_and_one_caller(lite):
    submit(lite, key="k")
    assert submit(lite, URLS[:1], key="k").status_code == 409
    assert submit(lite, key="k", depth=1).status_code == 409
    assert submit(lite, key="k", scope="admin").json()["id"] == 2
    assert [upload(lite, text, key="list").status_code for text in (URLS[0], URLS[0], URLS[1])] == [
        201,
        200,
        409,
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "\n".join(URLS).encode()),
        ("notepad.txt", codecs.BOM_UTF16_LE + "\r\n".join(URLS).encode("utf-16-le")),
        ("excel.csv", codecs.BOM_UTF8 + f"id;url\r\n1;{URLS[0]}\r\n2;{URLS[1]}\r\n".encode()),
        ("list.gz", gzip.compress("\n".join(URLS).encode())),
    ],
)
def test_an_uploaded_list_is_read_as_people_save_it(lite, name, content):
    assert upload(lite, content, name).json()["problems"] == []
    assert queued(lite) == URLS


def test_a_list_with_nothing_to_scan_makes_no_job(lite):
    for content, cause in [(b"", "nothing to scan"), (b"<html></html>", "not a list")]:
        reply = upload(lite, content)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    assert lite.every("/jobs") == []


def test_a_job_is_paused_resumed_retried_and_cancelled(served):
    submit(served)
    for action, state in [
        ("pause", "paused"),
        ("resume", "running"),
        ("retry", "running"),
        ("cancel", "cancelled"),
    ]:
        assert served.api("submit").post(f"/jobs/1/{action}").json()["state"] == state
    assert served.api().post("/jobs/1/resume").status_code == 409
    assert served.api().post("/jobs/2/pause").status_code == 404


def test_jobs_come_in_pages_the_newest_first(lite):
    for _ in range(5):
        submit(lite)
    assert [job["id"] for job in lite.every("/jobs", limit=2)] == [5, 4, 3, 2, 1]


def test_a_caller_cannot_name_a_local_path(lite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("photo.jpg", "urls.txt", "site.test"):
        (tmp_path / name).write_text("https://from-the-file.test/")
    paths = [str(tmp_path), str(tmp_path / "photo.jpg"), (tmp_path / "photo.jpg").as_uri(), "photo.jpg"]
    for text in [*paths, "urls.txt", "./urls.txt", ".", "-", "--mixed"]:
        assert submit(lite, [text], scope="admin").status_code == 422, text
    assert upload(lite, "\n".join([*paths, URLS[0]])).json()["bad_lines"] == len(paths)
    submit(lite, ["site.test"])
    assert queued(lite) == [URLS[0], "https://site.test/"]


@pytest.mark.parametrize(
    "option",
    ["allow_network", "resolve", "dns_server", "proxy", "s3_endpoint", "chain", "model", "pool", "limits"],
)
def test_a_caller_cannot_set_what_is_the_operators(lite, option):
    replies = [
        submit(lite, scope="admin", **{option: "x"}),
        upload(lite, URLS[0], **{option: "x"}),
        lite.api().patch("/policy", json={option: "x"}),
    ]
    assert [(reply.status_code, option in reply.json()["detail"]) for reply in replies] == [(422, True)] * 3
    assert queued(lite) == []


def test_an_address_that_a_caller_types_is_not_opened(lite):
    submit(lite, [lite.url], scope="admin")
    with lite.store.read() as connection:
        assert JobOptions.from_json(get_job(connection, 1).options).network == NetworkPolicy()


@pytest.mark.parametrize(
    "option", [{"host_rate": 0}, {"host_rate": 11}, {"host_connections": 5}, {"ignore_robots": True}]
)
def test_only_an_admin_may_be_less_polite(lite, option):
    assert [submit(lite, scope=scope, **option).status_code for scope in ("submit", "admin")] == [403, 201]


def test_only_an_admin_may_declare_a_list_a_fair_sample(lite):
    assert upload(lite, URLS[0], representative="true").status_code == 403
    form = {"inputs": URLS[0], "representative": "true"}
    assert lite.client("submit").post("/jobs/new", data=form).status_code == 403
    assert not lite.page("/jobs/new", "submit").css("[name=representative]")
    assert lite.page("/jobs/new").css("[name=representative]")
    replies = [submit(lite, scope=scope, representative=True) for scope in ("submit", "admin")]
    assert [reply.status_code for reply in replies] == [403, 201]
    assert len(lite.every("/jobs")) == 1


def test_an_upload_is_told_how_it_was_read_and_queues_nothing_private(lite):
    reply = upload(lite, log_text("zeek http"), "http.log")
    assert reply.json()["read_as"] == "Reading http.log as a log of Zeek, hosts only."
    refused = upload(lite, "Reported by;Site visited by student\nj.smith;a.test\n")
    assert (refused.status_code, "smith" in refused.text) == (422, False)
    files = {"file": ("a.csv", f"id,link\n1,{URLS[0]}\n")}
    page = lite.client("submit").post("/jobs/new", files=files, follow_redirects=True)
    assert "Reading a.csv by its column &#39;link&#39;." in page.text
    assert queued(lite) == sorted([URLS[0], f"https://{HOST}/"])


def test_only_listed_buckets_can_be_named(pixsieve):
    allowed = ["s3://open", "s3://open/any", "s3://uploads/public/2027/"]
    refused = ["s3://other", "S3://other/x", "s3://open-too", "s3://uploads", "s3://uploads/private/"]
    with serving(pixsieve.database_url, api_buckets=["open", "s3://uploads/public/"]) as server:
        assert {submit(server, [text], scope="admin").status_code for text in refused} == {403}
        assert upload(server, "\n".join([*refused, URLS[0]])).json()["bad_lines"] == len(refused)
        assert queued(server) == URLS[:1]
        assert submit(server, allowed).json()["total"] == len(allowed)


def test_no_bucket_is_listed_at_first(lite):
    assert "api_buckets" in submit(lite, ["s3://uploads"]).json()["detail"]


def test_a_scan_cannot_be_started_again_from_afar(lite):
    create_job(lite.store, NewJob(["/photos"], JobOptions(), pool="local-1"))
    statuses = [lite.api().post(f"/jobs/1/{action}").status_code for action in ("pause", "resume", "retry")]
    assert statuses == [200, 409, 409]


def test_credentials_in_an_input_are_never_shown(lite):
    replies = [submit(lite, [f"https://user:hunter2@{host}/a.jpg"]) for host in ("one.test", "bad host")]
    assert [reply.status_code for reply in replies] == [201, 422]
    assert "hunter2" not in "".join(reply.text for reply in [*replies, lite.client("read").get("/jobs/1")])


def test_sizes_are_limited(pixsieve):
    line = f"{URLS[0]}\n".encode()
    with serving(pixsieve.database_url, max_upload_bytes="2MiB", max_image_bytes="100KiB") as server:
        api, json = server.api(), {"Content-Type": "application/json"}
        replies = [
            api.post("/jobs", content=b" " * (2**20 + 1), headers=json),
            api.post("/jobs", content=iter([b" " * 2**16] * 17), headers=json),
            upload(server, line * 100_000),
            upload(server, gzip.compress(line * 100_000)),
            api.post("/classify", files={"file": bytes(101 * 1024)}),
            api.post("/classify", files={"file": bytes(500 * 1024)}),
        ]
        assert [reply.status_code for reply in replies] == [413] * 6
        named = ["1 MiB"] * 2 + ["max_upload_bytes"] * 2 + ["max_image_bytes"] * 2
        assert all(name in reply.json()["detail"] for name, reply in zip(named, replies, strict=True))
        assert server.client().post("/sign-in", data={"token": "x" * 2**20}).status_code == 413
        assert submit(server, URLS * 501).status_code == 422
        assert queued(server) == []
        assert upload(server, line * 60_000).status_code == 201
