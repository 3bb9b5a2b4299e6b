"""One `serve` with a watched log, real workers and a web on loopback."""

import socket
from types import SimpleNamespace

import pytest
from sqlalchemy import select, update

from store.schema.watching import visited_hosts
from tests.support.logs import CLIENT, append, lookups
from tests.support.programs import wait_until
from tests.support.server import serve_command
from tests.support.web import Reply, Web, page


def on_loopback(web):
    return {"PIXSIEVE_ALLOW_NETWORK": "127.0.0.1/32", "PIXSIEVE_RESOLVE": f"*=127.0.0.1:{web.port}"}


@pytest.fixture(scope="module")
def school(new_pixsieve, faces, ordinary):
    pixsieve = new_pixsieve().drill()
    pixsieve.run("allow", "allowed.test")
    log = pixsieve.folder / "dns log.txt"
    with Web() as web:
        web.site("www.faces.test", faces[:24]), web.site("food.test", ordinary[:40])
        for host in ("gate.test", "busy-gate.test"):
            web.add(host, "/", page(extra='<meta name="rating" content="adult">'))
        web.add("api.food.test", "*", Reply(status=403))
        for route in web.routes.values():  # on the usual port, as a log's names are
            if isinstance(route, Reply) and isinstance(route.body, str):
                route.body = route.body.replace(f":{web.port}", "")
        with serve_command(pixsieve, on_loopback(web) | {"PIXSIEVE_WATCH": str(log)}) as served:
            wait_until(lambda: any(watch["problem"] for watch in served.get("/watches")))
            missing = served.get("/watches")
            hosts = ["www.faces.test", "api.food.test", "allowed.test", "a.allowed.test", "alices-pc.lan"]
            append(log, lookups(*hosts, *["gate.test"] * 2, *["busy-gate.test"] * 5) + "not a log's line\n")
            wait_until(lambda: "faces.test" in served.feed().text)
            wait_until(lambda: served.get("/sources", verdict="clean")["items"])
            wait_until(lambda: len(served.get("/sources")["items"]) == 5)
            yield SimpleNamespace(**locals())


def test_a_visit_in_the_log_leads_to_a_block_in_the_feed(school):
    assert school.served.feed().text.split()[-2:] == ["faces.test", "www.faces.test"]


def test_the_front_page_of_a_visited_names_domain_is_tried(school):
    assert school.served.get("/sources/food.test")["verdict"] == "clean"


def test_ruled_and_local_names_are_never_asked(school):
    assert not [visit for visit in school.web.log if visit.host.endswith(("allowed.test", ".lan"))]


def test_an_api_costs_two_requests_and_stays_out_of_review(school):
    assert school.web.paths("api.food.test") == ["/robots.txt", "/"]
    assert not school.served.get("/sources/api.food.test")["review"]


def test_all_hosts_share_one_urgent_job(school):
    assert [job["priority"] for job in school.served.every("/jobs")] == [500]


def test_the_review_queue_has_the_most_visited_first_everywhere(school):
    ranked = [("busy-gate.test", 5), ("gate.test", 2)]
    paged = school.served.every("/sources", review=True, limit=1)
    assert [(row["source"], row["visits"]) for row in paged] == ranked
    assert [(name, row["visits"]) for name, row in school.pixsieve.sources("--review").items()] == ranked
    text = school.served.page("/review").text()
    assert text.index("busy-gate.test") < text.replace("busy-gate.test", " " * 14).index("gate.test")


def test_a_sources_visits_are_shown_by_day(school):
    days = school.pixsieve.json("report", "source", "www.faces.test")["visits_by_day"]
    assert [day["visits"] for day in days] == [1]
    assert school.served.get("/sources/faces.test")["visits_by_day"] == days


def test_a_watch_tells_how_it_is_doing(school):
    assert "No such file" in school.missing[0]["problem"]
    [watch] = school.served.get("/watches")
    assert (watch["running"], watch["lines"], watch["unreadable"], watch["problem"]) == (True, 13, 1, None)
    metrics = school.served.client("read").get("/metrics").text
    assert f'pixsieve_watch_lines_total{{watch="{school.log}"}} 13.0' in metrics


def test_who_asked_is_nowhere_in_the_store_or_the_services_log(school):
    kept = b"".join(
        path.read_bytes() for path in [school.served.log, *school.pixsieve.folder.glob("store/*")]
    )
    assert b"faces.test" in kept
    assert CLIENT.encode() not in kept
    assert b"alices-pc" not in kept


@pytest.mark.parametrize(
    ("target", "error"),
    [("https://logs.test/a", "takes a log file"), ("syslog:http", "is written syslog:5514")],
)
def test_a_target_that_can_never_work_stops_the_start(pixsieve, target, error):
    assert error in pixsieve.run("serve", "--port", 0, "--watch", target, code=2).stderr


def test_a_host_whose_front_page_is_a_picture_gives_up_its_place_and_rests(pixsieve, web, ordinary):
    web.add("pixel.test", "/", ordinary[0])
    log = pixsieve.folder / "dns.log"
    log.write_text(lookups("pixel.test"))
    with serve_command(pixsieve, on_loopback(web), ["--watch", log]) as served:

        def is_resting():
            with served.store.read() as connection:
                host = connection.execute(select(visited_hosts)).first()
            return host and host.job_id and not host.queued_at and not host.demand

        wait_until(is_resting)
        due = update(visited_hosts).values(not_before=0, demand=1)
        served.store.write(lambda connection: connection.execute(due))
        wait_until(is_resting)
    assert web.paths("pixel.test").count("/") == 1


@pytest.fixture
def deaf_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.fixture
def inside():
    with Web(address="127.0.0.2") as web:
        yield web


def test_a_host_that_met_our_own_outage_is_tried_again_unasked_and_a_private_one_is_refused(
    pixsieve, deaf_port, inside
):
    log = pixsieve.folder / "dns.log"
    log.write_text(lookups("late.test", "inside.example"))
    rules = f"inside.example=127.0.0.2:{inside.port},*=127.0.0.1:{deaf_port}"
    env = {"PIXSIEVE_ALLOW_NETWORK": "127.0.0.1/32", "PIXSIEVE_RESOLVE": rules, "PIXSIEVE_MAX_ATTEMPTS": "1"}
    with serve_command(pixsieve, env, ["--watch", log]) as served:

        def to_retry():
            with served.store.read() as connection:
                return connection.scalars(
                    select(visited_hosts.c.name).where(visited_hosts.c.outages > 0)
                ).all()

        wait_until(lambda: len(served.get("/sources")["items"]) == 2)
        assert wait_until(to_retry) == ["late.test"]
        assert "address_refused" in served.get("/sources/inside.example")["reason"]
        served.store.write(lambda connection: connection.execute(update(visited_hosts).values(not_before=0)))
        wait_until(lambda: [job["total"] for job in served.every("/jobs")] in ([1, 2], [2, 1]))
        wait_until(lambda: served.get("/jobs/1")["state"] == "done")
    assert inside.log == []
