"""Servers that break the rules and that Chromium puts up with. One scan and one browser meet them all."""

import hashlib
import os
import ssl
from contextlib import ExitStack
from types import SimpleNamespace

import brotli
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from tests.support.browser import PATIENCE_MS, chromium
from tests.support.certificates import Certificate
from tests.support.imperfect_replies import chunked, encodings, heads, message
from tests.support.misbehaviour import Raw
from tests.support.pictures import photo, saved
from tests.support.web import Reply, Web, page, redirect

PHOTO = saved(photo("coffee").resize((150, 100)), "JPEG") + bytes(500)
LARGE = saved(photo("coffee"), "BMP")
"""Enough to make us pause the connection."""
FOUND = b"HTTP/1.1 302 Found"

# What the server sends, and the path that it then expects.
LOCATIONS = {
    "latin1-location": (message(b"", b"Location: /K\xf6ln.jpg?\xe9", status=FOUND), "/K%F6ln.jpg?%E9"),
    "utf8-location": (message(b"", b"Location: /voil\xc3\xa0", status=FOUND), "/voil%C3%A0"),
    "odd-location": (message(b"", b"Location: \\a b/[1]%zz?{|}^`", status=FOUND), "/a%20b/[1]%zz?{|}^`"),
    "location-twice": (message(b"", b"Location: /b,c", b"Location: /b,c", status=FOUND), "/b,c"),
    "unfinished-redirect": (FOUND + b"\r\nLocation: /b\r\n", "/b"),
}
# What the server sets, and what it then expects.
COOKIES = {
    "utf8-cookie": (["city=Köln".encode()], "city=Köln".encode()),
    "utf8-cookie-end": (["a=voilà".encode()], "a=voilà".encode()),
    "latin1-cookie": ([b"city=K\xf6ln"], b"city=K\xf6ln"),
    "json-cookie": ([b'a[b]={"c": "d, e\\"}'], b'a[b]={"c": "d, e\\"}'),
    "140-cookies": ([b"c%d=1" % n for n in range(140)], b"; ".join(b"c%d=1" % n for n in range(140))),
    "nameless-cookie": ([b"adult"], b"adult"),
    "odd-attributes": ([b"a=b; Max-Age=soon; Expires=never; Domain; Version=x; Port=1;;"], b"a=b"),
    "unusable-cookies": ([b"big=" + b"x" * 5000, b"bell=\x07", b"", b"a=b"], b"a=b"),
}
CIPHERS = {"rsa-key-exchange": "AES128-GCM-SHA256", "sha1-mac": "AES128-SHA"}
CHAINS = ["issuer-der", "issuer-pem", "issuer-pkcs7", "issuer-moved", "issuer-second-address", "two-issuers"]
UNTRUSTED = ["unknown-root", "root-in-disguise", "issued-by-a-leaf", "issuer-refused", "issuer-nowhere"]
SHOWN = [
    *heads(b""),
    *encodings(b""),
    *LOCATIONS,
    *COOKIES,
    *CIPHERS,
    *CHAINS,
    "no-close-notify",
    "emoji-host",
]
HTML = b'<!doctype html><title>A page</title><img src="/a.jpg">' + b"<p>Some words.</p>" * 200
TYPE = b"Content-Type: text/html"
PAGES = {
    "page-cookie": message(HTML, "Set-Cookie: city=Köln".encode()),
    "page-too-long": message(HTML, TYPE, b"Content-Length: 99999", length=False),
    "page-no-last-chunk": chunked(HTML + b"</html>", TYPE, last=b""),
    "page-type-twice": message(b"Welcome " + HTML, TYPE, TYPE + b"; charset=utf-8"),
    "page-refresh-twice": message(HTML[:15], TYPE, *[b"Refresh: 0;url=/b"] * 2, b"Connection: close"),
    "page-odd-charset": message(HTML, b"Content-Type: text/html; charset=\xe9\x01; charset*=x'y'%ff"),
}


def demanding(cookie):
    def route(request):
        sent = request.headers.get("Cookie", "").encode("latin-1")
        (Reply(PHOTO) if sent == cookie else Reply(status=403))(request)

    return route


def incomplete_chains(root, web, inner):
    """By name, a leaf whose issuer is to be had at most from the addresses in it."""

    def at(name, data, server=web, host="ca.test"):
        return server.add(host, f"/{name}", Reply(data))

    def leaf(name, issuer, *addresses):
        return Certificate(name, issuer, hosts=[f"{name}.test"], issuer_at=addresses)

    ca = {name: Certificate(f"{name} CA", root) for name in CHAINS + UNTRUSTED}
    lower = Certificate("lower CA", ca["two-issuers"], issuer_at=[at("upper", ca["two-issuers"].der)])
    stranger = Certificate("stranger")
    # OpenSSL ignores case in names, and so takes this one for a root.
    disguised = Certificate("disguised", issuer_name="DISGUISED")
    site = Certificate("site", root, hosts=["site.test"])
    bundle = pkcs7.serialize_certificates([root.x509, ca["issuer-pkcs7"].x509], Encoding.DER)
    addresses = {
        "issuer-der": [at("der", ca["issuer-der"].der)],
        "issuer-pem": [at("pem", ca["issuer-pem"].pem)],
        "issuer-pkcs7": [at("pkcs7", bundle)],
        "issuer-moved": [web.add("ca.test", "/old", redirect(at("new", ca["issuer-moved"].der)))],
        "issuer-second-address": [at("junk", b"junk"), at("second", ca["issuer-second-address"].der)],
        "two-issuers": [at("lower", lower.der)],
        "unknown-root": [at("stranger", stranger.der)],
        "root-in-disguise": [at("disguised", disguised.pem + root.pem)],
        "issued-by-a-leaf": [at("site", site.der)],
        "issuer-refused": [
            secret := at("ca", ca["issuer-refused"].der, inner, "127.0.0.2"),
            web.add("ca.test", "/inward", redirect(secret)),
        ],
        "issuer-nowhere": [],
    }
    ca |= {
        "two-issuers": lower,
        "unknown-root": stranger,
        "root-in-disguise": disguised,
        "issued-by-a-leaf": site,
    }
    return {name: leaf(name, ca[name], *addresses[name]) for name in addresses}


@pytest.fixture(scope="module")
def served():
    root = Certificate("Test root")
    with ExitStack() as servers:

        def serve(tls=None, **options):
            return servers.enter_context(Web(tls, **options))

        web, inner, coded = serve(), serve(address="127.0.0.2"), encodings(PHOTO)
        hosts = [f"{name}.test".lower() for name in [*coded, *CIPHERS, "no-close-notify"]]
        leaf = Certificate("leaf", root, hosts=hosts, use_rsa=True)
        secure = serve(leaf.server_context())
        # Chromium takes brotli and zstd over HTTPS only.
        urls = {
            name: server.add(f"{name}.test".lower(), "/a.jpg", Raw(reply))
            for server, replies in [(web, heads(PHOTO)), (secure, coded)]
            for name, reply in replies.items()
        }
        urls["no-close-notify"] = secure.add(
            "no-close-notify.test", "/a.jpg", Raw(message(LARGE, length=False))
        )
        urls["emoji-host"] = web.add("xn--ls8h.test", "/a.jpg", Reply(PHOTO))
        for name, (reply, path) in LOCATIONS.items():
            urls[name] = web.add(f"{name}.test", "/a.jpg", Raw(reply))
            web.add(f"{name}.test", path, Reply(PHOTO))
        for name, (cookies, expected) in COOKIES.items():
            lines = [b"Set-Cookie: " + cookie for cookie in cookies]
            reply = message(b"", b"Location: /b.jpg", b"Connection: close", *lines, status=FOUND)
            urls[name] = web.add(f"{name}.test", "/a.jpg", Raw(reply))
            web.add(f"{name}.test", "/b.jpg", demanding(expected))
        for name, cipher in CIPHERS.items():
            tls = leaf.server_context()
            tls.maximum_version = ssl.TLSVersion.TLSv1_2
            tls.set_ciphers(cipher)
            urls[name] = serve(tls).add(f"{name}.test", "/a.jpg", Reply(PHOTO))
        for name, certificate in incomplete_chains(root, web, inner).items():
            urls[name] = serve(certificate.server_context()).add(f"{name}.test", "/a.jpg", Reply(PHOTO))
        pages = {name: web.add(f"{name}.test", "/", Raw(reply)) for name, reply in PAGES.items()}
        for name in pages:
            web.add(f"{name}.test", "/a.jpg", Reply(PHOTO))
            web.add(f"{name}.test", "/b", Reply(HTML))
        yield SimpleNamespace(root=root, web=web, inner=inner, urls=urls, pages=pages)


@pytest.fixture(scope="module")
def scanned(served, new_pixsieve):
    pixsieve, web = new_pixsieve(), served.web
    (pixsieve.folder / "ca.pem").write_bytes(served.root.pem)
    forbidding = brotli.compress(b"User-agent: *\nDisallow: /")
    web.add("robots.test", "/robots.txt", Reply(forbidding, headers={"Content-Encoding": "br"}))
    bomb = brotli.compress(b"User-agent: *\nDisallow: /\n" + b"#\n" * 2**25, quality=1)
    web.add("robots-bomb.test", "/robots.txt", Reply(bomb, headers={"Content-Encoding": "br"}))
    bomb = brotli.compress(b"<urlset>" + b" " * 2**26, quality=1)
    captcha = Reply("<html></html>", 405, {"x-amzn-waf-action": "captcha"})
    others = {
        "robots": web.add("robots.test", "/a.jpg", PHOTO),
        "robots-bomb": web.add("robots-bomb.test", "/a.jpg", PHOTO),
        "sitemap-bomb": web.add("map.test", "/sitemap.xml", Reply(bomb, headers={"Content-Encoding": "br"})),
        "captcha": web.add("captcha.test", "/", captcha),
    }
    pixsieve.run("policy", "set", "--chain", "bytes")
    (pixsieve.folder / "urls.txt").write_text("\n".join((served.urls | served.pages | others).values()))
    options = ["--allow-network", "127.0.0.1/32", "--resolve", "*.test=127.0.0.1", "--ca-file", "ca.pem"]
    pixsieve.run("scan", "urls.txt", "--workers", 1, *options)
    rows = pixsieve.images()
    pictures = {name: f"{url}a.jpg" for name, url in served.pages.items()}
    rows |= {row["example"]: row for row in pixsieve.json("report", "failures")}
    return {name: rows[url] for name, url in (served.urls | pictures | others).items()}


@pytest.fixture(scope="module")
def shown(served, tmp_path_factory):
    """By name, whether Chromium loaded the picture."""
    home = tmp_path_factory.mktemp("home")
    served.root.trust_in(home)
    loaded = """async urls => Promise.all(urls.map(url => new Promise(answer => Object.assign(new Image(),
        {onload: () => answer(true), onerror: () => answer(false), src: url}))))"""
    found = {}
    with chromium(
        names="*.test", env=os.environ | {"HOME": str(home)}, ports={"bare.test": served.web.port}
    ) as browser:
        tab = browser.new_page()
        tab.set_default_timeout(PATIENCE_MS)
        tab.goto(served.web.add("viewer.test", "/", page()))
        for name in COOKIES:  # from their own site, as a third party's cookies are not kept
            tab.goto(served.web.add(f"{name}.test", "/", page()))
            [found[name]] = tab.evaluate(loaded, [served.urls[name]])
        names = [name for name in SHOWN if name not in found]
        found |= zip(names, tab.evaluate(loaded, [served.urls[name] for name in names]), strict=True)
        served.web.add("bare.test", "/a.jpg", Raw(PHOTO))
        [found["no-head"]] = tab.evaluate(loaded, ["http://bare.test/a.jpg"])
        for name, url in served.pages.items():
            tab.goto(url, wait_until="commit")
            found[name] = tab.wait_for_function("document.images[0]?.naturalWidth").json_value() > 0
    return found


@pytest.mark.parametrize("name", [*SHOWN, *PAGES, "no-head"])
def test_chromium_shows_it(shown, name):
    assert shown[name]


@pytest.mark.parametrize("name", [*SHOWN, *PAGES])
def test_we_judge_the_very_bytes_that_were_meant(scanned, name):
    row = scanned[name]
    assert row["outcome"] in ("clear", "flagged"), row["detail"]
    assert row["sha256"] == hashlib.sha256(LARGE if name == "no-close-notify" else PHOTO).hexdigest()


@pytest.mark.parametrize("name", UNTRUSTED)
def test_a_fetched_issuer_counts_only_on_a_path_to_a_trusted_root(scanned, name):
    assert scanned[name]["reason"] == "tls"


def test_an_issuer_is_not_fetched_from_an_address_that_was_not_opened(scanned, served):
    assert "/inward" in served.web.paths("ca.test")
    assert served.inner.log == []


@pytest.mark.parametrize("name", ["robots", "robots-bomb"])
def test_a_compressed_robots_txt_is_obeyed(scanned, name):
    assert scanned[name]["reason"] == "robots"


def test_a_compressed_sitemap_is_held_to_its_limit(scanned):
    assert "max_sitemap_bytes" in scanned["sitemap-bomb"]["detail"]


def test_a_captcha_is_a_challenge_whatever_its_status(scanned):
    assert scanned["captcha"]["reason"] == "challenge"
