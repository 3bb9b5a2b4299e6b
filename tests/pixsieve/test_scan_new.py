"""`scan --new`, and scanning a pipe while it is open."""

import subprocess

from sqlalchemy import select

from scheduler.handout.turns import hand_out
from scheduler.inputs.submission import NewJob, create_job, fill_job
from scheduler.watch.admission import MACHINE_NAMES
from scheduler.watch.new_hosts import site_item
from scheduler.watch.sifting import Sieve
from store.codes import CLUSTER_POOL
from store.queue.job_options import JobOptions
from store.queue.processes import Role, beat, new_process_id
from store.schema.queue import items
from tests.pixsieve.test_watching import on_loopback
from tests.support.logs import lookups
from tests.support.programs import wait_until
from tests.support.web import page


def test_a_second_scan_of_a_log_asks_only_for_what_has_come_since(pixsieve, web, ordinary):
    pixsieve.env |= on_loopback(web)
    pixsieve.run("block", "blocked.test")
    web.add("www.a.test", "/", page())
    log, flood = pixsieve.folder / "dns.log", [f"x{n}y{n}z{n}.tracker.test" for n in range(50)]
    log.write_text(lookups("www.a.test", "a.test", "www.a.test", "cdn.blocked.test", *flood))
    assert "very many: 46" in pixsieve.run("scan", "--new", log, "--workers", 1).stderr
    asked = {visit.host for visit in web.log}
    assert asked == {"www.a.test", "tracker.test", *flood[:MACHINE_NAMES]}
    web.log.clear()
    assert "Nothing is new." in pixsieve.run("scan", "--new", log).stderr
    picture = web.add("b.test", "/a.jpg", ordinary[0])
    pixsieve.run("scan", "--new", log, picture, "--workers", 1)
    assert {visit.host for visit in web.log} == {"b.test"}
    assert "Nothing is new." in pixsieve.run("scan", "--new", "-", input=f"{picture}\nwww.a.test\n").stderr


def test_an_empty_log_is_no_failure_but_an_unreadable_list_is(pixsieve):
    assert "Nothing is new." in pixsieve.run("scan", "--new", "-", input="").stderr
    assert "nothing to scan" in pixsieve.run("scan", "--new", "-", input="no host here\n", code=1).stderr


def test_the_most_visited_hosts_of_a_log_are_handed_out_first(store):
    hosts = [f"site{number}.test" for number in range(600)]
    log = [site_item(host) for host in hosts + hosts[-100:]]
    job_id, _ = create_job(store, NewJob([], JobOptions()))
    fill_job(store, job_id, Sieve(lambda: store, only_new=True).sift(log, is_log=True), print)
    store.write(lambda connection: beat(connection, new_process_id(), Role.WORKER, CLUSTER_POOL))
    hand_out(store, CLUSTER_POOL)
    with store.read() as connection:
        waiting = set(connection.scalars(select(items.c.url).where(items.c.batch_id.is_(None))))
    assert waiting
    assert waiting.isdisjoint(item.url for item in log[-100:])


def test_a_pipe_is_scanned_as_its_lines_come_and_the_crawlers_lookups_start_nothing(pixsieve, web, ordinary):
    web.add("pictures.test", "/a.jpg", ordinary[0])
    web.add("a.test", "/", page(["http://pictures.test/a.jpg"]))
    options = {"env": on_loopback(web), "stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "bufsize": 0}
    with pixsieve.start("scan", "-", "--workers", 1, **options) as scan:
        scan.stdin.write(lookups("a.test").encode())
        wait_until(lambda: "/a.jpg" in web.paths("pictures.test"))
        scan.stdin.write(lookups("pictures.test", "b.test").encode())
        wait_until(lambda: "/" in web.paths("b.test"))
        scan.stdin.close()
        assert scan.wait(60) == 0
    assert "/" not in web.paths("pictures.test")


def test_serve_watches_its_standard_input(pixsieve, web):
    options = {"env": on_loopback(web), "stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with pixsieve.start("serve", "--port", 0, "--workers", 1, "--watch", "-", **options) as serve:
        serve.stdin.write(lookups("a.test").encode())
        wait_until(lambda: "/" in web.paths("a.test"))
        serve.terminate()
        assert serve.wait(60) == 0
        serve.stdin.close()
