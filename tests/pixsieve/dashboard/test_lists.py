"""Subscribed lists, the brake, and what Sources says that the filters do."""

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import update

from pixsieve.subscriptions.refreshing import refresh_due
from reports.blocklist.subscriptions import Subscription, subscribe
from store.errors import UserError
from store.schema.blocklist import rulings
from tests.support.server import serving, words
from tests.support.verdicts import set_verdicts, sites
from tests.support.web import Reply


def send(server, path, **form):
    reply = server.client("admin").post(path, data={"page": "/lists", **form}, follow_redirects=True)
    return words(LexborHTMLParser(reply.text))


def fetch_lists(server):
    refresh_due(server.store, server.app.state.service.settings)


def standings(server):
    rows = (row.css("td") for row in server.page("/sources").css("tbody tr"))
    return {name.text(): " ".join(state.text(separator=" ").split()) for name, state, *_ in rows}


@pytest.fixture
def open_to_loopback(database_url):
    with serving(database_url, allow_network=["127.0.0.1/32"]) as server:
        yield server


def test_sources_says_what_the_filters_do(served, tmp_path):
    set_verdicts(served.store, "adult", ["parent.test", "spared.test", "ended.test"])
    set_verdicts(served.store, "unknown", ["blog.parent.test", "listed.test", "open.test"])
    allow = {"action": "allow", "targets": ["spared.test", "ended.test"], "expires": "1h"}
    served.api().post("/overrides", json=allow).raise_for_status()
    end = update(rulings).where(rulings.c.target == "ended.test").values(expires_at=1)
    served.store.write(lambda connection: connection.execute(end))
    (file := tmp_path / "county.txt").write_text("listed.test\n")
    subscribe(served.store, Subscription("county", str(file), "command"), "test")
    fetch_lists(served)
    assert standings(served) == {
        "parent.test": "adult",
        "blog.parent.test": "unknown blocked with parent.test",
        "spared.test": "adult allowed",
        "ended.test": "adult",
        "listed.test": "unknown blocked by the list county",
        "open.test": "unknown",
    }
    for row in served.every("/sources"):
        assert row["blocked"] == served.get("/check", name=row["source"])["blocked"], row["source"]
    assert "is blocked by the list “county”" in words(
        served.page("/source", name="listed.test"), "#explanation"
    )


def test_a_list_is_subscribed_to_watched_and_removed(open_to_loopback, web):
    server, url = open_to_loopback, web.add("127.0.0.1", "/secret-key.txt", Reply("listed.test\n"))
    assert "http or https URL" in send(server, "/lists", name="County list", url="/a/path")
    assert "loading" in send(server, "/lists", name="County list", url=url)
    assert "already" in send(server, "/lists", name="county-list", url="https://other.test/")
    fetch_lists(server)
    assert "listed.test" in server.feed().text
    assert words(server.page("/lists"), "#lists .badge") == "current"
    web.add("127.0.0.1", "/secret-key.txt", Reply(status=500))
    send(server, "/lists/refresh", name="county-list")
    with pytest.raises(UserError, match="HTTP 500"):
        fetch_lists(server)
    shown = words(server.page("/lists"))
    assert "The last good version stays in force" in shown and "secret-key" not in shown
    assert "Remove the list county-list?" in send(server, "/lists/remove", name="county-list")
    assert "No subscribed lists" in send(server, "/lists/remove", name="county-list", sure="true")
    assert "listed.test" not in server.feed().text


def test_a_held_change_is_read_and_let_through_but_not_from_an_old_page(served):
    set_verdicts(served.store, "adult", sites(40))
    served.feed()
    set_verdicts(served.store, "unknown", sites(30))
    old = {
        one.attributes["name"]: one.attributes["value"] for one in served.page("/lists").css(".hold input")
    }
    assert "site000.test" in words(served.page("/lists"), ".hold")
    for path in ("/", "/subscribe", "/changes/digest"):
        assert "See what waits" in words(served.page(path)) and "pixsieve export" not in words(
            served.page(path)
        )
    assert standings(served)["site000.test"] == "unknown blocked"
    assert "blocked for now" in words(served.page("/source", name="site000.test"), "#explanation")
    set_verdicts(served.store, "adult", sites(30)[-1:])
    assert "nothing was let through" in send(served, "/lists/confirm", **old)
    assert "site000.test" in served.feed().text
    assert "holds nothing back" in send(served, "/lists/confirm", **old | {"number": 29})
    assert "site000.test" not in served.feed().text
