"""Crawls that are stopped or that overlap lose no finding, and release no site by mistake."""

import threading
from itertools import count

import pytest
from sqlalchemy import func, select

from store.schema.crawls import crawls, visits
from store.schema.evidence import sightings
from tests.support.programs import wait_until
from tests.support.verdicts import let_days_pass
from tests.support.web import Reply, page

GATE = "<p>You must be 18 to enter.</p><button>I am 18</button>"


def holding(route, go):
    def answer(request):
        go.wait(120)
        route(request)

    return answer


def hold_a_picture(web, host, go):
    """The tenth that is asked for waits, and its crawl with it."""
    asked = count(1)
    for (name, path), route in list(web.routes.items()):
        if name == host and path.startswith("/img/"):
            held = holding(route, go)
            web.routes[name, path] = lambda request, ways=(route, held): ways[next(asked) == 10](request)


def rows(store, table, *conditions):
    with store.read() as connection:
        return connection.scalar(select(func.count()).select_from(table).where(*conditions))


def standing(pixsieve, host):
    source = pixsieve.sources()[host]
    return source["verdict"], source["flagged"]


@pytest.mark.parametrize(
    ("how", "database_url"), [("cancel", "postgresql"), ("fail", "sqlite")], indirect=["database_url"]
)
def test_what_a_stopped_crawl_found_stays_and_is_no_fair_sample(new_pixsieve, database_url, web, faces, how):
    pixsieve, go, refuse = new_pixsieve(database_url).drill(), threading.Event(), threading.Event()
    url, store = web.site("a.test", faces), pixsieve.open_store()
    hold_a_picture(web, "a.test", go)
    endpoint = web.add("127.0.0.1", "*", holding(Reply(status=403), refuse)).rstrip("*")
    bucket = ["s3://closed", "--s3-endpoint", endpoint, "--s3-anonymous"]
    with pixsieve.start("scan", url, *bucket, *web.options, "--timeout", "120") as scan:
        wait_until(lambda: rows(store, sightings) >= 11, 100)
        if how == "cancel":
            pixsieve.run("jobs", "cancel", 1)
        refuse.set()
        assert scan.wait(100) != 0
    go.set()
    verdict, flagged = standing(pixsieve, "a.test")
    assert (verdict, flagged >= 11) == ("mixed", True)
    for command in ("cancel", "delete"):
        pixsieve.run("jobs", command, 1)
        assert standing(pixsieve, "a.test") == ("mixed", flagged)
    assert (rows(store, crawls), rows(store, visits), rows(store, sightings)) == (0, 0, flagged)
    pixsieve.run("scan", "--mixed", *web.options)
    assert standing(pixsieve, "a.test")[0] == "adult"
    assert (rows(store, visits), rows(store, sightings, sightings.c.basis != "crawl")) == (0, 0)


def test_a_paused_crawl_shows_its_findings_and_goes_on_to_a_verdict(pixsieve, web, faces):
    url, go = web.site("a.test", faces), threading.Event()
    store = pixsieve.drill().open_store()
    hold_a_picture(web, "a.test", go)
    with pixsieve.start("scan", url, *web.options, "--timeout", "120"):
        wait_until(lambda: rows(store, sightings) >= 11, 100)
        pixsieve.run("jobs", "pause", 1)
    go.set()
    assert standing(pixsieve, "a.test")[0] == "mixed"
    pixsieve.run("jobs", "resume", 1)
    assert standing(pixsieve, "a.test")[0] == "adult"
    assert rows(store, sightings, sightings.c.basis != "crawl") == 0


def test_only_a_clean_recheck_releases_a_site(pixsieve, web, faces, ordinary):
    hosts = ["gated.test", "mixed.test", "small.test", "cleaned.test", "same.test"]
    urls = [web.site(host, faces[:24]) for host in hosts]
    pixsieve.drill().run("scan", *urls, *web.options)
    for host in ("gated.test", "cleaned.test"):
        web.site(host, ordinary)
    web.add("gated.test", "/", page(links=[f"/gallery/{n}.html" for n in range(0, 60, 4)], extra=GATE))
    web.site("mixed.test", [*faces[:10], *ordinary[:50]], per_page=10)
    web.site("small.test", ordinary[:12])
    assert "No site was released" not in pixsieve.run("scan", *urls, *web.options).stderr
    assert pixsieve.verdicts() == dict.fromkeys(hosts, "adult") | {"cleaned.test": "clean"}


def test_a_clean_crawl_that_ends_after_a_later_one_releases_nothing(pixsieve, web, faces, ordinary):
    url, go = web.site("a.test", faces[:24]), threading.Event()
    pixsieve.drill().run("scan", url, *web.options)
    store, slow = pixsieve.open_store(), web.add("slow.test", "/x.jpg", holding(Reply(ordinary[0]), go))
    web.site("a.test", ordinary)
    with pixsieve.start("scan", url, slow, *web.options, "--timeout", "120") as first:
        wait_until(lambda: rows(store, crawls, crawls.c.state == "held"), 100)
        web.site("a.test", faces[24:48])
        pixsieve.run("scan", url, *web.options)
        go.set()
        assert first.wait(100) == 0
    assert pixsieve.verdicts()["a.test"] == "adult"


def test_robots_txt_sends_a_site_to_review_and_a_recheck_keeps_ignore_robots(pixsieve, web, faces, ordinary):
    url = web.site("a.test", faces[:24])
    web.add("a.test", "/robots.txt", Reply("User-agent: *\nDisallow: /gallery/"))
    assert "scan it again with --ignore-robots" in pixsieve.drill().run("scan", url, *web.options).stdout
    source = pixsieve.sources("--review")["a.test"]
    assert (source["cause"], source["title"]) == ("robots", "A page")
    pixsieve.run("scan", url, "--ignore-robots", *web.options)
    assert pixsieve.verdicts() == {"a.test": "adult"}
    let_days_pass(pixsieve.open_store(), 31)
    web.site("a.test", ordinary)
    pixsieve.run("scan", "--stale", *web.options)
    assert pixsieve.verdicts() == {"a.test": "clean"}


def test_a_cdn_that_was_just_tried_is_not_told_to_be_tried(pixsieve, web, faces):
    urls = web.photos("pictures.test", faces[:8])
    assert "`pixsieve scan --mixed` crawls it" in pixsieve.drill().run("scan", *urls, *web.options).stdout
    advice = pixsieve.run("scan", "--mixed", *web.options).stdout
    assert ("--mixed" in advice, "It has no pages to crawl" in advice) == (False, True)
