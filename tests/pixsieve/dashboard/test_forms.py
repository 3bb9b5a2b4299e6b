"""What all forms share, without scripts: sent twice, sent from an old page, refused, confirmed and undone."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, update

from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import create_token
from store.schema.access import receipts, sessions
from tests.support.forms import Visitor
from tests.support.server import MARKUP, serving
from tests.support.verdicts import set_verdicts, sites

QUEUE = "/review?queue=adult"


def rule(server, action, *targets, **more):
    server.api().post("/overrides", json={"action": action, "targets": targets, **more}).raise_for_status()


def in_force(server):
    return {row["target"]: row["action"] for row in server.every("/overrides")}


def test_a_form_that_arrives_many_times_at_two_servers_is_carried_out_once(served, database_url):
    rule(served, "block", "a.test")
    rule(served, "allow", "a.test")
    visitor = Visitor(served)
    forms = [
        (visitor.open("/overrides"), "Remove the allow of a.test", {}),
        (visitor.open("/jobs/new"), "Start the job", {"inputs": "site.test\nnot a site"}),
        (visitor.open("/tokens"), "Make the token", {"name": "library"}),
    ]
    for page, label, typed in forms:
        with ThreadPoolExecutor(4) as pool:
            replies = [pool.submit(page.press, label, **typed) for _ in range(4)]
        shown = {
            (one.status, one.address, one.text(".receipt, #secret")) for one in (r.result() for r in replies)
        }
        [(status, _, confirmation)] = shown
        assert status == 200 and confirmation
    with serving(database_url) as other:
        visitor.client.base_url = other.url
        for page, label, typed in forms:
            assert page.press(label, **typed).text(".receipt")
    assert in_force(served) == {"a.test": "block"}
    assert len(served.every("/jobs")) == len(served.every("/audit", name="library")) == 1


def test_every_form_of_every_page_carries_its_number(scanned):
    visitor = Visitor(scanned)
    for path in [
        "/jobs/new",
        "/jobs/1",
        "/review",
        "/overrides",
        "/source?name=forum.test",
        "/tokens",
        "/subscribe",
    ]:
        for form in visitor.open(path).html.css("main form[method=post]"):
            assert form.css_first("[name=once]").attributes["value"], path


def test_an_old_page_warns_before_it_overrules_a_colleague(served):
    set_verdicts(served.store, "adult", sites(2))
    anna = Visitor(served, token=create_token(served.store, "anna", Scope.ADMIN))
    old = Visitor(served).open(QUEUE)
    anna.open(QUEUE).press("Block", note="seen by me")
    for label in ("Leave as it is", "Allow"):
        warning = old.press(label, note="mine")
        assert (warning.status, warning.text("h1")) == (409, "Changed since you loaded the page")
        assert "anna block site000.test seen by me" in warning.text("tbody")
    assert warning.press("Cancel").text("h1") == "Review"
    assert in_force(served) == {"site000.test": "block"}
    assert old.press("Allow", within=".case + .case").text(".receipt b") == "Allowed site001.test."
    rule(served, "block", "site000.test", note="and once more")
    again = warning.press("Allow anyway")
    assert "and once more" in again.text("tbody")
    assert again.press("Allow anyway").text(".receipt b") == "Allowed site000.test."
    assert served.get("/check", name="site000.test")["note"] == "mine"


def test_the_api_refuses_a_ruling_on_what_has_changed_since_it_was_seen(lite):
    rule(lite, "block", "https://a.test/x/")
    [seen] = [event["id"] for event in lite.every("/audit", name="a.test")]
    rule(lite, "allow", "a.test/x", seen=seen)
    reply = lite.api().post(
        "/overrides", json={"action": "block", "targets": ["http://a.test/x"], "seen": seen}
    )
    assert (reply.status_code, "changed by admin token" in reply.text) == (409, True)


def test_undo_puts_back_exactly_what_stood_before(served):
    visitor, chance = Visitor(served), random.Random(4)

    def standing():
        answer = served.get("/check", name="a.test")
        return answer["blocked"], answer["note"], answer["expires"], answer["waiting"]

    rule(served, "allow", "a.test", note="the first")
    for step in range(8):
        before, page = standing(), visitor.open("/overrides")
        if step % 3 == 2:
            done = page.press("Remove")
        else:
            typed = {"names": "a.test", "note": f"step {step}", "expires": chance.choice(["", "1h"])}
            done = page.press(chance.choice(["Allow", "Block"]), **typed)
        assert standing() != before
        assert done.press("Undo").text(".receipt b") == f"Undone: {done.text('.receipt b')}"
        assert standing() == before
        rule(served, chance.choice(["allow", "block"]), "a.test", note=f"kept {step}")


def test_undo_leaves_a_later_ruling_alone_and_is_only_for_its_author(lite):
    done = Visitor(lite).open("/overrides").press("Block", names="a.test")
    assert not Visitor(lite, "read").open(done.address).text(".receipt")
    rule(lite, "allow", "a.test")
    assert "has been changed" in done.press("Undo").text("#mistake")
    assert in_force(lite) == {"a.test": "allow"}


@pytest.mark.parametrize(
    ("between", "pattern"), [("\r\n", "{}"), (", ", "{}"), (" ", "https://{}/album"), (",", "https://{}/a,b")]
)
def test_twenty_pasted_addresses_are_twenty_overrides_and_twenty_inputs(lite, between, pattern):
    names, visitor = [pattern.format(site) for site in sites(20)], Visitor(lite)
    done = visitor.open("/overrides").press("Block", names=between.join(names))
    assert (done.text(".receipt b"), list(in_force(lite))) == ("Blocked 20 names.", names)
    visitor.open("/jobs/new").press("Start the job", inputs=between.join(names))
    assert lite.get("/jobs/1")["total"] == 20


def test_two_urls_in_one_are_refused_by_the_api(lite):
    both = "https://a.test/x https://b.test/y"
    for path, body in [("/overrides", {"action": "block", "targets": [both]}), ("/jobs", {"inputs": [both]})]:
        reply = lite.api().post(path, json=body)
        assert (reply.status_code, "several addresses" in reply.text) == (422, True)


def test_a_refused_form_comes_back_as_typed_with_the_reason_beside_the_field(served):
    typed = {"names": f"a.test b.test\n</textarea>{MARKUP}\nc.test", "note": MARKUP, "expires": "7d"}
    page = Visitor(served).open("/overrides").press("Block", **typed)
    assert (page.status, page.text("h1"), in_force(served)) == (422, "Overrides", {})
    assert {name: page.value(name) for name in typed} == typed
    assert f"Line 2, \u201c</textarea>{MARKUP}" in page.text("[aria-invalid][name=names] + #mistake")
    assert not page.html.css("#injected")
    assert "opposite" in page.press("Block", names="||a.test^\n@@||b.test^").text("#mistake")
    assert page.press("Block", names="a.test").text(".receipt b").startswith("Blocked a.test until ")
    assert served.every("/overrides")[0]["note"] == MARKUP


def test_a_mistake_in_a_new_job_is_named_in_plain_words(lite):
    form = Visitor(lite, "submit").open("/jobs/new")
    page = form.press("Start the job", inputs="site.test", depth="500")
    assert (page.status, page.text("[name=depth] + #mistake")) == (422, "Give 100 or less.")
    assert (page.value("inputs"), page.value("depth")) == ("site.test", "500")
    assert "\u201cnonsense\u201d" in form.press("Start the job", inputs="nonsense").text(
        "textarea + #mistake"
    )
    assert lite.every("/jobs") == []


def test_a_refusal_names_no_command_line_flag(lite):
    visitor = Visitor(lite)
    new_job = visitor.open("/jobs/new")
    for page, words in [
        (visitor.open("/overrides").press("Block", names="blogspot.com"), "Block a tenant or URL."),
        (new_job.press("Start the job", files={"file": ("a.csv", "a.test,b.test\n")}), "URL column"),
        (new_job.press("Start the job", inputs="a.test", host_rate="0.01"), "Requests a second"),
        (visitor.open("/source", name="no.test"), "There is no source"),
    ]:
        said = page.text("#mistake, .lone")
        assert words in said and not any(sign in said for sign in ("--", "_", "pixsieve"))


def test_a_job_runs_without_its_bad_lines_and_names_them(lite):
    form = Visitor(lite, "submit").open("/jobs/new")
    typed = form.press("Start the job", inputs="a.test b.test\n# a remark\nnot a site\n/a/local/path")
    assert "Line 3, \u201cnot a site\u201d: not a URL or a domain Line 4" in typed.text(".receipt p")
    filed = form.press("Start the job", files={"file": ("my.txt", "site.test\n/a/local/path\n")})
    assert "my.txt, line 2" in filed.text(".receipt")
    assert [job["total"] for job in lite.every("/jobs")] == [1, 2]


def test_what_was_typed_outlasts_the_session(served):
    visitor, typed = Visitor(served), {"names": "bücher.test\nb.test", "note": MARKUP}
    form = visitor.open("/overrides", name="b")
    served.store.write(lambda connection: connection.execute(update(sessions).values(expires_at=0)))
    sign_in = form.press("Block", **typed).press("Sign in", token="pxs_wrong")
    assert "unknown" in sign_in.text("#mistake")
    for _ in range(2):  # as a double click does
        page = sign_in.press("Sign in", token=visitor.token)
        assert "session had ended" in page.text("#mistake")
        assert {name: page.value(name) for name in typed} == typed
    older = form.press("Block", **typed)
    assert "out of date" in older.text("#mistake") and older.value("names") == typed["names"]
    assert in_force(served) == {}
    assert page.press("Block").text(".receipt b") == "Blocked 2 names."


def test_tokens_are_made_listed_revoked_and_audited(served):
    visitor = Visitor(served)
    made = visitor.open("/tokens").press("Make the token", name="anna", scope="submit")
    anna = Visitor(served, token=(secret := made.text("#secret")))
    assert "sign in with an admin token" in anna.open("/tokens").text()
    assert not Visitor(served).open(made.address).text("#secret")
    with served.store.read() as connection:
        assert secret[4:] not in str(connection.execute(select(receipts)).all())
    assert "already a token" in made.press("Make the token", name="anna").text("[name=name] + #mistake")
    question = made.press("Revoke anna")
    assert anna.open("/jobs").text("h1") == "Jobs"
    assert "anna submit just now revoked" in question.press("Revoke it").text("tbody")
    assert anna.open("/jobs").text("h1") == "Sign in"
    events = [(event["action"], event["author"]) for event in served.every("/audit", name="anna")]
    assert events == [("revoke", "admin token"), ("create", "admin token")]
    own = served.client("admin").post("/tokens/revoke", data={"name": "admin token", "sure": "true"})
    assert own.status_code == 409


def test_a_reader_is_told_why_the_buttons_are_missing(scanned):
    visitor = Visitor(scanned, "read")
    for path in ["/jobs/new", QUEUE, "/overrides", "/source?name=forum.test", "/tokens"]:
        assert "Your token has the read scope" in visitor.open(path).text(".needs"), path
