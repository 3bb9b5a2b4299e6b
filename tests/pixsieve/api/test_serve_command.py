"""`serve`, `token` and `demo --serve`, as commands."""

import os
import pty
import re
import select
import signal
import socket
import subprocess

import httpx
import psutil

from tests.support.pictures import photo, saved
from tests.support.programs import free_port, wait_until
from tests.support.server import OPEN_WEB, serve_command
from tests.support.web import Reply


def test_one_command_is_a_whole_installation(new_pixsieve, database_url, web):
    found, late = (
        web.add("site.test", "/a.png", saved(photo())),
        web.add("site.test", "/b.png", Reply(status=404)),
    )
    with serve_command(new_pixsieve(database_url), OPEN_WEB) as server:
        job = server.finished(server.api("submit").post("/jobs", json={"inputs": [found, late]}).json())
        assert (job["state"], job["clear"], job["failed"]) == ("done", 1, 1)
        assert len(server.get("/workers")) == 1
        web.add("site.test", "/b.png", saved(photo("coffee")))
        assert server.finished(server.api("submit").post("/jobs/1/retry").json())["clear"] == 2
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
        wait_until(lambda: not any(one.is_running() and one.status() != "zombie" for one in family))


def test_it_is_closed_by_default_and_logs_no_token(pixsieve, web):
    with serve_command(pixsieve) as server:
        listening = [
            one.laddr.ip
            for one in psutil.Process(server.process.pid).net_connections()
            if one.status == "LISTEN"
        ]
        assert listening == ["127.0.0.1"]
        assert "pixsieve token create admin --scope admin" in server.log.read_text()

        inputs = [web.add("127.0.0.1", "/a.png", saved(photo()))]
        server.finished(server.api().post("/jobs", json={"inputs": inputs}).json())
        assert [row["reason"] for row in server.every("/images", job=1)] == ["address_refused"]
        assert web.log == []

        token = server.token("feed")
        server.session()
        for path in (
            f"/feeds/{token}",
            f"/feeds/rpz%3Ftoken={token}",
            f"/?token={token}",
            f"/feeds/x?token={token}",
        ):
            server.client().get(path)
        server.feed("hosts").raise_for_status()
        wait_until(lambda: "GET /feeds/hosts 200" in server.log.read_text())
        assert not any(server.token(scope)[4:] in server.log.read_text() for scope in ("feed", "admin"))


def test_with_a_broker_the_jobs_are_left_to_the_cluster(pixsieve, broker):
    with serve_command(pixsieve, {"PIXSIEVE_BROKER_URL": broker.url}) as server:
        assert "The cluster runs its jobs" in server.log.read_text()
        assert psutil.Process(server.process.pid).children() == []


def test_the_first_start_in_a_terminal_shows_a_token(pixsieve):
    ours, theirs = pty.openpty()
    shown, port = bytearray(), free_port()

    def token():
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 4096))
        return re.search(r"(pxs_\w+)\s", shown.decode())

    with pixsieve.start("serve", "--port", port, "--workers", 1, stderr=theirs):
        headers = {"Authorization": f"Bearer {wait_until(token, 120)[1]}"}
        assert httpx.get(
            f"http://127.0.0.1:{port}/jobs/new", headers=headers, timeout=120, trust_env=False
        ).is_success


def test_a_port_in_use_is_a_clear_error(pixsieve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in pixsieve.run("serve", "--port", taken.getsockname()[1], code=1).stderr


def test_tokens_are_made_listed_and_revoked(pixsieve, lite):
    token = pixsieve.run("token", "create", "library dns", "--scope", "feed").stdout.strip()
    assert lite.client().get("/feeds/hosts", params={"token": token}).status_code == 200
    assert "already" in pixsieve.run("token", "create", "library dns", code=1).stderr
    pixsieve.run("token", "revoke", "library dns")
    assert lite.client().get("/feeds/hosts", params={"token": token}).status_code == 401
    [row] = pixsieve.json("token", "list")
    assert (row["name"], row["scope"], bool(row["revoked"])) == ("library dns", "feed", True)


def test_the_demo_serves_its_result_blocks_a_visited_site_and_leaves_nothing(pixsieve, tmp_path):
    log, port = pixsieve.folder / "log", free_port()
    with (
        log.open("w") as output,
        pixsieve.start(
            "demo", "--serve", "--port", port, env={"TMPDIR": str(tmp_path)}, stdout=output, stderr=output
        ) as demo,
    ):
        token = wait_until(lambda: re.search(r"(pxs_\w+)\s", log.read_text()), 200)[1]
        headers = {"Authorization": f"Bearer {token}"}
        assert (
            "cards.test"
            in httpx.get(
                f"http://127.0.0.1:{port}/sources", headers=headers, timeout=120, trust_env=False
            ).text
        )
        wait_until(lambda: "seconds later, new.test is in the feeds" in log.read_text(), 120)
        subprocess.run(wait_until(lambda: re.search("echo .*\n", log.read_text()))[0], shell=True, check=True)
        feed = f"http://127.0.0.1:{port}/feeds/domains"
        wait_until(lambda: "another.test" in httpx.get(feed, headers=headers, trust_env=False).text, 120)
        demo.terminate()
        assert demo.wait(60) == 0
    assert list(tmp_path.glob("pixsieve-demo-*")) == []
    assert not (pixsieve.folder / "store").exists()
