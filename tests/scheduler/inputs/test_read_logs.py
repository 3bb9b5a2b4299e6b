import io
import itertools
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.inputs.lists import BadLine, Entry, ListError, read_list
from tests.scheduler.inputs.test_read_list import SQUID, Pipe, read, texts
from tests.support.logs import CLIENT, HOST, MESSAGES, PREFIXES, PRIVATE, ZEEK, log_text, zeek_table

PROGRAMS = {"named": "bind", "adguard": "adguard home"}


@pytest.mark.parametrize("log", MESSAGES)
def test_every_log_gives_its_host_behind_every_prefix_and_is_named(log):
    program = log.split()[0]
    for prefix in PREFIXES:
        found = read_list(io.BytesIO(log_text(log, prefix).encode()), "log")
        assert found.read_as.lower() == f"as a log of {PROGRAMS.get(program, program)}, hosts only"
        assert [getattr(item, "text", item) for item in found] == [HOST], prefix


def test_one_syslog_file_may_hold_every_log_with_its_tabs_escaped():
    content = "".join(log_text(log, "rsyslog") for log in MESSAGES if log != "unbound replies")
    assert texts(content.replace("\t", "#011")) == [HOST] * (len(MESSAGES) - 1)


def test_a_log_is_known_after_many_lines_of_other_programs():
    items = texts("Jan  2 16:39:17 gateway sshd[1]: alice.example\n" * 300 + log_text("named", "pfsense"))
    assert items == [*range(1, 301), HOST]


def test_the_hole_that_rotation_leaves_at_the_top_of_a_log_is_passed_over():
    assert texts("\0" * 4096 + log_text("adguard")) == [HOST]


def test_no_column_can_be_asked_of_a_log():
    assert texts(log_text("zeek http"), column="referrer") == [HOST]
    assert texts(log_text("adguard"), column="Upstream") == [HOST]


def test_zeeks_fields_are_found_by_name_and_never_guessed():
    assert texts("\n".join(zeek_table(dict(reversed(ZEEK["http"].items()))))) == [HOST]
    assert texts("\n".join(zeek_table(ZEEK["ssl"] | {"server_name": "-"}))) == []
    assert texts("\n".join(zeek_table({"host": "alices-pc.example", "software_type": "HTTP::BROWSER"}))) == []
    assert texts(json.dumps({"id": {"orig_h": CLIENT}, **ZEEK["http"]})) == [HOST]
    [headless] = read(MESSAGES["zeek http"][-2])
    assert "#fields" in headless.problem


def test_local_hosts_are_only_counted():
    hosts = ["10.0.0.8", "[fd00::8]", "alices-pc.fritz.box", "alices-pc.corp", "printer"]
    content = "".join(SQUID.format(f"CONNECT {host}:443") for host in hosts)
    assert texts(content) == []
    assert [entry.text for entry in read_list(io.BytesIO(content.encode()), "log", traffic=True)] == hosts


@settings(max_examples=400)
@given(st.sampled_from(list(MESSAGES)), st.sampled_from(list(PREFIXES)), st.data())
def test_no_damaged_line_of_any_log_gives_a_person_away(log, prefix, data):
    whole = log_text(log, prefix)
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(whole))] * 2)))
    cut = whole[start:end].rstrip("\n") + "\n"
    try:
        items = read(data.draw(st.sampled_from([cut + whole, whole + cut])))
    except ListError as error:
        items = [BadLine(0, str(error))]
    assert {item.text for item in items if isinstance(item, Entry)} <= {HOST}
    assert not [word for word in PRIVATE if word in repr(items)]


def test_memory_stays_flat_on_a_log_of_ever_new_hosts():
    lines = (log_text("named", "pfsense").replace("shop", f"s{n}").encode() for n in itertools.count())
    items = iter(read_list(Pipe(itertools.chain([b"\n"] * 8, lines)), "-"))
    sum(1 for _ in itertools.islice(items, 17_000))
    tracemalloc.start()
    sizes = []
    for _ in range(2):
        sum(1 for _ in itertools.islice(items, 17_000))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.1 * sizes[0]
