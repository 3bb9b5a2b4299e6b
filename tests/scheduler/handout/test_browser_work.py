"""Pages for a browser and borrowed hosts, on both databases, with the test in the place of the workers."""

from functools import partial

import pytest

from scheduler.handout.renderers import LANES_PER_BROWSER, RENDERS_PER_BATCH
from scheduler.handout.turns import hand_out
from scheduler.inputs.submission import NewJob, create_job, fill_job
from store.codes import CLUSTER_POOL, Kind
from store.queue.items import NewItem
from store.queue.job_options import JobOptions
from store.queue.lanes import OriginNews
from store.queue.leases import end_batches
from store.queue.loans import Wish, give_back, granted, open_loans, wish_for
from store.queue.processes import Role, beat
from worker.work import take_up


def new_job(store, *wanted):
    """Each is a kind, a host and a count."""
    job_id, _ = create_job(store, NewJob(["-"], JobOptions()))
    items = [
        NewItem(kind, f"http://{host}/{kind}{number}", f"http://{host}", host)
        for kind, host, count in wanted
        for number in range(count)
    ]
    fill_job(store, job_id, items, pytest.fail)
    return job_id


def handed_out(store, **has_browser):
    for process, browser in has_browser.items():
        store.write(partial(beat, process_id=process, role=Role.WORKER, pool=CLUSTER_POOL, browser=browser))
    return [
        (process, store.write(partial(take_up, batch_id=batch_id, process_id=process)))
        for batch_id, process in hand_out(store, CLUSTER_POOL)
    ]


def renders(work):
    return sum(item.kind is Kind.RENDER for item in work.items.values())


def test_pages_for_a_browser_go_only_to_a_process_with_one_and_only_as_many_as_it_has_tabs(store):
    sites = [(Kind.RENDER, f"app{number}.test", 6) for number in range(LANES_PER_BROWSER + 2)]
    new_job(store, *sites, (Kind.IMAGE, "cdn.test", 5))
    batches = handed_out(store, plain=False, able=True) + handed_out(store)
    given = [(process, renders(work)) for process, work in batches if renders(work)]
    assert given == [("able", RENDERS_PER_BATCH)] * LANES_PER_BROWSER
    assert any("http://cdn.test" in work.lanes for _, work in batches)


def test_without_any_browser_such_pages_do_not_wait(store):
    new_job(store, (Kind.RENDER, "app.test", 2))
    assert [(process, renders(work)) for process, work in handed_out(store, plain=False)] == [("plain", 2)]


def test_a_wished_for_host_goes_to_one_borrower_at_a_time_and_before_any_new_batch(store):
    new_job(store, (Kind.IMAGE, "cdn.test", 40))
    [(_, holder)] = handed_out(store, one=True)
    job_id = new_job(store, (Kind.RENDER, "a.test", 1), (Kind.RENDER, "b.test", 1))
    wishes = [Wish(work.batch_id, job_id, "http://cdn.test", "cdn.test") for _, work in handed_out(store)]
    first, second = [store.write(partial(wish_for, wish=wish)) for wish in wishes]

    def answers():
        assert handed_out(store) == []
        with store.read() as connection:
            return [granted(connection, loan, wishes[0]) for loan in (first, second)]

    assert answers() == [None, None]
    store.write(partial(end_batches, batch_ids=[holder.batch_id]))
    (terms, robots), waiting = answers()
    assert (terms.allowance.share, robots, waiting) == (1, None, None)
    news = OriginNews(answered=True, robots="Crawl-delay: 2", crawl_delay=2)
    store.write(partial(give_back, loan_id=first, wish=wishes[0], news=news, pause=0))
    terms, robots = answers()[1]
    assert (terms.allowance.interval >= 2, robots) == (True, "Crawl-delay: 2")
    store.write(partial(end_batches, batch_ids=[wishes[1].batch_id]))
    assert store.write(open_loans) == []
    assert store.write(partial(wish_for, wish=wishes[1])) is None
