"""Four workers share some hosts. The server's own log shows how they treated each."""

import ssl
from itertools import pairwise
from types import SimpleNamespace

import pytest
import trustme

from tests.support.misbehaviour import Flaky
from tests.support.web import Reply, Web, redirect

RATE, CONNECTIONS = 15, 2


def most_at_once(visits):
    return max(sum(other.started <= visit.started < other.ended for other in visits) for visit in visits)


def most_within(visits, seconds):
    return max(sum(0 <= other.started - visit.started < seconds for other in visits) for visit in visits)


@pytest.fixture(scope="module")
def polite(new_pixsieve, ordinary):
    pixsieve, photo = new_pixsieve(), Reply(ordinary[0])
    with Web() as web:
        urls = [web.add("quick.test", f"/{n}.jpg", photo) for n in range(120)]
        urls += [web.add("slow.test", f"/{n}.jpg", Reply(ordinary[0], delay=0.4)) for n in range(40)]
        urls += [web.add(f"hop{n % 8}.test", f"/{n}.jpg", redirect(urls[n])) for n in range(40)]
        web.add("delay.test", "/robots.txt", Reply("User-agent: *\nCrawl-delay: 1"))
        urls += [web.add("delay.test", f"/{n}.jpg", photo) for n in range(8)]
        web.add(
            "fenced.test",
            "/robots.txt",
            redirect(web.add("rules.test", "/r", Reply("User-agent: *\nDisallow: /no"))),
        )
        urls += [web.add("fenced.test", path, photo) for path in ("/yes.jpg", "/no/1.jpg")]
        urls.append(web.add("hop0.test", "/around.jpg", redirect(web.add("fenced.test", "/no/2.jpg", photo))))
        web.add("ailing.test", "/robots.txt", Reply(status=500))
        urls.append(web.add("ailing.test", "/a.jpg", photo))
        web.add("busy.test", "*", Flaky(1, Reply(status=429, headers={"Retry-After": 3}), photo))
        web.add("busy.test", "/robots.txt", Reply(status=404))
        urls += [web.url("busy.test", f"/{n}.jpg") for n in range(6)]
        web.add("away.test", "*", Reply(status=503, headers={"Retry-After": 7200}))
        web.add("away.test", "/robots.txt", Reply(status=404))
        urls += [web.url("away.test", f"/{n}.jpg") for n in range(20)]
        limits = ["--host-rate", RATE, "--host-connections", CONNECTIONS, "--workers", 4]
        pixsieve.run("scan", *urls, *web.options, *limits)
    return SimpleNamespace(web=web, rows=pixsieve.images())


def outcomes(polite, host):
    return {(row["outcome"], row["reason"]) for url, row in polite.rows.items() if f"//{host}:" in url}


def test_a_hosts_rate_holds_also_for_what_redirects_to_it(polite):
    visits = polite.web.visits("quick.test")
    assert len(visits) == 1 + 120 + 40
    assert most_within(visits, 2) <= 2 * RATE + 1


def test_a_hosts_connections_are_used_and_not_exceeded(polite):
    assert most_at_once(polite.web.visits("slow.test")) == CONNECTIONS


def test_connections_are_reused(polite):
    visits = polite.web.visits("quick.test")
    assert len({visit.client_port for visit in visits}) < len(visits) / 4


def test_crawl_delay_is_kept_from_the_first_request(polite):
    starts = [visit.started for visit in polite.web.visits("delay.test")]
    assert len(starts) == 1 + 8
    assert min(later - earlier for earlier, later in pairwise(starts)) > 0.8


def test_no_disallowed_path_is_asked_for_even_after_a_redirect(polite):
    assert polite.web.paths("fenced.test") == ["/robots.txt", "/yes.jpg"]
    assert outcomes(polite, "fenced.test") == {("clear", None), ("skipped", "robots")}


def test_a_robots_txt_that_errs_allows_nothing(polite):
    assert set(polite.web.paths("ailing.test")) == {"/robots.txt"}
    assert outcomes(polite, "ailing.test") == {("failed", "robots_unavailable")}


def test_retry_after_pauses_the_whole_host(polite):
    visits = polite.web.visits("busy.test")
    [refused] = [visit for visit in visits if visit.status == 429]
    # One more request may have left before the refusal was read.
    assert sum(0 < visit.started - refused.ended < 2.9 for visit in visits) < CONNECTIONS
    assert outcomes(polite, "busy.test") == {("clear", None)}


def test_a_pause_of_hours_ends_the_hosts_items_instead_of_holding_the_job(polite):
    assert outcomes(polite, "away.test") == {("failed", "rate_limited")}
    assert len(polite.web.visits("away.test")) <= 1 + CONNECTIONS


def test_ignore_robots_does_not_even_ask_for_it(pixsieve, web, ordinary):
    web.add("mine.test", "/robots.txt", Reply("User-agent: *\nDisallow: /"))
    pixsieve.run("scan", web.add("mine.test", "/a.jpg", ordinary[0]), "--ignore-robots", *web.options)
    assert web.paths("mine.test") == ["/a.jpg"]


def test_a_private_ca_is_trusted_for_its_names_only_and_a_bare_domain_uses_https(pixsieve, ordinary):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("secure.test").configure_cert(tls)
    authority.cert_pem.write_to_path(pixsieve.folder / "ca.pem")
    with Web(tls) as web:
        web.site("secure.test", ordinary[:4])
        other = web.add("other.test", "/a.jpg", ordinary[0])
        pixsieve.run("scan", f"secure.test:{web.port}", other, "--ca-file", "ca.pem", *web.options)
    assert [row["reason"] for row in pixsieve.images().values()] == ["tls", None, None, None, None]


def test_behind_a_proxy_the_guard_still_refuses_private_addresses(pixsieve, web, ordinary):
    """The test server plays the proxy: a proxied request has the whole URL as its path."""
    allowed, refused = "http://shop.test:81/a.jpg", "http://inner.example:81/a.jpg"
    web.add("shop.test", allowed, ordinary[0])
    resolve = ["--resolve", "shop.test=127.0.0.3", "--resolve", "inner.example=127.0.0.4"]
    proxy = f"http://user:s3cret@127.0.0.1:{web.port}"
    done = pixsieve.run(
        "scan", allowed, refused, *resolve, "--allow-network", "127.0.0.3/32", "--proxy", proxy
    )
    assert {url: row["reason"] for url, row in pixsieve.images().items()} == {
        allowed: None,
        refused: "address_refused",
    }
    assert {visit.host for visit in web.log} == {"shop.test"}
    assert "s3cret" not in done.stdout + done.stderr
