"""Every list that we write is read back, and `allow`, `block` and `check --log` take files as meant."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pixsieve.cli.name_files import targets_in
from pixsieve.name_files import read_names
from pixsieve.policies import ready_store
from pixsieve.settings import load_settings
from reports.blocklist.formats import FORMATS, render
from reports.blocklist.list_files import paths_of
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.publishing import current_list
from reports.blocklist.rules import Rules
from reports.blocklist.targets import url_of
from scheduler.inputs.lists import BadLine, Side, read_list
from store.errors import UserError
from tests.support.logs import HOST, PRIVATE, log_text
from tests.support.verdicts import set_verdicts, store_of

BLOCK, EXCEPTION = Side.BLOCK, Side.EXCEPTION


def rules_in(text, name="list"):
    found = read_list(io.BytesIO(text.encode()), name)
    return [item.line if isinstance(item, BadLine) else (item.text, item.side) for item in found]


@pytest.mark.parametrize(
    "text",
    [
        "[Adblock Plus 2.0]\n!Title: x\n||a.test^$important\n@@||ok.a.test^|\n",
        "||a.test^$denyallow=ok.a.test|elsewhere.test\n",
        "0.0.0.0 a.test\n@@||ok.a.test^\n",
        "address=/a.test/0.0.0.0\nserver=/ok.a.test/# # ours\n",
        'server:\n  local-zone: "a.test" redirect\n  local-data: "a.test A 0.0.0.0"\n'
        "  local-zone: ok.a.test. transparent\n",
        "$TTL 1h\n$ORIGIN rpz.example.\n@ IN SOA ns.example. me.example. (\n 1 ; serial (date)\n 2 3 4 5 )\n"
        "\tIN NS ns.example.\n;sites\na.test.rpz.example. 300 IN CNAME . ; why\n*.a.test CNAME .\n"
        "$ORIGIN a.test.rpz.example.\nok\tCNAME\trpz-passthru.\n",
    ],
)
def test_other_publishers_spell_the_same_rules_in_their_own_ways(text):
    assert rules_in(text) == [("a.test", BLOCK), ("ok.a.test", EXCEPTION)]


@pytest.mark.parametrize(
    "line",
    [
        *("||a.test^$client=ann", "||a.test^$badfilter", "||a.test^$third-party", "||ad*.test^", "@@a.test"),
        *("a.test##.banner", "a.test#@#.banner", "server=/a.test/192.0.2.53", "address=/a.test/192.0.2.1"),
        *('local-zone: "a.test." inform', 'local-data: "a.test A 192.0.2.1"', "a.test CNAME safe.a.test."),
        *("a.test A 192.0.2.1", "32.1.2.0.192.rpz-client-ip CNAME .", r"^https?://a\.test/.*"),
    ],
)
def test_a_rule_that_does_something_else_is_a_bad_line(line):
    assert rules_in(f"||b.test^\n{line}\n") == [("b.test", BLOCK), 2]


@pytest.mark.parametrize("format", ["squid", "squid-urls", "adblock"])
def test_a_second_list_holds_exceptions_under_any_name(format):
    rules = Rules(Verdicts(["a.test"]), Overrides([], ["ok.a.test", "http://a.test/ok/"]))
    assert {side for _, side in rules_in(render(format, rules).parts["allow"], "-")} == {EXCEPTION}


def test_an_exception_far_down_a_plain_list_is_still_one():
    assert rules_in("a.test\n" * 300 + "ok.a.test CNAME rpz-passthru.\n")[-1] == ("ok.a.test", EXCEPTION)


hosts = st.lists(st.sampled_from(["a", "b", "a-b", "a_"]), min_size=1, max_size=3).map(
    lambda labels: ".".join([*labels, "test"])
)
pieces = st.sampled_from([*"ab,;(+$|[^'", "%20x", "%23", "%25z", "%C3%A9", "/u", "?q="])
urls = st.builds("http://{}/p{}.jpg".format, hosts, st.lists(pieces, max_size=4).map("".join))
names = st.lists(hosts | urls | st.just("192.0.2.1"), max_size=5, unique=True)


@settings(max_examples=60)
@given(st.lists(hosts, max_size=3), names, names)
def test_every_format_is_read_back_whole_and_no_name_changes_sides(tmp_path_factory, adult, blocked, allowed):
    rules = Rules(Verdicts(adult), Overrides([name for name in blocked if name not in allowed], allowed))
    folder = tmp_path_factory.mktemp("lists")
    for format in FORMATS:
        text = render(format, rules)
        for part, path in paths_of(format, folder / format).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.parts[part])
            assert BadLine not in map(type, read_list(io.BytesIO(path.read_bytes()), str(path))), format
        if not any(text.entries.values()):
            continue
        found = read_names(str(folder / format))
        assert not found.unsided or format in ("domains", "urls")
        for targets, is_block in ((found.blocks + found.unsided, True), (found.exceptions, False)):
            for target in targets:
                assert rules.for_url(url_of(target.name)).blocked == is_block, (format, target)
        if not FORMATS[format].exact_names:
            assert len(set(found.exceptions)) >= text.entries["exceptions"], format
            assert len(found.blocks + found.unsided) >= text.entries["domains"] + text.entries["urls"], format


def actions(pixsieve):
    rows = [row for word in ("allow", "block") for row in pixsieve.json(word, "--list")]
    return {row["target"]: row["action"] for row in rows}


def test_a_file_gives_each_command_its_own_side_and_no_block_shuts_its_exceptions(pixsieve):
    (pixsieve.folder / "vendor.txt").write_text("||a.test^\n@@||ok.a.test^\n")
    refused = pixsieve.run("block", "--file", "vendor.txt", code=1).stderr
    assert "as an adblock list" in refused
    assert "would shut (ok.a.test). Run `pixsieve allow --file vendor.txt` first" in refused
    assert "only blocks" in pixsieve.run("allow", "--file", "-", input="0.0.0.0 b.test\n", code=1).stderr
    pixsieve.run("allow", "--file", "vendor.txt")
    assert "exceptions were left" in pixsieve.run("block", "--file", "vendor.txt").stderr
    assert actions(pixsieve) == {"a.test": "block", "ok.a.test": "allow"}


def test_a_table_of_rulings_keeps_them_apart_images_too(tmp_path):
    (table := tmp_path / "rulings.csv").write_text(
        f"target,action\n{'a' * 64},allow\nb.test,block\n# c.test,x\n"
    )
    found = read_names(str(table))
    assert [[target.name for target in side] for side in (found.exceptions, found.blocks)] == [
        ["a" * 64],
        ["b.test"],
    ]
    assert "line 4: starts with #" in found.remarks[-1]
    table.write_text("target,action\na.test,allow\nb.test,block\nc.test,\n")
    with pytest.raises(UserError, match="line 4: it says neither"):
        read_names(str(table))


def test_a_replay_finds_the_blocked_host_in_any_log_and_shows_no_person(pixsieve):
    set_verdicts(store_of(pixsieve), "adult", ["shop.example"])
    for log in (
        log_text("adguard"),
        log_text("zeek http"),
        f"time,client,url\n1,alice,http://{HOST}/reset\n",
    ):
        done = pixsieve.run("check", "--log", "-", input=log)
        assert "Blocked: 1 of 1 requests" in done.stderr
        assert "hosts only" in done.stderr
        assert not [word for word in PRIVATE if word in done.stdout + done.stderr]


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("", "Nothing was checked"),
        ("Jan  2 16:39:17 dnsmasq[1]: started, version 2.90\n", "query logging"),
        ("host,query\ngateway.test,shop.example\n", "--column"),
        (log_text("unbound") + "[INFO] alice A IN shop.example.\n" * 2, "Most of - was not checked"),
    ],
    ids=["empty", "no queries", "two columns", "mostly unknown"],
)
def test_a_replay_that_saw_too_little_fails_and_gives_no_all_clear(pixsieve, log, words):
    store_of(pixsieve)
    assert words in pixsieve.run("check", "--log", "-", input=log, code=1).stderr


def test_submit_says_how_it_reads_each_list(pixsieve):
    (pixsieve.folder / "querylog.json").write_text(log_text("adguard"))
    said = pixsieve.run("submit", "querylog.json", "-", input="who;where\nj.smith;a.test\n").stderr
    assert "querylog.json as a log of AdGuard Home, hosts only.\nReading stdin by its column 'where'." in said


@pytest.mark.parametrize("format", FORMATS)
def test_no_list_of_our_blocks_becomes_allows_under_another_name(tmp_path, monkeypatch, format):
    monkeypatch.setenv("PIXSIEVE_DATABASE_URL", f"sqlite:///{tmp_path}/store.db")
    store = ready_store(load_settings())
    set_verdicts(store, "adult", ["a.test", "b.test", "192.0.2.1", "c.test/u/ann", "c.test/u/bob"])
    for part, text in current_list(store).text(format).parts.items():
        if not part.startswith("allow"):
            (moved := tmp_path / "list.txt").write_text(text)
            with pytest.raises(UserError, match="Nothing was changed"):
                targets_in(str(moved), None, blocking=False, removing=False, confirmed=False)


def test_a_few_blocked_names_are_allowed_aloud_and_a_squid_list_on_request(pixsieve):
    set_verdicts(store_of(pixsieve), "adult", ["a.test", "b.test", "c.test", "d.test"])
    said = pixsieve.run("allow", "--file", "-", input="a.test\nb.test\nschool.test\n").stderr
    assert "the file is taken to allow them: a.test, b.test." in said
    assert "Add --yes" in pixsieve.run("allow", "--file", "-", input=".other.test\n", code=1).stderr
    pixsieve.run("allow", "--file", "-", "--yes", input=".other.test\n")
    assert set(actions(pixsieve)) == {"a.test", "b.test", "school.test", "other.test"}
