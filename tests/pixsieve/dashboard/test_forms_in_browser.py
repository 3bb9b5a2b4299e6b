"""Double clicks, reloads, the Back button and the keys, in Chromium."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from store.schema.access import sessions
from tests.support.browser import NARROW, WIDE, chromium, sign_in
from tests.support.verdicts import set_verdicts, sites


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_page(browser):
    contexts, faults = [], []

    def opened(server, path, **options):
        contexts.append(browser.new_context(**{"viewport": WIDE} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        sign_in(page, server.url + path, server.token("admin"))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


def decided(server):
    return [(row["target"], row["action"], row["note"]) for row in server.every("/overrides")]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_or_a_reload_does_the_work_once(lite, open_page, scripts):
    for action in ("block", "allow"):
        lite.api().post("/overrides", json={"action": action, "targets": sites(3)})
    page = open_page(lite, "/overrides", java_script_enabled=scripts)
    page.get_by_role("button", name="Remove").first.dblclick()
    expect(page.locator(".receipt")).to_contain_text("Removed the allow of site000.test")
    page.reload()
    assert [action for _, action, _ in decided(lite)] == ["block", "allow", "allow"]
    page.goto(f"{lite.url}/jobs/new")
    page.get_by_label("What to scan").fill("a.test\nnot a site")
    page.get_by_role("button", name="Start the job").dblclick()
    expect(page.locator(".receipt")).to_contain_text("Lines left out")
    page.reload()
    expect(page.locator(".receipt")).to_contain_text("not a site")
    assert len(lite.every("/jobs")) == 1


def test_the_second_half_of_a_double_click_does_nothing_on_the_next_page(lite, open_page):
    lite.api().post("/overrides", json={"action": "block", "targets": sites(2)})
    page = open_page(lite, "/overrides")
    page.get_by_role("button", name="Remove").first.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Remove").last.click()
    expect(page.locator(".receipt")).to_contain_text("site001.test")
    assert decided(lite) == [("site000.test", "block", "")]


def test_back_returns_to_the_same_row_and_its_note_though_the_rows_have_moved(served, open_page):
    set_verdicts(served.store, "adult", sites(20))
    page = open_page(served, "/review?queue=adult")
    chosen = page.locator(".chosen h2 a")
    page.keyboard.type("j" * 7 + "njust a bad job\no")
    expect(page.locator("h1")).to_contain_text("site007.test")
    served.api().post("/overrides", json={"action": "allow", "targets": sites(1)})
    page.go_back()
    expect(chosen).to_have_text("site007.test")
    page.keyboard.press("b")
    expect(chosen).to_have_text("site008.test")
    assert decided(served)[1:] == [("site007.test", "block", "just a bad job")]
    assert not any(note.input_value() for note in page.get_by_label("Note").all())
    expect(page.get_by_role("button", name="Undo")).to_be_in_viewport()
    page.keyboard.press("u")
    expect(chosen).to_have_text("site007.test")
    assert decided(served)[1:] == []


def test_the_evidence_page_takes_keys_and_no_key_decides_on_a_row_off_the_screen(lite, open_page):
    set_verdicts(lite.store, "adult", sites(20))
    page = open_page(lite, "/review?queue=adult", viewport=NARROW)
    chosen = page.locator(".chosen h2 a")
    page.evaluate("scrollTo(0, 2000)")
    page.keyboard.press("b")
    expect(chosen).to_be_in_viewport()
    for keys, then in [("q", 1), ("nart\na", 2), ("l", 3)]:
        page.keyboard.type("jo" if keys == "q" else "o")
        page.wait_for_url("**/source?*")
        page.keyboard.type(keys)
        page.wait_for_url("**/review?*")
        expect(chosen).to_have_text(f"site00{then}.test")
    assert decided(lite) == [("site001.test", "allow", "art")]
    assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]


def test_a_form_outlasts_its_session_and_a_mistake(served, open_page):
    page, typed = open_page(served, "/overrides", viewport=NARROW), "a.test\nnot a site"
    names = page.get_by_label("Names to allow or block")
    names.fill(typed)
    served.store.write(lambda connection: connection.execute(update(sessions).values(expires_at=0)))
    page.get_by_role("button", name="Block").click()
    page.get_by_label("Token").fill(served.token("admin"))
    page.get_by_role("button", name="Sign in").click()
    expect(names).to_have_value(typed)
    page.wait_for_url(f"{served.url}/overrides")
    page.get_by_role("button", name="Block").click()
    expect(page.locator("#mistake")).to_contain_text("Line 2")
    expect(names).to_be_focused()
    names.fill("a.test")
    page.get_by_role("button", name="Block").click()
    expect(page.locator(".receipt")).to_contain_text("Blocked a.test.")
