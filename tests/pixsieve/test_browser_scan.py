"""Sites that scripts build, through the real command and a real Chromium."""

import select
import socket
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tests.support.apps import build_app, serve_app
from tests.support.programs import program
from tests.support.web import Reply, Web, page, redirect

RATE = 20
OPTIONS = ["--allow-network", "127.0.0.1/32", "--resolve", "*.test=127.0.0.1", "--workers", 2]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_app(tmp_path_factory.mktemp("app"))


@pytest.fixture(scope="module")
def scanned(new_pixsieve, app, faces, ordinary):
    program("chromium")
    pixsieve = new_pixsieve().drill()
    with Web() as web, socket.create_server(("127.0.0.2", 0)) as refused:
        inner = f"127.0.0.2:{refused.getsockname()[1]}"
        web.add("api.test", "/robots.txt", Reply("User-agent: *\nDisallow: /private"))
        hop = web.add("api.test", "/hop", redirect(f"http://{inner}/"))
        prying = f"""<script>new WebSocket('ws://{inner}');
        for (const url of ['http://{inner}/', '{hop}', '{web.url("api.test", "/private")}'])
          fetch(url, {{mode: 'no-cors'}})
        </script>"""
        challenge = "<title>Just a moment...</title>Verify you are human<script>fetch('/solved')</script>"
        check = web.add("api.test", "/check", Reply(challenge, headers={"Content-Type": "text/html"}))
        prying += f"""<script>const frame = document.createElement("iframe");
        frame.src = "{check}"; document.body.append(frame)</script>"""
        web.add("data.shut.test", "/robots.txt", Reply("User-agent: *\nDisallow: /"))
        ask = f"fetch('{web.url('data.shut.test')}').catch(() => root.append('Something went wrong'))"
        sites = [
            web.add("shut.test", "/", page(extra=f"<div id=root></div><script>{ask}</script>")),
            web.add("broken.test", "/", page(extra="<div id=root></div><script>missing()</script>")),
            serve_app(web, "faces.test", app, faces[:32], api_host="api.test", gated=True),
            serve_app(web, "food.test", app, ordinary[:48], api_host="api.test", extra=prying, per_album=4),
        ]
        pixsieve.run("scan", *sites, *OPTIONS, "--host-rate", RATE, "--host-connections", 1)
        reached = select.select([refused], [], [], 0)[0]
    return SimpleNamespace(web=web, pixsieve=pixsieve, reached=reached)


def test_an_app_behind_an_age_button_is_listed_and_an_ordinary_one_is_clean(scanned):
    verdicts = scanned.pixsieve.verdicts()
    assert (verdicts["faces.test"], verdicts["food.test"]) == ("adult", "clean")
    assert not scanned.web.visits("elsewhere.test")


@pytest.mark.parametrize("host", ["shut.test", "broken.test"])
def test_an_app_that_shows_even_the_browser_nothing_goes_to_review(scanned, host):
    source = scanned.pixsieve.sources()[host]
    assert (source["verdict"], source["cause"], source["review"]) == ("unknown", "scripts", True)


def test_the_guard_and_robots_txt_hold_for_what_a_page_asks_of_other_hosts(scanned):
    paths = scanned.web.paths("api.test")
    assert "/hop" in paths
    assert ("/private" in paths, paths.count("/robots.txt"), scanned.reached) == (False, 1, [])


def test_the_scripts_of_a_bot_challenge_are_not_run(scanned):
    assert {"/check", "/solved"} & set(scanned.web.paths("api.test")) == {"/check"}


def test_every_request_is_ours_by_name_and_no_picture_is_fetched_twice(scanned):
    assert all(visit.headers["User-Agent"].startswith("pixsieve/") for visit in scanned.web.log)
    pictures = [(visit.host, visit.path) for visit in scanned.web.log if visit.path.endswith(".jpg")]
    assert len(pictures) == len(set(pictures))


@pytest.mark.parametrize("host", ["faces.test", "food.test", "api.test"])
def test_a_hosts_limits_hold_over_pages_scripts_and_api_calls_together(scanned, host):
    visits = scanned.web.visits(host)
    assert all(before.ended <= after.started for before, after in pairwise(visits))
    assert max(sum(0 <= other.started - one.started < 1 for other in visits) for one in visits) <= RATE + 2


@pytest.fixture(scope="module")
def without_browser(new_pixsieve, app, faces):
    pixsieve = new_pixsieve().drill()
    with Web() as web:
        photos = web.photos("tiles.test", faces[:32])
        rules = "".join(f".wall .t{n} {{ background: url({url}) }}" for n, url in enumerate(photos))
        web.add("static.test", "/tiles.css", Reply(rules + ".unused { background: url(/unused.jpg) }"))
        sheet = web.add(
            "tiles.test", "/site.css", Reply(f"@import '{web.url('static.test', '/tiles.css')}';")
        )

        def wall(numbers, links=()):
            tiles = "".join(f"<div class=t{number}></div>" for number in numbers)
            return page(
                links=links, extra=f"<link rel=stylesheet href={sheet}><main class=wall>{tiles}</main>"
            )

        walls = [web.add("tiles.test", f"/wall/{n}", wall(range(n, n + 4))) for n in range(0, 32, 4)]
        sites = [web.add("tiles.test", "/", wall([], walls)), serve_app(web, "app.test", app, faces[32:56])]
        done = pixsieve.run("scan", *sites, *OPTIONS, env={"PIXSIEVE_BROWSER": "no-such-browser"})
    return SimpleNamespace(
        web=web, sources=pixsieve.sources(), output=" ".join((done.stdout + done.stderr).split())
    )


def test_without_a_browser_an_app_goes_to_review_and_the_summary_says_what_to_install(without_browser):
    app = without_browser.sources["app.test"]
    assert (app["verdict"], app["review"]) == ("unknown", True)
    assert "apt install chromium" in without_browser.output


def test_backgrounds_in_linked_sheets_need_no_browser_and_each_sheet_is_fetched_once(without_browser):
    web = without_browser.web
    assert without_browser.sources["tiles.test"]["verdict"] == "adult"
    assert web.paths("tiles.test").count("/site.css") == 1
    assert web.paths("static.test") == ["/robots.txt", "/tiles.css"]


def test_in_a_cluster_such_pages_go_to_the_worker_that_has_a_browser(cluster, web, app, faces):
    program("chromium")
    cluster.pixsieve.drill()
    cluster.worker(env={"PIXSIEVE_BROWSER": "none"})
    cluster.worker()
    cluster.scheduler()
    cluster.wait_for_workers(2)
    site = serve_app(web, "faces.test", app, faces[:32], api_host="api.test")
    job = cluster.finish(cluster.submit(site, *web.options))
    assert (job.skipped, cluster.pixsieve.verdicts()["faces.test"]) == (0, "adult")
