"""Old verdicts: rechecks, expiry, pruning, and a crawler behind the filter that it feeds."""

from itertools import count

import pytest

from pixsieve.runners.local import new_pool
from scheduler.control import cancel_job, resume_job
from scheduler.upkeep.periodic import queue_rechecks
from store.queue.job_options import JobOptions, NetworkPolicy
from tests.support.filters import Filters
from tests.support.programs import wait_until
from tests.support.verdicts import let_days_pass, set_verdicts, sites, store_of
from tests.support.web import Reply, page

LOOPBACK = ["--allow-network", "127.0.0.0/8"]
LISTED = ["a.test", "b.test", "c.test"]
DAY = 86400


def list_sites(pixsieve, web, faces, hosts=LISTED, more=()):
    pixsieve.run("scan", *(web.site(host, faces[:16]) for host in hosts), *more, *web.options)
    return pixsieve.open_store()


def replace_site(web, host, route):
    web.routes = {key: value for key, value in web.routes.items() if key[0] != host}
    web.add(host, "/robots.txt", Reply(status=404))
    web.add(host, "*", route)


def work_on(pixsieve, web):
    """A job that finds nothing, and only shows that the store is in use."""
    job = pixsieve.json("scan", web.url("gone.test"), *web.options, code=1)
    pixsieve.run("jobs", "delete", job["id"])


def listed(pixsieve):
    return [line[1:] for line in pixsieve.run("export", "squid").stdout.splitlines() if line.startswith(".")]


def filter_finding(pixsieve, *args, env=None):
    rows = pixsieve.json("doctor", *args, env={"PIXSIEVE_ALLOW_NETWORK": "127.0.0.0/8,::1", **(env or {})})
    return next(row for row in rows if row["check"] == "filter")


def test_a_recheck_releases_a_cleaned_up_site_and_a_dead_one_only_expires(
    new_pixsieve, database_url, web, faces, ordinary
):
    pixsieve = new_pixsieve(database_url).drill()
    store = list_sites(pixsieve, web, faces)
    assert "No source needs another look" in pixsieve.run("scan", "--stale", *web.options).stderr
    let_days_pass(store, 31)
    since = pixsieve.json("check", "a.test")["since"]
    web.site("b.test", ordinary)
    replace_site(web, "c.test", Reply(status=404))
    assert "No site was released" not in pixsieve.run("scan", "--stale", *web.options).stderr
    assert listed(pixsieve) == ["a.test", "c.test"]
    assert pixsieve.json("check", "a.test")["since"] == since
    assert "the last recheck failed" in pixsieve.json("check", "c.test")["note"]

    let_days_pass(store, 148)
    assert listed(pixsieve) == ["a.test", "c.test"]
    let_days_pass(store, 2)
    assert listed(pixsieve) == ["a.test"]
    assert "over 180 days old" in pixsieve.json("check", "c.test")["why"]

    work_on(pixsieve, web)
    before = pixsieve.sources(), pixsieve.json("report", "source", "a.test")
    pruned = pixsieve.json("prune")
    assert (pruned["jobs"], pixsieve.json("jobs", "list")) == (2, [])
    assert pruned["sightings"] > 0
    assert (pixsieve.sources(), pixsieve.json("report", "source", "a.test")) == before
    # The evidence is still there to be judged anew.
    changes = pixsieve.json("policy", "set", "--preset", "explicit", code=1)
    assert [change["source"] for change in changes] == ["a.test"]

    let_days_pass(store, 400)
    assert pixsieve.json("prune")["scores"] == 0  # so far, only the clock says that the time has passed
    work_on(pixsieve, web)
    assert pixsieve.json("prune")["scores"] > 0
    assert pixsieve.images() == {}


def test_a_recheck_that_sees_little_of_a_site_releases_nothing(pixsieve, web, faces, ordinary):
    hosts = ["broken.test", "closed.test", "guarded.test", "retried.test", "shallow.test"]
    urls = [web.site(host, faces[:16]) for host in hosts]
    del web.routes["retried.test", "/img/0.jpg"]
    pixsieve.drill().run("scan", *urls, "--all-images", *web.options)
    banner = web.photos("broken.test", ordinary[:1], "/banner/")
    galleries = [f"/gallery/{start}.html" for start in range(0, 16, 4)]
    for path in galleries:
        web.add("broken.test", path, Reply(status=403))
    for path in ("/", "/about", "/terms"):
        web.add("broken.test", path, page(banner, [*galleries, "/about", "/terms"]))
    replace_site(web, "closed.test", page(links=["/help", "/status", "/contact"]))
    web.photos("guarded.test", ordinary[:1] * 16)
    for url in urls:  # One by one, or the rule for a job whose rechecks mostly fail would hold them all.
        pixsieve.run("scan", url, *["--max-pages", 3] * ("shallow" in url), *web.options)
    pixsieve.run("jobs", "retry", 1)
    assert listed(pixsieve) == hosts


def test_behind_our_own_unbound_nothing_is_released_and_doctor_says_why(pixsieve, web, faces, ordinary):
    store = list_sites(pixsieve.drill(), web, faces, more=[web.site("clean.test", ordinary)])
    with Filters(pixsieve) as filters:
        ours, unfiltered = filters.resolver("Unbound with RPZ"), filters.upstream
        finding = filter_finding(pixsieve, env={"PIXSIEVE_DNS_SERVER": ours.address})
        assert (finding["status"], "3 of 3" in finding["detail"]) == ("warning", True)
        assert "behind your own filter" in finding["detail"]
        assert "--dns-server" in finding["cure"]
        assert filter_finding(pixsieve, "--dns-server", unfiltered.address)["status"] == "ok"

        let_days_pass(store, 31)
        web.site("b.test", ordinary)
        web.log.clear()
        done = pixsieve.run("scan", "--stale", *LOOPBACK, "--dns-server", ours.address)
        assert "No site was released: 3 of 3" in done.stderr
        assert {visit.host for visit in web.log} == {"clean.test"}
        assert listed(pixsieve) == LISTED

        pixsieve.run("scan", "--stale", *LOOPBACK, "--dns-server", unfiltered.address)
        assert listed(pixsieve) == ["a.test", "c.test"]


def test_doctor_notices_a_sinkhole_and_our_own_squid(pixsieve, web, faces, ordinary):
    list_sites(pixsieve.drill(), web, faces, more=[web.site("clean.test", ordinary)])
    with Filters(pixsieve) as filters:
        sinkhole = filters.dnsmasq("\n".join(f"address=/{host}/127.0.0.9" for host in LISTED))
        assert "your own filter" in filter_finding(pixsieve, "--dns-server", sinkhole.address)["detail"]
        for lines, status in [(filters.follow("Squid with lists"), "warning"), ("", "ok")]:
            options = ["--dns-server", filters.upstream.address, "--proxy", filters.squid(lines, web).url]
            finding = filter_finding(pixsieve, *options)
            assert finding["status"] == status, finding


def show_block_pages(web, hosts):
    """Each has the name that was asked for, a reference number and links that lead to more of the same."""
    numbers = count(9)

    def block_page(request):
        text = f"<p>{request.visit.host} is blocked by your school. Reference {next(numbers) ** 9:016x}</p>"
        page(links=["/help", "/appeal", "/policy"], extra=text)(request)

    for host in hosts:
        replace_site(web, host, block_page)


def test_one_block_page_for_every_listed_site_releases_none(pixsieve, web, faces):
    let_days_pass(list_sites(pixsieve.drill(), web, faces), 31)
    show_block_pages(web, LISTED)
    done = pixsieve.run("scan", "--stale", *web.options)
    assert "No site was released: 3 of 3" in done.stderr
    assert listed(pixsieve) == LISTED


def test_the_scheduler_rechecks_old_verdicts_by_itself(cluster, web, faces, ordinary):
    pixsieve = cluster.pixsieve
    let_days_pass(list_sites(pixsieve, web, faces, ["a.test", "b.test"]), 31)
    web.site("b.test", ordinary)
    settings = {"PIXSIEVE_ALLOW_NETWORK": "127.0.0.0/8", "PIXSIEVE_RESOLVE": "*.test=127.0.0.1"}
    cluster.scheduler(env=settings)
    cluster.scheduler(env=settings)
    cluster.worker()
    wait_until(lambda: listed(pixsieve) == ["a.test"], 200)
    assert len(pixsieve.json("jobs", "list")) == 2


def test_a_lone_old_site_is_rechecked_with_witnesses_so_a_block_page_shows(pixsieve, web, faces):
    store = list_sites(pixsieve.drill(), web, faces, ["a.test"])
    let_days_pass(store, 31)
    list_sites(pixsieve, web, faces, ["b.test"])
    show_block_pages(web, ["a.test", "b.test"])
    network = NetworkPolicy(("127.0.0.0/8",), (), ("*.test=127.0.0.1",))
    job_id = queue_rechecks(store, JobOptions(network), DAY)
    resume_job(store, job_id, new_pool())  # to run it without a cluster
    assert "No site was released: 2 of 2" in pixsieve.run("jobs", "resume", job_id).stderr
    assert listed(pixsieve) == ["a.test", "b.test"]
    assert queue_rechecks(store, JobOptions(network), 0.001) is None  # a failure waits its 30 days too
    let_days_pass(store, 31)
    assert queue_rechecks(store, JobOptions(network), 0.001)


@pytest.mark.parametrize(("period", "again"), [(1e9, False), (0.001, True)])
def test_there_is_one_periodic_job_at_a_time_and_one_in_a_period(pixsieve, period, again):
    store = store_of(pixsieve)
    set_verdicts(store, "adult", sites(3))
    assert queue_rechecks(store, JobOptions(), period) is None
    let_days_pass(store, 31)
    job_id = queue_rechecks(store, JobOptions(), period)
    assert pixsieve.json("jobs", "show", job_id)["total"] == 3
    assert queue_rechecks(store, JobOptions(), period) is None
    cancel_job(store, job_id)
    assert bool(queue_rechecks(store, JobOptions(), period)) == again
