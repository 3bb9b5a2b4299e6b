"""Other people's lists: loading them, their place among the rules, and the brake in front of them."""

import gzip
import json
import select
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pixsieve.settings import Settings
from pixsieve.subscriptions import reading
from pixsieve.subscriptions.refreshing import follow_settings, refresh, refresh_due
from reports.audit import audit_trail
from reports.blocklist import name_set
from reports.blocklist.check import check
from reports.blocklist.coverage import ruled_or_listed
from reports.blocklist.formats import FORMATS, render
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.listings import Listings, Version
from reports.blocklist.overrides import set_overrides
from reports.blocklist.publishing import confirm_list, published_list, whole_rules
from reports.blocklist.rules import Rules
from reports.blocklist.rulings import Action
from reports.blocklist.subscriptions import Subscription, list_subscriptions, subscribe, unsubscribe
from reports.blocklist.targets import parse_target, url_of
from reports.changes.record import read_changes
from scheduler.upkeep.rechecks import is_mixed, recheck_items
from store.errors import UserError
from store.names.source_names import SourceNamer
from tests.support.certificates import Certificate
from tests.support.programs import wait_until
from tests.support.server import serving
from tests.support.verdicts import set_verdicts, sites, store_of
from tests.support.web import Reply, Web

SECRET = "s3cr3t"


@pytest.fixture
def publisher():
    """A server whose `reply` is a status, a body and headers. It notes each request's headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, headers = server.reply
            server.requests.append(self.headers)
            self.send_response(304 if self.headers["If-None-Match"] == headers.get("ETag", "") else status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply = [], (200, b"a.test\n", {})
        server.url = f"http://ann:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}/list?key={SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def load(store, path, lines, name="vendor", **options):
    path.write_text("\n".join(lines))
    subscribe(store, Subscription(name, str(path), "command"), "ann")
    refresh(store, Settings(), name, "ann", **options)


def blocked(store, *names):
    """By the published list, with which `check` must agree."""
    rules = published_list(store).rules
    with store.snapshot() as connection:
        said = [name for name in names if check(connection, name)["blocked"]]
    assert said == [name for name in names if rules.for_name(name).blocked]
    return said


def test_a_list_stands_under_rulings_and_above_verdicts_and_is_one_change(store, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "RUN_LINES", 100)
    set_verdicts(store, "clean", ["clean.test"])
    set_verdicts(store, "adult", ["bad.big.test"])
    set_verdicts(store, "mixed", ["site001.test", "mixed.test"])
    set_overrides(store, Action.ALLOW, [parse_target("health.test")], author="ann")
    lines = [f"||{name}^" for name in [*sites(700), "clean.test", "health.test", "big.test", "blogspot.com"]]
    load(store, tmp_path / "list", [*lines, "@@||ok.big.test^", "@@||bad.big.test^", "||x.test^$script"])
    shut = ["site699.test", "a.site000.test", "clean.test", "big.test", "bad.big.test"]
    open_ = ["health.test", "ok.big.test", "blogspot.com", "x.test", "site700.test"]
    assert blocked(store, *shut, *open_) == shut
    assert "||big.test^$denyallow=ok.big.test\n" in published_list(store).text("adguard").text
    with store.snapshot() as connection:
        assert check(connection, "www.site350.test")["why"] == "the subscribed list vendor has site350.test"
        assert ruled_or_listed(connection, [*sites(701), *shut, *open_]) == {
            *sites(700),
            *shut,
            "health.test",
        }
        [row] = list_subscriptions(connection)
        assert (row["entries"], row["left_out"]) == (705, 2)
        assert "line 704: blogspot.com is shared by many unrelated sites" in row["remarks"]
        assert [one["action"] for one in audit_trail(connection)][:3] == ["update", "subscribe", "allow"]
        assert [one["name"] for one in read_changes(connection)] == ["bad.big.test", "vendor"]
    assert [item.host for item in recheck_items(store, is_mixed())] == ["mixed.test"]
    load(store, tmp_path / "other", ["ok.big.test", "https://x.test/gallery/"], "other")
    assert blocked(store, "ok.big.test", "x.test", "x.test/gallery/1") == ["ok.big.test", "x.test/gallery/1"]


def test_only_a_persons_allow_opens_a_name_in_the_filters_other_lists(store, tmp_path):
    excepted = ["ok.big.test", "big.test/advice"]
    load(store, tmp_path / "list", ["||big.test^", *(f"@@||{name}^" for name in excepted)])

    def opened_in(name):
        with store.snapshot() as connection:
            answer = check(connection, name)
        assert not answer["blocked"]
        return answer, {one["filter"] for one in answer["filters"] if not one["blocked"]}

    overriding = {"rpz", "unbound", "dnsmasq", "adblock", "ut1"}
    for format in overriding:
        text = "".join(published_list(store).text(format).parts.values())
        assert "big.test" in text and not any(name in text for name in excepted), format
    for name in ("ok.big.test", "big.test/advice/1"):
        answer, filters = opened_in(name)
        assert answer["partly"] and "squid+squid-urls" in filters and filters.isdisjoint(overriding)
    assert "`pixsieve allow ok.big.test` opens it everywhere" in opened_in("ok.big.test")[0]["why"]
    set_overrides(store, Action.ALLOW, list(map(parse_target, excepted)), author="ann")
    assert opened_in("ok.big.test")[1] >= overriding
    assert "ut1" in opened_in("big.test/advice/1")[1]


def test_the_brake_holds_a_list_that_shrinks_also_in_steps_and_nothing_else(store, tmp_path):
    names, path = sites(100), tmp_path / "list"
    load(store, path, names)
    assert blocked(store, names[0]) == names[:1]
    load(store, path, names[20:])
    load(store, path, names[40:])
    set_verdicts(store, "adult", ["new.test"])
    assert blocked(store, names[0], names[30], "new.test") == [names[30], "new.test"]
    assert "vendor would take 40 off a list of 100" in published_list(store).held
    confirm_list(store, "ann", "subscription/vendor")
    assert blocked(store, names[30], names[50]) == [names[50]]
    assert "take 60 off" in unsubscribe(store, "vendor", "ann")
    assert blocked(store, names[50]) == [names[50]]
    confirm_list(store, "ann")
    assert (blocked(store, names[50]), published_list(store).held) == ([], None)
    with store.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM subscribed_blocks").scalar() == 0


def test_a_failed_download_keeps_the_last_version_and_shows_no_secret(pixsieve, publisher):
    publisher.reply = 200, gzip.compress(b"0.0.0.0 a.test\n"), {"ETag": '"1"'}
    said = pixsieve.run("subscriptions", "add", "vendor", publisher.url).stderr
    store = store_of(pixsieve)
    refresh(store, Settings(), "vendor", "")
    assert [one["If-None-Match"] for one in publisher.requests] == [None, '"1"']
    assert publisher.requests[0]["Authorization"].startswith("Basic ")
    for *reply, why in [
        (503, b"", {}, "HTTP 503"),
        (200, b"# nothing\n", {}, "blocks nothing"),
        (200, b"<html>Sign in</html>", {}, "HTML"),
        (200, b"b.test\n", {"Content-Length": 100}, "download failed"),
        (200, b"b.test\n!!\n?\n=\n%\n", {}, "most of its lines"),
        (200, gzip.compress("\n".join(sites(5000)).encode())[:-200], {}, "could not be refreshed"),
        (302, b"", {"Location": publisher.url}, "redirects more"),
    ]:
        publisher.reply = reply
        with pytest.raises(UserError, match=why) as caught:
            refresh(store, Settings(), "vendor", "")
        said += str(caught.value)
    assert pixsieve.run("squid-helper", input="x.a.test\nb.test\n").stdout.split() == ["OK", "ERR"]
    for command in (["subscriptions", "list"], ["audit"]):
        said += json.dumps(pixsieve.json(*command))
    assert "redirects more" in said and SECRET not in said
    pixsieve.run("export", "rpz", "-o", "zone")
    assert (pixsieve.folder / "zone").read_text().endswith("\na.test CNAME .\n*.a.test CNAME .\n")
    pixsieve.run("export", "rpz", "-o", "zone", "--exit-code", code=3)
    cache = {"PIXSIEVE_CACHE_DIR": str(pixsieve.folder / "cache")}
    with pixsieve.start("squid-helper", stdin=subprocess.PIPE, env=cache):
        wait_until(lambda: list(pixsieve.folder.glob("cache/list-*.z")))
    with store.transaction() as connection:
        connection.exec_driver_sql("ALTER TABLE entries RENAME TO gone")
    assert pixsieve.run("squid-helper", input="x.a.test\n", env=cache).stdout == "OK\n"


def test_a_list_comes_over_https_with_a_private_authority_directly_and_through_a_proxy(pixsieve, web):
    store, root = store_of(pixsieve), Certificate("root")
    (ca_file := pixsieve.folder / "ca.pem").write_bytes(root.pem)

    def fetch(host, **options):
        url = secure.add(host, "/list", Reply(f"from-{host}.example\n"))
        subscribe(store, Subscription("vendor", url, "command"), "ann")
        refresh(store, Settings(**options), "vendor", "ann", confirmed=True)
        return blocked(store, f"from-{host}.example")

    def tunnel(request):
        request.begin(200, {})
        with socket.create_connection(("127.0.0.1", secure.port)) as far:
            other = {far: request.connection, request.connection: far}
            while data := (end := select.select(other, [], [])[0][0]).recv(65536):
                other[end].sendall(data)

    with Web(Certificate("lists", root, hosts=["localhost", "lists.test"]).server_context()) as secure:
        with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch("localhost")
        assert fetch("localhost", ca_file=ca_file)
        web.add("lists.test", "*", tunnel)
        assert fetch("lists.test", ca_file=ca_file, proxy=f"http://ann:{SECRET}@127.0.0.1:{web.port}")
    assert web.log[0].headers["Proxy-Authorization"].startswith("Basic ")


def test_the_api_cannot_name_a_file_or_an_internal_address(pixsieve, publisher):
    with serving(pixsieve.database_url) as server:
        api, path = server.api(), "/subscriptions/vendor"
        assert api.put(path, json={"url": str(pixsieve.folder)}).status_code == 422
        assert server.api("submit").put(path, json={"url": publisher.url}).status_code == 403
        assert SECRET not in api.put(path, json={"url": publisher.url}).raise_for_status().text
        with pytest.raises(UserError, match="no public address"):
            refresh_due(server.store, Settings())
        assert publisher.requests == []
        api.post(f"{path}/refresh").raise_for_status()
        for _ in range(2):
            refresh_due(server.store, Settings(allow_network="127.0.0.1/32"))
        assert (len(publisher.requests), server.feed("dnsmasq").text) == (1, "local=/a.test/\n")
        assert server.get("/check", name="a.test")["list"] == "vendor"
        assert "empty a list of 1" in api.delete(path).json()["held"]
        [hold] = server.get("/brake")
        assert api.post("/brake/confirm", json={"id": hold["id"]}).json() == []
        assert (server.get("/subscriptions"), server.feed("domains").text) == ([], "")


def test_a_list_follows_the_settings_that_name_it(store, tmp_path):
    (path := tmp_path / "list").write_text(".a.test\n")
    (tmp_path / "list.allow").write_text(".ok.a.test\n")
    follow_settings(store, [Subscription("vendor", str(path), "settings")])
    refresh_due(store, Settings())
    assert blocked(store, "a.test", "ok.a.test") == ["a.test"]
    follow_settings(store, [])
    assert "Ending the subscription vendor" in published_list(store).held
    follow_settings(store, [Subscription("vendor", str(path), "settings")])
    assert (blocked(store, "a.test"), published_list(store).held) == (["a.test"], None)


def test_the_quick_look_for_shared_hosts_misses_none():
    namer = SourceNamer(["cdn*.test", "deep.down.example subdomain"])
    names = ["cdn7.test", "a.cdn7.test", "down.example", "co.uk", "x.ck", "github.io", "test", "blogspot.com"]
    assert all(namer.is_shared(name) and namer.may_be_shared(name) for name in names)
    assert not namer.may_be_shared("www.site.example")


HOSTS = ["a.test", "b.a.test", "c.b.a.test", "d.a.test", "a-b.test", "ba.test", "z.test", "y.z.test"]
hosts = st.sampled_from(HOSTS)
names = hosts | hosts.map("https://{}/x".format)
few = st.lists(hosts, max_size=2, unique=True)


@settings(max_examples=150)
@given(
    st.dictionaries(st.sampled_from("pq"), st.dictionaries(names, st.sampled_from([True, True, False]))),
    st.builds(Verdicts, few),
    st.builds(Overrides, few, few, sparing=few),
)
def test_names_kept_in_blocks_give_the_same_lists_as_names_that_are_all_weighed(lists, verdicts, overrides):
    def line(name, is_blocked):
        if "/" in name:
            return name_set.line_for(url_of(name).host, is_blocked, name)
        return name_set.key_for(name) if is_blocked else name_set.line_for(name, False)

    whole = {}
    for title, entries in lists.items():
        lines = sorted(line(*entry) for entry in entries.items())
        blocks = ["\n".join(["", *lines[at : at + 2], ""]) for at in range(0, len(lines), 2)]
        whole[title] = Version(1, name_set.NameSet(blocks))
    split, plain = (
        whole_rules(verdicts, overrides, [], whole),
        Rules(verdicts, overrides, [], Listings(lists)),
    )
    for name in (f"{start}{host}{path}" for host in HOSTS for start in ("", "n.") for path in ("", "/x/y")):
        assert split.for_name(name).blocked == plain.for_name(name).blocked, name
    for format in FORMATS:
        one, other = (render(format, rules) for rules in (split, plain))
        assert one.entries == other.entries, format
        for part in one.names:
            assert sorted(one.parts[part].split("\n")) == sorted(other.parts[part].split("\n")), format
