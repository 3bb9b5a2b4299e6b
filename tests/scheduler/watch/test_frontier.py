from sqlalchemy import select, update

from reports.blocklist.overrides import set_overrides
from reports.blocklist.rulings import Action
from reports.blocklist.targets import parse_target
from scheduler.control import cancel_job, pause_job, resume_job
from scheduler.finishing import finish_jobs
from scheduler.handout.turns import hand_out
from scheduler.inputs.submission import NewJob, create_job, fill_job
from scheduler.watch.frontier import SITES_PER_PROCESS
from scheduler.watch.standing_jobs import seal_old_jobs, standing_job
from store.codes import CLUSTER_POOL, Kind
from store.queue.items import NewItem
from store.queue.job_options import JobOptions
from store.queue.processes import Role, beat, new_process_id
from store.schema.evidence import sources
from store.schema.queue import batches, jobs


def change(store, statement):
    store.write(lambda connection: connection.execute(statement))


def test_the_most_visited_go_first_and_the_rest_wait_for_room(watched):
    hosts = [f"site{number}.test" for number in range(SITES_PER_PROCESS + 10)]
    watched.look_up(*(host for visits, host in enumerate(hosts, 1) for _ in range(visits)))
    assert watched.queued() == hosts[::-1][:SITES_PER_PROCESS]
    watched.look_up(hosts[-1])
    assert len(watched.queued()) == SITES_PER_PROCESS


def test_a_site_that_was_visited_once_goes_ahead_of_a_busy_api(watched):
    watched.look_up(*["api.service.test"] * 50, "site.test")
    assert watched.queued() == ["site.test", "service.test", "api.service.test"]


def test_only_a_fair_verdict_a_ruling_or_a_listing_spares_a_host_its_crawl(watched):
    for action, name in [
        (Action.ALLOW, "allowed.test"),
        (Action.BLOCK, "blocked.test"),
        (Action.BLOCK, "part.test/a"),
    ]:
        set_overrides(watched.store, action, [parse_target(name)], author="me", note="")
    known = [
        ("adult.test", "adult", 1),
        ("clean.test", "clean", 2),
        ("served.test", "mixed", None),
        ("expired.test", "unknown", 3),
    ]
    for name, verdict, crawl_id in known:
        change(
            watched.store,
            sources.insert().values(name=name, kind="host", verdict=verdict, crawl_id=crawl_id, last_seen=0),
        )
    watched.look_up(
        "a.allowed.test",
        "blocked.test",
        "part.test",
        "b.adult.test",
        "shop.clean.test",
        *(f"www.{name}" for name, *_ in known),
    )
    assert set(watched.queued()) == {"part.test", "shop.clean.test", "www.served.test", "www.expired.test"}


def test_a_visited_host_is_handed_out_although_a_bulk_job_has_filled_the_workers(watched):
    store, hosts = watched.store, [f"bulk{number}.test" for number in range(500)]
    store.write(lambda connection: beat(connection, new_process_id(), Role.WORKER, CLUSTER_POOL))
    bulk, _ = create_job(store, NewJob([], JobOptions()))
    fill_job(
        store,
        bulk,
        [NewItem(Kind.LISTED, f"http://{host}/a.jpg", f"http://{host}", host) for host in hosts],
        print,
    )
    while hand_out(store, CLUSTER_POOL):
        pass
    watched.look_up("new.test")
    watched.queued()
    [batch] = hand_out(store, CLUSTER_POOL)
    assert watched.rows(select(batches.c.id).where(batches.c.job_id != bulk)) == [(batch.batch_id,)]


def test_a_paused_job_takes_no_more_hosts_and_a_cancelled_one_gives_way(watched):
    watched.look_up("a.test")
    watched.queued()
    pause_job(watched.store, 1)
    watched.look_up("b.test")
    assert watched.queued() == ["a.test"]
    resume_job(watched.store, 1)
    assert watched.queued() == ["a.test", "b.test"]
    cancel_job(watched.store, 1)
    watched.look_up("c.test")
    watched.queued()
    assert watched.rows(select(jobs.c.state, jobs.c.total).order_by(jobs.c.id)) == [
        ("cancelled", 2),
        ("running", 1),
    ]


def test_a_standing_job_ends_with_age_and_with_a_change_of_chain_or_options(store):
    def current(**options):
        return store.write(lambda connection: standing_job(connection, "test", JobOptions(**options), 0)).id

    assert [current(), current(), current(depth=1)] == [1, 1, 2]
    change(store, update(jobs).values(chain_id=99))
    assert current(depth=1) == 3
    change(store, update(jobs).values(created_at=jobs.c.created_at - 4000))
    store.write(seal_old_jobs)
    finish_jobs(store, CLUSTER_POOL)
    with store.read() as connection:
        assert list(connection.scalars(select(jobs.c.state))) == ["done"] * 3
