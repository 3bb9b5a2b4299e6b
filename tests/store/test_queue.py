"""Leases and recording, on both databases, with the test in the place of the worker processes."""

import hashlib
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from classifiers.results import Scored
from pixsieve.jobs import input_reader
from reports.verdicts.policy import load_policy
from scheduler.control import cancel_job, pause_job, resume_job
from scheduler.finishing import finish_jobs
from scheduler.handout.recovery import take_back_expired
from scheduler.handout.turns import hand_out
from scheduler.inputs.submission import NewJob, create_job, fill_job
from store.codes import CLUSTER_POOL
from store.queue.job_options import JobOptions
from store.queue.jobs import get_job
from store.queue.processes import Role, beat
from store.schema.evidence import sightings
from store.schema.queue import batches, items
from worker.outcomes import Failure
from worker.recording.record import record
from worker.results import ImageResult, Postponed, Report
from worker.work import take_up

OPTIONS = JobOptions(host_rate=0, host_connections=1000, ignore_robots=True)


def new_job(store, count, hosts=3, priority=0):
    job_id, _ = create_job(store, NewJob(["-"], OPTIONS, priority=priority))
    urls = [f"http://host{number % hosts}.test/{job_id}/{number}.jpg" for number in range(count)]
    fill_job(store, job_id, map(input_reader(OPTIONS, print).remote_item, urls + urls[:2]), pytest.fail)
    return job_id


def handed_out(store, processes=("one",)):
    for process in processes:
        store.write(lambda connection: beat(connection, process, Role.WORKER, CLUSTER_POOL))  # noqa: B023
    return hand_out(store, CLUSTER_POOL)


def taken(store, assignment):
    return store.write(lambda connection: take_up(connection, *assignment))


def recorded(store, work, result=None):
    with store.read() as connection:
        scored = Scored(dict.fromkeys(load_policy(connection).rule.flags, 0.0), 1, 100, 100, 0.0)
    found = {
        id: result or ImageResult(hashlib.sha256(item.url.encode()).digest(), scored)
        for id, item in work.items.items()
    }
    return store.write(lambda connection: record(connection, work, Report(found)))


def expire(store):
    store.write(lambda connection: connection.execute(update(batches).values(lease_until=0)))
    take_back_expired(store)


def job_row(store, job_id):
    with store.read() as connection:
        return get_job(connection, job_id)


def column(store, *columns):
    with store.read() as connection:
        return Counter(connection.execute(select(*columns)).all())


def test_a_message_that_comes_twice_or_to_another_process_starts_nothing(store):
    new_job(store, 4, hosts=1)
    [assignment] = handed_out(store)
    assert taken(store, assignment._replace(process_id="other")) is None
    assert len(taken(store, assignment).items) == 4
    assert taken(store, assignment) is None


def test_a_repeated_report_changes_nothing(store):
    job_id = new_job(store, 4, hosts=1)
    work = taken(store, handed_out(store)[0])
    assert recorded(store, work)
    assert not recorded(store, work, Failure("timeout", "late"))
    job = job_row(store, job_id)
    assert (job.total, job.clear, job.failed) == (4, 4, 0)


def test_a_late_report_changes_nothing_and_its_items_lose_no_attempt(store):
    job_id = new_job(store, 4, hosts=1)
    late = taken(store, handed_out(store)[0])
    expire(store)
    current = taken(store, handed_out(store)[0])
    assert not recorded(store, late, Failure("timeout", "late"))
    assert column(store, items.c.outcome, items.c.attempts) == {("leased", 0): 4}
    assert recorded(store, current)
    assert job_row(store, job_id).clear == 4


def test_a_failure_that_may_pass_waits_in_the_store(store):
    new_job(store, 4, hosts=1)
    recorded(store, taken(store, handed_out(store)[0]), Failure("timeout", "slow", retry=True))
    assert column(store, items.c.outcome, items.c.attempts, items.c.not_before > 0) == {
        ("waiting", 1, True): 4
    }


def test_a_cancelled_job_takes_no_more_results(store):
    job_id = new_job(store, 4, hosts=1)
    work = taken(store, handed_out(store)[0])
    cancel_job(store, job_id)
    assert not recorded(store, work)
    assert handed_out(store) == []


def test_a_higher_priority_goes_first(store):
    new_job(store, 2000)
    urgent = new_job(store, 2000, priority=1)
    assert {taken(store, assignment).job_id for assignment in handed_out(store)} == {urgent}


def test_schedulers_at_the_same_moment_give_no_item_twice(store):
    new_job(store, 3000, hosts=40)
    for process in "abcd":
        store.write(lambda connection: beat(connection, process, Role.WORKER, CLUSTER_POOL))  # noqa: B023
    with ThreadPoolExecutor(4) as pool:
        assignments = [
            one for some in pool.map(lambda _: hand_out(store, CLUSTER_POOL), range(4)) for one in some
        ]
    given = Counter(id for assignment in assignments for id in taken(store, assignment).items)
    with store.read() as connection:
        assert len(given) == connection.scalar(select(func.sum(batches.c.load))) > 0
    assert set(given.values()) == {1}


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_mishaps_ends_with_each_item_recorded_once(store, seed):
    chance, job_id, in_hand, deaths = random.Random(seed), new_job(store, 300), [], 0
    for _ in range(2000):
        in_hand += filter(None, (taken(store, one) for one in handed_out(store, ("one", "two"))))
        luck = chance.random()
        if luck < 0.05 and deaths < 2:
            deaths += 1
            expire(store)
        elif luck < 0.08:
            pause_job(store, job_id)
            resume_job(store, job_id)
        elif in_hand:
            work = in_hand.pop(-1 - chance.randrange(min(8, len(in_hand))))
            recorded(store, work, Postponed() if luck < 0.25 else None)
            if luck > 0.8:
                in_hand.append(work)
        finish_jobs(store, CLUSTER_POOL)
        if job_row(store, job_id).state == "done":
            break
    job = job_row(store, job_id)
    assert (job.state, job.total, job.clear) == ("done", 300, 300)
    assert column(store, items.c.outcome, items.c.attempts) == {("clear", 1): 300}
    assert len(column(store, sightings.c.url)) == 300
