"""A page's own requests, in a real batch with a real scheduler."""

import asyncio
from collections import defaultdict
from functools import partial

import pytest

from scheduler.handout.turns import hand_out
from scheduler.inputs.submission import NewJob, create_job, fill_job
from store.codes import CLUSTER_POOL, Kind, Reason
from store.names.urls import parse_url
from store.queue.items import NewItem
from store.queue.job_options import JobOptions, Limits, NetworkPolicy
from store.queue.lanes import OriginNews
from store.queue.loans import open_loans
from store.queue.processes import Role, beat
from tests.support.web import Reply
from worker.fetch.borrowing import Borrower
from worker.fetch.pacer import Pacer
from worker.fetch.web.client import Request
from worker.fetch.web.fetch import WebFetcher
from worker.fetch.web.network import Connections
from worker.fetch.web.subrequests import Subrequests
from worker.fetch.web.uplink import Uplink
from worker.outcomes import Failure
from worker.results import Postponed
from worker.work import take_up

NETWORK = NetworkPolicy(("127.0.0.1/32",), resolve=("*.test=127.0.0.1",))
OPTIONS = JobOptions(network=NETWORK, host_rate=20, host_connections=1, limits=Limits(max_page_bytes=1000))


class PublicPage(Connections):
    async def admit(self, url):
        return await super().admit(url) and url.host != "page.test"


def asked(store, web, urls, connections=Connections):
    """For each URL its status, its reason for failing, or Postponed."""
    page = parse_url(web.url("page.test"))
    job_id, _ = create_job(store, NewJob(["-"], OPTIONS))
    fill_job(store, job_id, [NewItem(Kind.RENDER, page.href, page.origin, page.host)], pytest.fail)
    store.write(partial(beat, process_id="one", role=Role.WORKER, pool=CLUSTER_POOL))
    [(batch_id, _)] = hand_out(store, CLUSTER_POOL)
    work = store.write(partial(take_up, batch_id=batch_id, process_id="one"))
    [item] = work.items.values()

    async def write(change):
        hand_out(store, CLUSTER_POOL)
        return store.write(change)

    async def run():
        network, news = connections(NETWORK, Uplink()), defaultdict(OriginNews)
        pacers = {page.origin: Pacer(item.lane.allowance)}
        fetcher, borrower = WebFetcher(work, network, pacers, news), Borrower(work, pacers, news, write)
        send = partial(Subrequests(fetcher, network, borrower, work).send, item, page)
        found = await asyncio.gather(
            *(send(Request(parse_url(url), {})) for url in urls), return_exceptions=True
        )
        await borrower.finish()
        await fetcher.close()
        await network.close()
        return [
            one.reason if isinstance(one, Failure) else getattr(one, "status", type(one)) for one in found
        ]

    outcomes = asyncio.run(run())
    assert store.write(open_loans) == []
    return outcomes


def test_robots_txt_the_size_limit_and_a_pause_hold_on_a_borrowed_host(store, web):
    web.add("cdn.test", "/robots.txt", Reply("User-agent: *\nDisallow: /private"))
    expected = {
        web.add("page.test", "/own.js", Reply("")): 200,
        web.add("cdn.test", "/private.js", Reply("")): Reason.ROBOTS,
        web.add("cdn.test", "/large.js", Reply("x" * 1001)): Reason.TOO_LARGE,
        web.add("cdn.test", "/busy.js", Reply(status=429, headers={"Retry-After": 60})): 429,
        web.add("cdn.test", "/later.js", Reply("")): Postponed,
    }
    assert asked(store, web, expected) == list(expected.values())
    assert web.paths("cdn.test") == ["/robots.txt", "/large.js", "/busy.js"]
    job_id, _ = create_job(store, NewJob(["-"], OPTIONS))
    later = parse_url(web.url("cdn.test", "/a.jpg"))
    fill_job(store, job_id, [NewItem(Kind.IMAGE, later.href, later.origin, later.host)], pytest.fail)
    assert hand_out(store, CLUSTER_POOL) == []


def test_a_public_page_cannot_reach_into_a_network_that_the_operator_opened(store, web):
    assert asked(store, web, [web.url("intranet.test")], PublicPage) == [Reason.ADDRESS_REFUSED]
    assert web.log == []
