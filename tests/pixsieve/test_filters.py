"""From a crawl to real queries at real filters, by the recipes of docs/filters.md."""

import signal
from types import SimpleNamespace

import pytest

from reports.blocklist.check import check
from tests.support.filters import Filters
from tests.support.programs import wait_until
from tests.support.verdicts import set_verdicts, store_of
from tests.support.web import Web, page

WHOLE_DOMAINS = ["Unbound with RPZ", "Unbound with local zones", "dnsmasq"]
SQUIDS = ["Squid with lists", "Squid with the helper"]

SEEN = ["flagged.test", "www.flagged.test", "img.flagged.test", "bad.blogs.test", "ordered.test"]
NEVER_SEEN = [
    "new.flagged.test",
    "a.b.c.flagged.test",
    "y.flagged.test",
    "www.y.flagged.test",
    "FLAGGED.test",
]
CLEAN_SUBDOMAIN = "health.flagged.test"
EXCEPTED = ["ok.y.flagged.test", "www.ok.y.flagged.test", CLEAN_SUBDOMAIN]
INNOCENT = ["clean.test", "good.blogs.test", "blogs.test", "files.test", "mixed.test", "notflagged.test"]
OPEN = [*EXCEPTED, *INNOCENT, "flagged.test.example", "test"]


def tenant(web, name, blobs):
    urls = web.photos("files.test", blobs, f"/{name}/")
    pages = [web.add("files.test", f"/{name}/p{n}.html", page(urls[n::4])) for n in range(4)]
    return web.add("files.test", f"/{name}/", page(links=pages))


@pytest.fixture(scope="module")
def crawled(new_pixsieve, faces, ordinary):
    pixsieve = new_pixsieve()
    shared = ["--shared-host", "blogs.test subdomain", "--shared-host", "files.test /*"]
    pixsieve.run("policy", "set", "--flag", "face", *shared)
    with Web() as web:
        inputs = [web.site(host, faces[:24]) for host in ("flagged.test", "bad.blogs.test")]
        inputs += [
            web.site(host, ordinary) for host in ("clean.test", "good.blogs.test", "health.flagged.test")
        ]
        inputs += [tenant(web, "bad", faces[:24]), tenant(web, "badminton", ordinary)]
        inputs += web.photos("img.flagged.test", ordinary[:1])
        inputs += web.photos("mixed.test", faces[:4]) + web.photos("mixed.test", ordinary[:4], "/fine/")
        pixsieve.run("scan", *inputs, *web.options)
        pixsieve.run("allow", "ok.y.flagged.test", "flagged.test/advice", web.url("mixed.test", "/img/3.jpg"))
        pixsieve.run("block", "ordered.test", "192.0.2.7", "2001:db8::7")
        yield SimpleNamespace(pixsieve=pixsieve, web=web)


@pytest.fixture
def filters(crawled):
    with Filters(crawled.pixsieve) as started:
        yield started


@pytest.mark.parametrize("recipe", WHOLE_DOMAINS)
def test_a_resolver_blocks_flagged_sites_with_their_subdomains_and_nothing_else(filters, recipe):
    resolver = filters.resolver(recipe)
    # An exception here would open the name in the operator's other lists, so it takes a person's allow.
    assert list(filter(resolver.blocks, SEEN + NEVER_SEEN + OPEN)) == [*SEEN, *NEVER_SEEN, CLEAN_SUBDOMAIN]


def test_a_hosts_file_blocks_the_names_that_were_seen(filters):
    resolver = filters.resolver("dnsmasq with a hosts file")
    assert list(filter(resolver.blocks, [*SEEN, "new.flagged.test", *OPEN])) == SEEN


@pytest.mark.parametrize("recipe", SQUIDS)
def test_squid_blocks_sites_tenants_and_urls(crawled, filters, recipe):
    web = crawled.web
    proxy = filters.squid(filters.follow(recipe), web)
    blocked, hosts = SEEN + NEVER_SEEN, SEEN + NEVER_SEEN + OPEN
    assert [host for host in hosts if proxy.blocks(web.url(host))] == blocked
    assert [host for host in hosts if proxy.blocks(f"{host}:{web.port}", "CONNECT")] == blocked
    expected = {
        "files.test/bad/": True,
        "files.test/bad/new.jpg?size=2": True,
        "files.test/%62ad/0.jpg": True,
        "files.test/badminton/0.jpg": False,
        "mixed.test/img/0.jpg": True,
        "www.mixed.test/img/1.jpg": True,
        "mixed.test/img/3.jpg": False,
        "mixed.test/fine/0.jpg": False,
        "clean.test/?from=http://mixed.test/img/0.jpg": False,
        "flagged.test/advice/teens.html": False,
        "flagged.test/advice-not": True,
        "192.0.2.7/": True,
        "192.0.2.70/": False,
    }
    assert {
        place: proxy.blocks(f"http://{place.replace('/', f':{web.port}/', 1)}") for place in expected
    } == expected


def test_check_says_what_each_real_filter_does(crawled, filters):
    web, store = crawled.web, store_of(crawled.pixsieve)
    # Not flagged.test.example: squidGuard may block a name that only starts like a listed one.
    places = [f"{host}/" for host in [*SEEN, *NEVER_SEEN, *EXCEPTED, *INNOCENT]]
    places += ["files.test/bad", "files.test/bad/0.jpg", "files.test/BAD/0.jpg", "files.test/badminton/0.jpg"]
    places += [f"mixed.test/img/{end}" for end in ("0.jpg", "0.JPG", "0.jpg?w=1", "0.jpg.html", "3.jpg")]
    places += [
        "a.mixed.test/img/0.jpg",
        "flagged.test/advice/a.html",
        "flagged.test/advice-not",
        "192.0.2.7/",
    ]
    dns = {"rpz": WHOLE_DOMAINS[0], "unbound": WHOLE_DOMAINS[1], "dnsmasq": WHOLE_DOMAINS[2]}
    resolvers = {
        name: filters.resolver(dns.get(name, "dnsmasq with a hosts file")) for name in [*dns, "hosts"]
    }
    proxies = {
        "squid+squid-urls": filters.squid(filters.follow("Squid with lists"), web),
        "ut1": filters.squidguard(filters.follow("squidGuard")),
        "ut1+e2guardian": filters.e2guardian(filters.follow("e2guardian"), web),
    }
    for place in places:
        host, url = place.partition("/")[0], f"http://{place.replace('/', f':{web.port}/', 1)}"
        with store.snapshot() as connection:
            said = {row["filter"]: row for row in check(connection, url)["filters"]}
        done = {name: resolver.blocks(host) for name, resolver in resolvers.items()}
        done |= {name: proxy.blocks(url) for name, proxy in proxies.items()}
        assert {name: said[name]["blocked"] for name in done} == done, place
        tunnel = proxies["squid+squid-urls"].blocks(f"{host}:{web.port}", "CONNECT")
        assert said["squid+squid-urls"]["blocked_in_tunnel"] == tunnel, place


def test_squidguard_and_e2guardian_block_escaped_urls_and_not_their_neighbours(pixsieve, web):
    paths = ["caf%C3%A9.jpg", "%C3%89T%C3%89.PNG", "my%20photo.jpg", "a%23b.jpg", "100%25.jpg", "x%2By.jpg"]
    paths += ["two//slashes.jpg", "my%20album/", "Nest/", "nest/inner.jpg", "p.jpg", "p.jpg.png"]
    blocked = [web.url("site.test", f"/{path}") for path in paths]
    pixsieve.run("block", *blocked)
    blocked += [web.url("site.test", path) for path in ("/my%20album/1.jpg", "/nest/z.jpg", "/x+y.jpg?w=1")]
    neighbours = [
        web.url("site.test", f"/{path}") for path in ("my", "mystery.jpg", "a", "caf", "my%20albums/")
    ]
    with Filters(pixsieve) as filters:
        for proxy in (
            filters.squidguard(filters.follow("squidGuard")),
            filters.e2guardian(filters.follow("e2guardian"), web),
        ):
            assert list(filter(proxy.blocks, blocked + neighbours)) == blocked


@pytest.mark.parametrize("recipe", SQUIDS)
def test_squid_blocks_a_signed_picture_under_any_signature(pixsieve, web, recipe):
    pixsieve.run("block", "http://cdn.test/a.jpg?token=one", "http://cdn.test/get?sig=one&id=7&expires=1")
    expected = {
        "/a.jpg?token=two": True,
        "/b.jpg?token=one": False,
        "/get?sig=two&id=7&expires=2": True,
        "/get?sig=one&id=8&expires=1": False,
        "/get?sig=one&id=77&expires=1": False,
    }
    with Filters(pixsieve) as filters:
        proxy = filters.squid(filters.follow(recipe), web)
        assert {path: proxy.blocks(web.url("cdn.test", path)) for path in expected} == expected


def test_nft_accepts_the_addresses(filters):
    filters.follow("nftables")
    elements = [
        line for line in (filters.folder / "blocked.nft").read_text().splitlines() if "element" in line
    ]
    assert elements == [
        "add element inet pixsieve blocked_v4 { 192.0.2.7 }",
        "add element inet pixsieve blocked_v6 { 2001:db8::7 }",
    ]


@pytest.mark.parametrize(
    ("format", "lines", "left_out"),
    [
        (
            "adblock",
            "! Title: pixsieve,||bad.blogs.test^,||flagged.test^,||ordered.test^,@@||ok.y.flagged.test^",
            "2 addresses, 4 URLs, 2 exceptions",
        ),
        (
            "adguard",
            "! Title: pixsieve,||bad.blogs.test^,"
            "||flagged.test^$denyallow=health.flagged.test|ok.y.flagged.test,"
            "@@||ok.y.flagged.test^,||ordered.test^",
            "2 addresses, 4 URLs, 1 exception",
        ),
        (
            "domains",
            "bad.blogs.test,www.bad.blogs.test,flagged.test,www.flagged.test,img.flagged.test,"
            "www.img.flagged.test,ordered.test,www.ordered.test",
            "2 addresses, 4 URLs, 1 exception",
        ),
        (
            "urls",
            "https://files.test/bad/,{0}/img/0.jpg,{0}/img/1.jpg,{0}/img/2.jpg",
            "3 domains, 2 addresses, 3 exceptions",
        ),
        ("ut1", "bad.blogs.test,flagged.test,ordered.test,192.0.2.7", "1 address, 1 exception"),
    ],
)
def test_the_other_formats_say_what_they_leave_out(crawled, format, lines, left_out):
    done = crawled.pixsieve.run("export", format)
    assert done.stdout.splitlines() == lines.format(crawled.web.url("mixed.test", "")).split(",")
    assert f"cannot express {left_out}." in done.stderr


def test_ut1_is_a_folder_of_lists(crawled, tmp_path):
    crawled.pixsieve.run("export", "ut1", "-o", tmp_path)
    lines = {str(path.relative_to(tmp_path)): path.read_text().split() for path in tmp_path.glob("*/*")}
    assert lines["adult/urls"] == ["files.test/bad/", *(f"mixed.test/img/{n}.jpg" for n in range(3))]
    assert lines["allowed/domains"] == ["ok.y.flagged.test"]
    assert lines["allowed/urls"] == ["flagged.test/advice/"]


def test_each_filters_own_log_can_be_replayed(crawled, filters):
    hosts = ["ordered.test", "clean.test", "www.flagged.test", "www.flagged.test", "health.flagged.test"]
    proxy, resolvers = filters.squid("", crawled.web), [filters.unbound(""), filters.dnsmasq("")]
    for host in hosts:
        assert not any(
            [proxy.blocks(crawled.web.url(host)), *(resolver.blocks(host) for resolver in resolvers)]
        )
    for server, each in [(proxy, 1), *((resolver, 2) for resolver in resolvers)]:
        log = filters.log_of(server)
        lines = 4 if "dnsmasq" in log.name else each
        wait_until(lambda log=log, lines=lines: log.read_text().count("health.flagged.test") >= lines)
        rows = crawled.pixsieve.json("check", "--log", log)
        assert [(row["host"], row["requests"], row["share"], row["rule"]) for row in rows] == [
            ("www.flagged.test", 2 * each, 0.4, "flagged.test"),
            ("ordered.test", each, 0.2, "ordered.test"),
        ]


def test_empty_lists_load_and_block_nothing(pixsieve, web):
    store_of(pixsieve)
    with Filters(pixsieve) as filters:
        filters.follow("nftables")
        assert not any(filters.resolver(recipe).blocks("site.test") for recipe in WHOLE_DOMAINS)
        for proxy in (
            filters.squid(filters.follow("Squid with lists"), web),
            filters.squidguard(filters.follow("squidGuard")),
            filters.e2guardian(filters.follow("e2guardian"), web),
        ):
            assert not proxy.blocks(web.url("site.test"))


def test_an_allow_reaches_a_running_unbound_and_a_running_squid(pixsieve, web):
    set_verdicts(store_of(pixsieve), "adult", ["site.test"])
    with Filters(pixsieve) as filters:
        resolver = filters.resolver("Unbound with RPZ")
        proxy = filters.squid(filters.follow("Squid with the helper").replace("ttl=20", "ttl=1"), web)
        assert resolver.blocks("site.test") and proxy.blocks(web.url("site.test"))
        pixsieve.run("allow", "site.test")
        filters.follow("Unbound with RPZ")
        resolver.process.send_signal(signal.SIGHUP)
        wait_until(lambda: not proxy.blocks(web.url("site.test")))
        wait_until(lambda: filters.log_of(resolver).read_text().count("start of service") == 2)
        assert not resolver.blocks("site.test")
