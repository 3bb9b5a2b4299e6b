"""The pages, as HTML."""

from urllib.parse import urlencode

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import update

from reports.summaries.name_search import note_names
from store.schema.access import sessions
from tests.support.server import MARKUP, form_token_in, serving
from tests.support.verdicts import set_verdicts, sites

FORMS = [
    "/sign-out",
    "/jobs/new",
    "/jobs/1/cancel",
    "/overrides",
    "/overrides/undo",
    "/subscribe",
    "/tokens",
    "/tokens/revoke",
]
EMPTY = {
    "/": "Nothing has been scanned yet",
    "/jobs": "No jobs",
    "/sources": "No sources yet",
    "/sources?name=abc": "No source matches",
    "/review": "Nothing to review",
    "/overrides": "No overrides",
    "/audit?name=abc": "No event matches",
}
QUERIES = {
    "/": "period",
    "/sign-in": "back",
    "/jobs": "after",
    "/jobs/1": "reason after",
    "/changes": "kind after",
    "/changes/digest": "days",
    "/sources": "name verdict job sort after",
    "/source": "name",
    "/review": "queue after",
    "/overrides": "check name after done",
    "/audit": "name after",
}


def walk(server, scope):
    """Every page that links lead to."""
    waiting, seen = ["/"], {"/"}
    while waiting:
        yield (page := server.page(waiting.pop(), scope))
        links = {link.attributes["href"] for link in page.css("a")}
        assert all(link.startswith("/") and not link.startswith("//") for link in links)
        waiting += links - seen
        seen |= links


@pytest.mark.parametrize("scope", ["read", "admin"])
def test_every_link_works_and_no_page_loads_or_links_to_anything_crawled(scanned, scope):
    titles = set()
    for page in walk(scanned, scope):
        titles.add(page.css_first("title").text().partition(" · ")[0])
        assert not page.css(
            "img, iframe, object, embed, video, image, [src], [style], #injected, [onmouseover]"
        )
        assert [link.attributes["href"] for link in page.css("link")] == ["data:,"]
        assert scope == "admin" or len(page.css("form[method=post]")) == 1
    assert titles >= {"Overview", "Jobs", "Job 1", "Sources", "faces.test", "Review", "Audit trail", "Feeds"}


def test_markup_shows_as_text(scanned):
    for path in ("/audit", "/overrides", "/sources", "/jobs/1"):
        assert MARKUP in scanned.page(path).css_first("main").text(), path
    of_folder = scanned.page("/source", name=str(scanned.folder))
    assert MARKUP in of_folder.css_first("title").text()
    assert f"{MARKUP}.jpg" in of_folder.css_first("td.url").text()
    assert "/'&lt;onmouseover='x" in scanned.page("/source", name="forum.test").css_first("main").text()


@pytest.mark.parametrize(
    "value", [MARKUP, f"`{MARKUP}`", "", " ", "\0", "\u202e", "%", "-1", "9" * 30, "a" * 9000], ids=range(10)
)
def test_any_query_gives_a_page_and_stays_text(scanned, value):
    for path, fields in QUERIES.items():
        for field in fields.split():
            reply = scanned.client("admin").get(path, params={field: value})
            assert reply.status_code in (200, 404, 422), (path, field)
            assert not LexborHTMLParser(reply.text).css("#injected")
            assert "\u202e" not in reply.text


def test_a_sources_page_draws_its_share_bounds_and_scores(scanned):
    source, page = scanned.get("/sources/faces.test"), scanned.page("/source", name="faces.test")
    band, dot = page.css_first(".interval rect").attributes, page.css_first(".interval circle").attributes
    assert (band["x"], dot["cx"]) == (f"{source['lower']:.2%}", "100.00%")
    bars = [title.text().split() for title in page.css(".chart rect title")]
    assert sum(int(bar[3]) for bar in bars) == len(page.css("td.url")) >= source["flagged"]
    assert all(float(bar[0]) >= 0.5 for bar in bars)
    assert page.css_first(".ranking td").text() == "face"


def test_an_empty_store_says_what_to_do(lite):
    for path, words in EMPTY.items():
        assert words in lite.page(path).css_first(".empty").text()


def test_long_lists_come_in_pages(lite):
    set_verdicts(lite.store, "adult", sites(60))
    lite.store.write(lambda connection: note_names(connection, sites(60)))
    first = lite.page("/sources?sort=source&verdict=adult")
    second = lite.page(first.css_first("[rel=next]").attributes["href"])
    assert [cell.text() for page in (first, second) for cell in page.css("td.text")] == sites(60)
    assert (
        lite.page("/sources", name="https://www.site007.test/").css_first("td.text").text() == "site007.test"
    )


def test_every_reply_carries_a_strict_policy(lite):
    for scope, path in [
        (None, "/sign-in"),
        (None, "/"),
        ("read", "/"),
        ("read", "/no"),
        ("read", "/api/v1/jobs"),
    ]:
        headers = lite.client(scope).get(path).headers
        policy = dict(part.split(" ", 1) for part in headers["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
        assert not any(word in str(policy) for word in ("unsafe", "*", "http"))
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


def test_a_form_needs_the_token_of_its_own_session_and_site(lite):
    (client, csrf), (_, other) = lite.session(), lite.session()
    form = {"action": "block", "target": "site.test", "inputs": "site.test", "name": "new"}
    for path in FORMS:
        for sent, site in [("", "same-origin"), (other, "same-origin"), ("é", "none"), (csrf, "same-site")]:
            reply = client.post(path, data={**form, "csrf": sent}, headers={"Sec-Fetch-Site": site})
            assert (reply.status_code, "This form" in reply.text) == (403, True), path
    assert lite.every("/overrides") == lite.every("/jobs") == []
    assert [event["target"] for event in lite.every("/audit")] == ["admin token"]
    assert client.post("/overrides", data={**form, "csrf": csrf}).status_code == 303
    assert lite.new_client().post("/sign-in", data={"token": lite.token("admin")}).status_code == 403


def test_signing_in_sets_a_new_cookie_that_scripts_cannot_read(pixsieve):
    with serving(pixsieve.database_url) as server:
        client = server.new_client()
        form = {"csrf": form_token_in(client.get("/sign-in")), "back": "/review"}
        before = client.cookies["pixsieve_sign_in"]
        for token in ("pxs_wrong", server.token("feed")):
            assert client.post("/sign-in", data={**form, "token": token}).status_code == 403
        reply = client.post("/sign-in", data={**form, "token": f" {server.token('read')}\n"})
        assert reply.headers["Location"] == "/review"
        assert "HttpOnly" in reply.headers["Set-Cookie"] and "SameSite=lax" in reply.headers["Set-Cookie"]
        assert client.cookies["pixsieve_session"] != before
    with serving(pixsieve.database_url, public_url="https://sieve.example") as server:
        assert "Secure" in server.client().get("/sign-in").headers["Set-Cookie"]
        assert "https://sieve.example/feeds/rpz?token=TOKEN" in server.page("/subscribe").text()


@pytest.mark.parametrize(
    "back", ["https://other.example/", "//other.example", "/\\other.example", "/\t/other.example"]
)
def test_a_form_never_leads_to_another_site(lite, back):
    reply = lite.client("admin").post(
        "/overrides", data={"action": "allow", "target": "a.test", "back": back}
    )
    assert reply.headers["Location"].startswith("/?done=")


def test_a_session_ends_on_signing_out_and_by_itself(lite):
    (first, csrf), (second, _) = lite.session(), lite.session()
    stolen = {"Cookie": f"pixsieve_session={first.cookies['pixsieve_session']}"}
    first.post("/sign-out", data={"csrf": csrf})
    assert lite.new_client().get("/jobs", headers=stolen).status_code == 303
    assert second.get("/jobs").status_code == 200
    lite.store.write(lambda connection: connection.execute(update(sessions).values(expires_at=0)))
    assert second.get("/jobs").headers["Location"] == f"/sign-in?{urlencode({'back': '/jobs'})}"
