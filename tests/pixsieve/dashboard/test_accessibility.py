"""Every page that links lead to, under axe-core."""

import re
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from fastapi.routing import iter_route_contexts

from pixsieve.dashboard.pages import router
from tests.support.accessibility import serious_faults
from tests.support.browser import NARROW, WIDE, chromium, sign_in
from tests.support.server import serving
from tests.support.traffic import note_visits, note_watch
from tests.support.verdicts import set_verdicts, sites

TONES = "adult mixed clean unknown clear skipped failed running paused blocked allowed released review"


@pytest.fixture
def busy(scanned, tmp_path):
    """A copy of the scanned store, with something to show on every page."""
    with (
        closing(sqlite3.connect(scanned.store.engine.url.database)) as old,
        closing(sqlite3.connect(tmp_path / "copy.db")) as new,
    ):
        old.backup(new)
        new.executescript("DELETE FROM sessions; DELETE FROM tokens")
    with serving(f"sqlite:///{tmp_path}/copy.db") as server:
        note_watch(server.store, "/var/log/dns.log", lines=9, problem="Cannot read it.")
        note_visits(server.store, {"faces.test": 3, "forum.test": 40})
        server.api().put("/subscriptions/county", json={"url": "https://lists.example/a"}).raise_for_status()
        for verdict in ("adult", "unknown"):
            set_verdicts(server.store, verdict, sites(12))
            server.feed()
        assert server.get("/brake")
        yield server


def faults_at_each_width(page):
    """The two widths in the two colour schemes, one each: neither depends on the other."""
    faults = []
    for size, scheme in [(WIDE, "light"), (NARROW, "dark")]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        faults += [(scheme, *fault) for fault in serious_faults(page)]
        faults += [(scheme, "too wide")] * (
            page.evaluate("document.documentElement.scrollWidth") > size["width"]
        )
    return faults


def kind_of(address):
    return re.sub(r"\d+", "{job_id:int}", urlsplit(address).path)


@pytest.mark.parametrize("scanned", ["sqlite"], indirect=True)
def test_no_page_has_a_serious_fault(busy):
    faults = {}
    with chromium() as browser:
        page = browser.new_page()
        sign_in(page, busy.url, busy.token("admin"))
        waiting = ["/", "/sign-in", "/no-such-page"]
        seen = set(waiting)
        while waiting:
            page.goto(busy.url + (address := waiting.pop()))
            faults[address] = faults_at_each_width(page)
            for link in page.eval_on_selector_all("a", "all => all.map(one => one.getAttribute('href'))"):
                if kind_of(link) not in seen:
                    seen.add(kind_of(link))
                    waiting.append(link)
        page.goto(f"{busy.url}/overrides?check=faces.test")
        faults["an answer"] = faults_at_each_width(page)
        badges = "".join(f"<span class='badge {tone}'>{tone}</span> " for tone in TONES.split())
        page.locator("main").evaluate("(main, html) => main.innerHTML = html", f"<h1>Badges</h1>{badges}")
        faults["every badge"] = faults_at_each_width(page)
        page = browser.new_page()
        page.set_content(busy.client("read").get("/changes/digest?download=true").text)
        faults["the digest as a file"] = faults_at_each_width(page)
    assert {address: found for address, found in faults.items() if found} == {}
    assert {route.path for route in iter_route_contexts(router.routes) if "GET" in route.methods} <= seen
