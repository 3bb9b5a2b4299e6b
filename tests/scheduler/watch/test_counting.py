import random
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, update

from reports.queries.traffic import list_watches
from scheduler.handout.turns import hand_out
from scheduler.watch import log_watches
from scheduler.watch.admission import MACHINE_NAMES, SITE_NAMES
from scheduler.watch.log_streams import from_syslog, split_frames
from scheduler.watch.log_watches import FileWatch, StreamWatch
from scheduler.watch.traffic import prune_traffic
from store.codes import CLUSTER_POOL
from store.database import Unavailable
from store.errors import UserError
from store.names.machine_names import is_machine_name
from store.queue.processes import Role, beat, new_process_id
from store.schema.watching import contacts, traffic, visited_hosts, watches
from tests.support.logs import HOST, MESSAGES, ZEEK, append, lookups, zeek_table
from tests.support.programs import free_port, wait_until


def end_turns(store):
    store.write(lambda connection: connection.execute(update(watches).values(held_until=0)))


def health(store):
    with store.read() as connection:
        return list_watches(connection)[0]


def test_two_schedulers_count_a_log_once_also_when_one_takes_over(watched):
    other = FileWatch(watched.store, watched.log)
    watched.look_up("a.test", "www.a.test")
    other.run()
    assert watched.visits() == {"a.test": 2}
    for reader in (FileWatch(watched.store, watched.log), watched.watch, watched.watch):
        end_turns(watched.store)
        append(watched.log, lookups("a.test"))
        reader.run()
    assert watched.visits() == {"a.test": 5}


def test_lines_whose_transaction_failed_are_counted_by_the_next_run(watched, monkeypatch):
    watched.look_up("a.test")
    note = log_watches.note_reading

    def fail_late(*args):
        note(*args)
        raise Unavailable("the store has gone")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(log_watches, "note_reading", fail_late)
        watched.look_up("a.test", "b.test")
    watched.watch.run()
    assert (watched.visits(), health(watched.store)["lines"]) == ({"a.test": 2, "b.test": 1}, 3)


def test_a_scheduler_that_cannot_read_the_log_leaves_it_to_another(watched):
    watched.log.unlink()
    with pytest.raises(UserError, match="No such file"):
        watched.watch.run()
    append(watched.log, lookups("a.test"))
    FileWatch(watched.store, watched.log).run()
    assert (watched.visits(), health(watched.store)["problem"]) == ({"a.test": 1}, None)


@pytest.mark.parametrize(
    ("before", "after", "visits"),
    [
        (zeek_table(ZEEK["dns"])[:-1], zeek_table(ZEEK["dns"])[-2], 2),
        (MESSAGES["unbound tagged"][:1], MESSAGES["unbound tagged"][1], 1),
    ],
)
def test_a_restart_remembers_how_the_log_is_to_be_read(watched, before, after, visits):
    append(watched.log, "".join(f"{line}\n" for line in before))
    watched.watch.run()
    end_turns(watched.store)
    append(watched.log, f"{after}\n")
    FileWatch(watched.store, watched.log).run()
    assert watched.visits() == {HOST.removeprefix("www."): visits}


def test_a_file_that_is_no_log_is_a_problem_until_it_is_one(watched):
    append(watched.log, "Some other program's line.\n" * 30)
    watched.watch.run()
    assert "no proxy or DNS log" in health(watched.store)["problem"]
    watched.look_up("a.test")
    assert [health(watched.store)[field] for field in ("lines", "unreadable", "problem")] == [31, 30, None]


def test_the_crawlers_own_lookups_are_no_visits_but_a_persons_at_the_same_time_are(watched):
    watched.look_up("a.test", "b.test")
    assert len(watched.queued()) == 2
    watched.store.write(lambda connection: beat(connection, new_process_id(), Role.WORKER, CLUSTER_POOL))
    assert hand_out(watched.store, CLUSTER_POOL)
    watched.look_up("a.test", "a.test", "b.test", client="192.0.2.200")
    watched.look_up("a.test")
    watched.look_up("a.test", "c.test", client="192.0.2.200")
    assert watched.visits() == {"a.test": 2, "b.test": 1, "c.test": 1}
    watched.store.write(
        lambda connection: connection.execute(update(contacts).values(at=contacts.c.at - 100))
    )
    watched.look_up("b.test", client="192.0.2.200")
    assert watched.visits()["b.test"] == 2


def test_a_flood_is_counted_as_one_and_starves_neither_other_sites_nor_a_visited_tenant(watched):
    chance = random.Random(0)
    for _ in range(3):
        words = (
            "".join(chance.choice("bdkmnt") + chance.choice("aeiou") for _ in range(6)) for _ in range(300)
        )
        watched.look_up(*(f"{word}.blogs.test" for word in words))
        watched.look_up(*(f"x{chance.getrandbits(64):020}.tracker.test" for _ in range(300)))
    for _ in range(4):
        watched.look_up("pupils-favourite.blogs.test", "other.test")
    visits = watched.visits()
    assert sum(visits.values()) == 1808
    assert len(visits) <= SITE_NAMES + MACHINE_NAMES + 4
    assert visits["*.tracker.test"] >= 900 - MACHINE_NAMES
    queued = watched.queued()
    assert {"pupils-favourite.blogs.test", "other.test", "blogs.test", "tracker.test"} <= set(queued)
    assert len(queued) <= 8 + MACHINE_NAMES + 2


def test_old_traffic_goes_and_takes_its_visits_with_it(watched):
    watched.look_up("old.test", "both.test")
    for change in (update(traffic).values(day=traffic.c.day - 40), update(visited_hosts).values(last_day=0)):
        watched.store.write(lambda connection: connection.execute(change))  # noqa: B023
    watched.look_up("both.test", "both.test")
    prune_traffic(watched.store, time.time() - 30 * 86400)
    assert watched.visits() == {"both.test": 2}
    assert watched.rows(select(visited_hosts.c.name, visited_hosts.c.visits)) == [("both.test", 2)]


def test_a_syslog_port_takes_udp_and_both_framings_of_tcp(watched):
    port = free_port()
    watch = StreamWatch(watched.store, from_syslog(f"syslog:{port}"))
    udp, counted, ended = (
        f"<30>{lookups(host)}".encode() for host in ("udp.test", "counted.test", "ended.test")
    )
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(udp.strip(), ("127.0.0.1", port))
    with socket.create_connection(("127.0.0.1", port)) as sender:
        sender.sendall(b"%d %b" % (len(counted) - 1, counted.strip()) * 2 + ended)
        wait_until(lambda: watch.run() or health(watched.store)["lines"] == 4)
    assert watched.visits() == {"udp.test": 1, "counted.test": 2, "ended.test": 1}
    assert watch.name == f"syslog://127.0.0.1:{port}"
    with pytest.raises(UserError, match="Cannot listen"):
        from_syslog(watch.name)


@given(
    st.lists(st.tuples(st.from_regex(r"<[0-9]{2}>[ -~]{0,20}[!-~]", fullmatch=True), st.booleans())),
    st.integers(1, 30),
)
def test_messages_come_out_whole_however_a_stream_is_cut(messages, step):
    data = "".join(f"{len(text)} {text}" if counted else f"{text}\n" for text, counted in messages).encode()
    found = rest = b""
    for start in range(0, len(data), step):
        lines, rest = split_frames(rest + data[start : start + step])
        found += lines
    assert (found.decode().splitlines(), rest) == ([text for text, _ in messages], b"")


@pytest.mark.parametrize(
    "label",
    [
        "api",
        "cdn3",
        "img-eu",
        "rr3---sn-4g5e6nzl",
        "d1a2b3c4e5f6g7",
        "ec2-192-0-2-7",
        "a.b.c",
        "o450123.ingest",
    ],
)
def test_services_and_generated_labels_are_machines_names(label):
    assert is_machine_name(f"{label}.shop.example")


@pytest.mark.parametrize(
    "name",
    [
        "api.example",
        "www.x9z8y7.example",
        "annas-blog2027.blogs.example",
        "rapid.shop.example",
        "xn--80ak6aa92e.blogs.example",
        "192.0.2.7",
    ],
)
def test_a_registered_domain_or_a_worded_label_is_not(name):
    assert not is_machine_name(name)
