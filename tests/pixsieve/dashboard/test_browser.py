"""The dashboard in Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import NARROW, WIDE, chromium, sign_in
from tests.support.server import MARKUP, OPEN_WEB, serve_command
from tests.support.verdicts import set_verdicts, sites


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """It fails the test if a script breaks, the security policy objects, or anything but a page is loaded."""
    page, faults = browser.new_page(viewport=WIDE), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request",
        lambda request: request.resource_type in ("document", "fetch") or faults.append(request.url),
    )
    yield page
    page.close()
    assert faults == []


def test_a_person_scans_a_site_and_then_allows_it(pixsieve, web, faces, page):
    start, go_on = web.site("faces.test", faces[:24]), threading.Event()
    front = web.routes["faces.test", "/"]
    web.add("faces.test", "/", lambda request: go_on.wait(120) and front(request))
    with serve_command(pixsieve.drill(), OPEN_WEB) as server:
        sign_in(page, server.url, server.token("admin"))
        page.get_by_role("link", name="New job").click()
        page.get_by_label("What to scan").fill(start)
        page.get_by_role("button", name="Start the job").click()
        expect(page.locator("h1")).to_have_text("Job 1 running")
        page.evaluate("window.notReloaded = true")
        go_on.set()
        expect(page.locator("h1")).to_have_text("Job 1 done")
        assert page.evaluate("window.notReloaded")
        assert "faces.test" in server.feed().text

        fetched = len(web.log)
        page.locator("#sources").get_by_role("link", name="faces.test").click()
        expect(page.locator("h1")).to_have_text("faces.test adult")
        page.get_by_label("Note").fill(MARKUP)
        page.get_by_role("button", name="Allow", exact=True).click()
        expect(page.locator(".standing")).to_contain_text(MARKUP)
        assert "faces.test" not in server.feed().raise_for_status().text
        page.get_by_role("link", name="Audit").click()
        expect(page.locator("tbody tr").first).to_contain_text("admin token allow faces.test")
        assert len(web.log) == fetched
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")


def test_the_review_queue_is_worked_by_keyboard(lite, page):
    set_verdicts(lite.store, "adult", sites(4))
    sign_in(page, f"{lite.url}/review?queue=adult", lite.token("admin"))
    chosen = page.locator(".chosen h2 a")
    expect(chosen).to_have_text("site000.test")
    for key, then in [("j", 1), ("j", 2), ("k", 1), ("a", 2)]:
        page.keyboard.press(key)
        expect(chosen).to_have_text(f"site00{then}.test")
    page.locator(".chosen").get_by_label("Note").press_sequentially("a bad job")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    page.keyboard.down("b")
    expect(chosen).to_have_text("site003.test")
    page.keyboard.down("b")  # still held down
    page.keyboard.press("o")
    expect(page.locator("h1")).to_contain_text("site003.test")
    decided = [(row["target"], row["action"], row["note"]) for row in lite.every("/overrides")]
    assert decided == [("site001.test", "allow", ""), ("site002.test", "block", "a bad job")]


def test_a_running_job_is_steered_from_its_page(lite, page):
    lite.api().post("/jobs", json={"inputs": ["site.test"]})
    sign_in(page, f"{lite.url}/jobs/1", lite.token("submit"))
    page.on("dialog", lambda dialog: dialog.accept())
    for button, state in [("Pause", "paused"), ("Resume", "running"), ("Cancel", "cancelled")]:
        page.get_by_role("button", name=button).click()
        expect(page.locator("h1")).to_have_text(f"Job 1 {state}")


@pytest.mark.parametrize("scanned", ["sqlite"], indirect=True)
def test_every_page_fits_a_narrow_window(scanned, page):
    page.set_viewport_size(NARROW)
    sign_in(page, scanned.url, scanned.token("admin"))
    paths = (
        "/ /jobs /jobs/1 /jobs/new /sources /review /overrides?check=faces.test /audit /subscribe /sign-in"
    )
    for path in [*paths.split(), "/tokens", "/source?name=forum.test"]:
        page.goto(scanned.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"], path
