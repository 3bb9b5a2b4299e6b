"""Live pages and Copy buttons, in Chromium."""

import pytest
from playwright.sync_api import expect

from store.queue.jobs import add_counts
from tests.support.browser import chromium, sign_in


@pytest.fixture(scope="module")
def browser():
    with chromium("school.test") as started:
        yield started


def test_progress_goes_on_while_a_button_has_the_focus_and_text_is_selected(served, browser):
    served.api().post("/jobs", json={"inputs": ["one.test", "two.test"]})
    with browser.new_page() as page:
        sign_in(page, f"{served.url}/jobs/1", served.token("submit"))
        pause = page.get_by_role("button", name="Pause")
        pause.focus()
        page.locator("#progress .url").evaluate("text => getSelection().selectAllChildren(text)")
        served.store.write(lambda connection: add_counts(connection, 1, {"clear": 1}))
        expect(page.locator("#progress")).to_contain_text("1 of 2 items")
        expect(pause).to_be_focused()
        assert "two.test" in page.evaluate("String(getSelection())")
        # Somebody else pauses it: the key that was meant for Pause must not land on another button.
        served.api().post("/jobs/1/pause")
        expect(page.locator("h1")).to_have_text("Job 1 paused")
        expect(page.locator("button:focus")).to_have_count(0)
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("h1")).to_have_text("Job 1 running")


def test_a_feeds_address_is_copied_also_over_plain_http(lite, browser):
    base = lite.url.replace("127.0.0.1", "school.test")
    with browser.new_page() as page:
        sign_in(page, f"{base}/subscribe", lite.token("admin"))
        page.get_by_label("Token name").fill("library")
        page.get_by_role("button", name="Make a feed token").click()
        page.locator("#pi-hole-allow + button").click()
        expect(page.locator("#pi-hole-allow + button")).to_have_text("Copied")
        page.goto(f"{base}/sources")
        page.get_by_role("searchbox").press("Control+v")
        pasted = page.get_by_role("searchbox").input_value()
    assert pasted.startswith(f"{base}/feeds/adblock?token=pxs_") and pasted.endswith("&part=allow")
    assert lite.client().get(pasted.removeprefix(base)).status_code == 200
