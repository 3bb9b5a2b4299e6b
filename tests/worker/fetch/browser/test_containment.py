"""What a page cannot do: reach the network by itself, run without end, or outlive its worker."""

import os
import select
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from store.codes import Reason
from tests.support.pictures import photo, saved
from tests.support.programs import ROOT, program, running, wait_until
from worker.fetch.browser import budget, chromium, reading, tabs, traffic
from worker.fetch.browser.chromium import NoBrowser
from worker.fetch.web.subrequests import Reply
from worker.outcomes import Failure

NEVER = ...
PICTURE = "<img src=/fine.jpg>"
WAYS_OUT = {
    "redirect": "fetch('/away'); document.body.innerHTML += '<iframe src=/away></iframe>'",
    "websocket": "new WebSocket(`ws://${there}`)",
    "worker": "new Worker(script(`fetch('http://${there}'); new WebSocket('ws://${there}')`))",
    "shared worker": "new SharedWorker(script(`fetch('http://${there}')`))",
    "preconnect": "document.head.innerHTML += `<link rel=preconnect href=http://${there}>`",
    "popup": "open(`http://${there}`)",
    "webrtc": """const turn = {urls: `turn:${there}?transport=tcp`, username: 'a', credential: 'b'};
        const peer = window.peer = new RTCPeerConnection({iceServers: [{urls: `stun:${there}`}, turn]});
        peer.createDataChannel('a'); peer.setLocalDescription()""",
}


def browsers(parent=None):
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if child.status() != psutil.STATUS_ZOMBIE and "chrom" in child.exe() else []
    return found


def reached(render, patience):
    """The ways by which a page gets to a loopback server of ours, each on a port of its own."""
    with ExitStack() as stack:
        ports, ways = {}, {}
        for way in WAYS_OUT:
            tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            udp.bind(tcp.getsockname())
            ports[way], ways[tcp], ways[udp] = tcp.getsockname()[1], way, way
        scripts = "".join(
            f"<script>{{const there = '127.0.0.1:{ports[way]}'; {code}; tried++}}</script>"
            for way, code in WAYS_OUT.items()
        )
        seen = render(
            f"""<body><script>let tried = 0;
            const script = (code) => URL.createObjectURL(new Blob([code]))</script>
            {scripts}<script>
            setTimeout(() => document.body.innerHTML += `<img src=/${{tried}}.jpg>`, {patience})
            </script>""",
            {"/away": Reply(302, [("Location", f"http://127.0.0.1:{ports['redirect']}/")])},
        )
        assert seen.images == {f"/{len(WAYS_OUT)}.jpg"}
        assert f"GET http://127.0.0.1:{ports['redirect']}/" in seen.asked  # for the fetcher to judge
        return {ways[ready] for ready in select.select(list(ways), [], [], 0)[0]}


@pytest.mark.parametrize("build", ["chromium", "chromium-headless-shell"])
def test_a_page_reaches_no_server_by_itself(new_renderer, build):
    assert reached(new_renderer(program(build)), 2000) == set()


def test_the_same_page_gets_out_of_a_browser_that_is_only_intercepted(new_renderer, monkeypatch):
    loopback_only = ("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    monkeypatch.setattr(chromium, "_NO_NETWORK", loopback_only)
    assert reached(new_renderer(), 2000) >= {"websocket", "worker", "webrtc"}


def test_requests_and_bytes_are_bounded(render, monkeypatch):
    monkeypatch.setattr(budget, "MAX_REQUESTS", 20)
    monkeypatch.setattr(budget, "MAX_BYTES", 100_000)
    again = "<script>(async () => { for (let n = 0; ; n++) await fetch(`/data?${n}`) })()</script>"
    for size, most in ((1, 20), (30_000, 4)):
        seen = render(PICTURE + again, {"/data": "x" * size})
        assert (len(seen.requests), seen.result.complete, seen.images) == (most, False, {"/fine.jpg"})


def test_a_reply_that_never_comes_and_a_poll_do_not_hold_a_page_up(render, monkeypatch):
    monkeypatch.setattr(traffic, "OTHERS_PATIENCE_SECONDS", 0.5)
    seen = render(
        """<iframe src=http://ads.example/slow></iframe><script>fetch('/socket.io/?transport=polling');
        setInterval(() => fetch('/poll'), 20)</script><button onclick="this.outerHTML = '<img src=/in.jpg>'">
        I am 18</button>""",
        {"/poll": "", "http://ads.example/slow": NEVER},
    )
    assert (seen.images, seen.result.complete) == ({"/in.jpg"}, True)
    assert sorted(seen.asked) == ["GET /poll"] * budget.MAX_REPEATS + ["GET http://ads.example/slow"]


def test_no_picture_reaches_the_disk(new_renderer, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    picture = saved(photo(), "JPEG")
    seen = new_renderer()(
        """<img id=shown><script>fetch('/picture').then((reply) => reply.blob()).then((blob) => {
          const opening = indexedDB.open('store');
          opening.onupgradeneeded = () => opening.result.createObjectStore('all').put(blob, 1);
          shown.src = URL.createObjectURL(blob);
          Object.assign(document.createElement('a'), {href: shown.src, download: 'a.jpg'}).click();
        })</script>""",
        {"/picture": Reply(200, [("Cache-Control", "max-age=600")], picture)},
    )
    assert [found.url for found in seen.page.images] == [None]
    assert list(tmp_path.glob("playwright*"))
    assert not [
        file for file in tmp_path.rglob("*") if file.is_file() and picture[2000:2032] in file.read_bytes()
    ]


def test_a_page_that_never_rests_is_read_as_it_stands(render, monkeypatch):
    monkeypatch.setattr(reading, "LOAD_PATIENCE_SECONDS", 0.5)
    seen = render(
        f"{PICTURE}<p id=clock></p><script>setInterval(() => clock.textContent = Date.now(), 20)</script>"
    )
    assert (seen.images, seen.result.complete) == ({"/fine.jpg"}, True)


@pytest.mark.parametrize(
    ("script", "limit", "detail"),
    [
        ("for (;;);", (tabs, "PAGE_SECONDS", 3), "busy for more than 3 s"),
        (
            "const kept = new Uint8Array(5e8).fill(1); while (kept[0]);",
            (chromium, "MAX_PROCESS_BYTES", 400 << 20),
            "too much memory",
        ),
    ],
    ids=["time", "memory"],
)
def test_a_page_past_its_limit_fails_alone(render, monkeypatch, script, limit, detail):
    render(PICTURE, site="greedy")
    with monkeypatch.context() as patch, pytest.raises(Failure, match=detail) as failed:
        patch.setattr(*limit)
        render(f"<script>{script}</script>", site="greedy")
    assert failed.value.reason == Reason.RENDER_FAILED
    assert render(PICTURE, site="greedy").images == {"/fine.jpg"}


@pytest.mark.parametrize("victim", ["chrom", "node"])
def test_the_browser_starts_when_needed_returns_after_a_crash_and_closes_when_idle(
    new_renderer, monkeypatch, victim
):
    others = set(psutil.Process().children(recursive=True))
    render = new_renderer()

    def own():
        return set(browsers()) - others

    def crash(_):
        for process in set(psutil.Process().children(recursive=True)) - others:
            with suppress(psutil.Error):
                if victim in Path(process.exe()).name:
                    process.kill()
        return ""

    assert not own()
    with pytest.raises(Failure, match="crashed") as failed:
        render("<script src=/crash.js></script>", {"/crash.js": crash})
    assert failed.value.retry
    monkeypatch.setenv("PIXSIEVE_DATABASE_URL", "secret")
    assert render(PICTURE).images == {"/fine.jpg"}
    assert not any("secret" in process.environ().values() for process in own())
    monkeypatch.setattr(tabs, "IDLE_SECONDS", 0)
    wait_until(lambda: render.pause() or not own())


def test_no_browser_outlives_a_killed_worker(render, tmp_path):
    code = f"""
import asyncio, pathlib
from worker.fetch.browser.chromium import Chromium, find_chromium
async def main():
    chromium = await Chromium.start(find_chromium("auto"), pathlib.Path({str(tmp_path)!r}))
    await (await chromium.new_context("test")).new_page()
    print(flush=True)
    await asyncio.sleep(300)
asyncio.run(main())"""
    with running([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        family = psutil.Process(worker.pid).children(recursive=True)
        assert browsers(worker.pid)
        worker.kill()
        wait_until(lambda: not any(map(is_alive, family)))


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_a_sandbox_that_cannot_start_is_explained_and_not_dropped(new_renderer, tmp_path, monkeypatch):
    fake = tmp_path / "chromium"
    fake.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\necho "No usable sandbox!" >&2\nexit 1\n')
    fake.chmod(0o755)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    render = new_renderer(str(fake))
    for _ in range(2):
        with pytest.raises(NoBrowser, match="user namespaces"):
            render(PICTURE)
    [call] = (tmp_path / "calls").read_text().splitlines()
    assert "--no-sandbox" not in call
