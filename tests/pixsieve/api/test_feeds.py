"""The lists that filters poll."""

import pytest

from pixsieve.api import feeds
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.publishing import confirm_list, list_text
from store.errors import StoreError
from tests.support.postgres import Postgres
from tests.support.programs import wait_until
from tests.support.server import serving
from tests.support.verdicts import set_verdicts, sites


def names(server, **query):
    return {
        line for line in server.feed(**query).raise_for_status().text.split() if not line.startswith("www.")
    }


def rule(server, action, *targets):
    server.api().post("/overrides", json={"action": action, "targets": targets}).raise_for_status()


def test_every_format_has_the_text_of_its_export(lite):
    set_verdicts(lite.store, "adult", sites(3))
    rule(lite, "allow", "ok.site000.test")
    for format in ListFormat:
        exported, _ = list_text(lite.store, format)
        assert lite.feed(format).text == exported.text
        assert {part: lite.feed(format, part=part).text for part in exported.parts} == exported.parts
    assert "||site001.test^" in lite.feed("adblock").text
    assert lite.feed("adblock", part="other").status_code == 404


def test_an_unchanged_list_is_a_304_and_a_changed_one_is_not(served):
    set_verdicts(served.store, "adult", sites(3))
    etag = served.feed().headers["ETag"]
    set_verdicts(served.store, "clean", ["unrelated.test"])
    for header in (etag, f"W/{etag}", f'"other", {etag}'):
        reply = served.feed(headers={"If-None-Match": header})
        assert (reply.status_code, reply.content, reply.headers["ETag"]) == (304, b"", etag)
    assert served.client("feed").head("/feeds/domains").headers["ETag"] == etag
    rule(served, "allow", "site001.test")
    assert served.feed(headers={"If-None-Match": etag}).status_code == 200
    assert names(served) == {"site000.test", "site002.test"}


def test_a_new_verdict_reaches_the_feed(served):
    assert names(served) == set()
    set_verdicts(served.store, "adult", ["new.test"])
    assert wait_until(lambda: names(served)) == {"new.test"}


def test_approved_only_leaves_the_verdicts_out(lite):
    set_verdicts(lite.store, "adult", ["judged.test"])
    rule(lite, "block", "approved.test")
    assert names(lite, approved_only=True) == {"approved.test"}


def test_a_mass_change_waits_behind_the_brake(served):
    set_verdicts(served.store, "adult", sites(40))
    assert names(served) == set(sites(40))
    set_verdicts(served.store, "unknown", sites(30))
    assert served.get("/check", name="site000.test")["held"]
    wait_until(lambda: names(served) == set(sites(40)) and "take 30 off" in served.page("/").text())
    for path in ("/", "/subscribe"):
        assert "take 30 off a list of 40" in served.page(path).text()
    confirm_list(served.store, "operator")
    assert names(served) == set(sites(40)[30:])


def test_health_fails_while_a_feed_cannot_be_built(lite, monkeypatch):
    def health():
        return lite.client().get("/health").status_code

    monkeypatch.setattr(feeds, "REHEARSAL_SECONDS", -1)
    set_verdicts(lite.store, "adult", ["site.test", "not a/name", "*.test"])
    assert (names(lite), health()) == ({"site.test"}, 200)
    with lite.store.transaction() as connection:
        connection.exec_driver_sql("ALTER TABLE pictures RENAME TO gone")
    assert health() == 503
    set_verdicts(lite.store, "adult", ["new.test"])
    assert names(lite) == {"site.test"}
    with lite.store.transaction() as connection:
        connection.exec_driver_sql("ALTER TABLE gone RENAME TO pictures")
    wait_until(lambda: health() == 200 and names(lite) == {"site.test", "new.test"})


def test_an_outage_gives_an_error_and_never_an_empty_list():
    with Postgres() as postgres, serving(postgres.new_database()) as server:
        set_verdicts(server.store, "adult", sites(3))
        good = server.feed().text
        postgres.stop()
        for reply in (
            server.feed(),
            server.feed("rpz"),
            server.client().get("/health"),
            server.client("feed").get("/"),
        ):
            assert reply.status_code == 503
            assert str(postgres.port) not in reply.text
        postgres.start()
        wait_until(lambda: server.feed().status_code == 200)
        assert server.feed().text == good != ""


def test_a_list_that_cannot_be_read_is_the_last_good_one_or_an_error(lite):
    set_verdicts(lite.store, "adult", sites(3))
    good = lite.feed().text
    with lite.store.transaction() as connection:
        connection.exec_driver_sql("DROP TABLE entry_urls")
    with pytest.raises(StoreError):
        list_text(lite.store, "domains")
    assert lite.feed().text == good
    assert lite.feed(approved_only=True).status_code == 503
