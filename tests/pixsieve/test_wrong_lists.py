"""From one scan to lists that hold nothing wrong, through the command line, the API and the dashboard."""

import hashlib
from types import SimpleNamespace

import pytest
from selectolax.lexbor import LexborHTMLParser

from reports.blocklist.list_formats import ListFormat
from tests.support.clock import YEAR
from tests.support.server import serving
from tests.support.verdicts import set_verdicts, store_of
from tests.support.web import Web, page

SECRET = "s3cr3t"


@pytest.fixture(scope="module")
def scanned(new_pixsieve, faces, ordinary):
    pixsieve = new_pixsieve()
    pixsieve.run("policy", "set", "--flag", "face", "--shared-host", "social.test /u/*")
    with Web() as web:
        linked = web.photos("cams.blocked.test", ordinary[:40])
        tenant = web.photos("social.test", faces[:4], "/u/dora/")
        paths = ["/a.jpg?token={}", "/get?id=7&sig={}", "/download?token={}", "/b.jpg?w=2&X-Amz-Signature={}"]
        signed = [
            web.add("cdn.test", path.format(SECRET), face)
            for path, face in zip(paths, faces[4:8], strict=True)
        ]
        inputs = [web.site("blocked.test", faces[10:34]), web.site("health.blocked.test", ordinary)]
        inputs += [web.add("blog.test", "/", page(linked)), *linked[:35], *tenant, *signed]
        pixsieve.run("scan", *inputs, *web.options)
    with serving(pixsieve.database_url) as server:
        yield SimpleNamespace(pixsieve=pixsieve, server=server, tenant=tenant, signed=signed)


def test_a_mixed_tenant_has_its_urls_listed(scanned):
    assert scanned.server.get("/sources/social.test/u/dora")["verdict"] == "mixed"
    assert set(scanned.tenant) < set(scanned.server.feed("urls").text.split())
    assert scanned.pixsieve.json("check", scanned.tenant[0])["blocked"]
    assert scanned.server.client().get("/health").status_code == 200


def test_only_a_fair_sample_earns_an_exception(scanned):
    assert scanned.server.feed("squid", part="allow").text == "# pixsieve: allow\n.health.blocked.test\n"
    assert scanned.server.get("/check", name="cams.blocked.test")["blocked"]
    assert scanned.server.feed("adblock", part="allow").text == "! pixsieve: allow\n"


def test_no_list_shows_a_signature(scanned, tmp_path):
    texts = [scanned.server.feed(format).raise_for_status().text for format in ListFormat]
    texts.append(scanned.server.feed("ut1", part="adult/urls").text)
    texts.append(scanned.pixsieve.run("export", "urls", "--diff", "-o", tmp_path / "new").stdout)
    assert not [text for text in texts if SECRET in text]
    listed = [
        line.split("/", 3)[3] for line in scanned.server.feed("urls").text.split() if "cdn.test" in line
    ]
    assert listed == ["a.jpg", "b.jpg?w=2", "get?id=7"]
    assert all(scanned.server.get("/check", name=url)["blocked"] for url in scanned.signed)


def test_every_door_asks_before_other_names_change(scanned):
    done = scanned.pixsieve.run("allow", "social.test", code=1)
    assert "social.test/u/dora" in done.stdout and "--yes" in done.stderr and "--only" in done.stderr
    reply = scanned.server.api().post("/overrides", json={"action": "block", "targets": ["blocked.test"]})
    assert (reply.status_code, reply.json()["changes"][0]["name"]) == (409, "health.blocked.test")
    form = {"action": "allow", "target": "social.test", "back": "/review"}
    asked = LexborHTMLParser(scanned.server.client("admin").post("/overrides", data=form).text)
    assert "social.test/u/dora" in asked.css_first("tbody").text()
    assert scanned.server.every("/overrides") == []
    form = {one.attributes["name"]: one.attributes["value"] or "" for one in asked.css("main input")}
    assert scanned.server.client("admin").post("/overrides", data=form | {"reach": "only"}).status_code == 303
    assert [row["target"] for row in scanned.server.every("/overrides")] == ["social.test"]
    assert scanned.tenant[0] in scanned.server.feed("urls").text


def test_every_door_says_what_filters_will_do(lite, pixsieve):
    words = "DNS filters block it. Proxies let it through over HTTP"
    for store in (lite.store, store_of(pixsieve)):
        set_verdicts(store, "adult", ["site.test"])
    assert words in pixsieve.run("allow", "site.test/a/").stderr
    assert "partly" in pixsieve.run("check", "site.test/a/").stdout
    [made] = lite.api().post("/overrides", json={"action": "allow", "targets": ["site.test/a/"]}).json()
    assert words in made["effect"]
    form = {"action": "allow", "target": "site.test/b/"}
    assert words in lite.client("admin").post("/overrides", data=form, follow_redirects=True).text
    assert words in lite.page("/overrides", check="site.test/a/").css_first("#effect").text()


def test_an_images_flag_follows_its_ruling_through_a_step_of_the_clock(pixsieve, web, ordinary, clock):
    url = web.add("site.test", "/known.jpg", ordinary[0])
    clock.rule(pixsieve).run("block", hashlib.sha256(ordinary[0]).hexdigest(), "--expires", "30d")
    pixsieve.run("scan", url, *web.options)
    for offset, outcome in [(YEAR, "clear"), (0, "flagged")]:
        clock.set(offset)
        assert pixsieve.images()[url]["outcome"] == outcome
    assert pixsieve.run("export", "urls").stdout.split() == [url]
