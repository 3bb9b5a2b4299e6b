"""Files, `--diff`, and the brake that files, feeds and the helper share."""

import re

import pytest

from reports.blocklist import publishing
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.live import LiveList
from reports.blocklist.overrides import Action, set_overrides
from reports.blocklist.publishing import confirm_list, published_list
from reports.blocklist.targets import parse_target
from tests.support.verdicts import set_verdicts, sites, store_of

NOTHING = "# pixsieve: no entries\n"


def serial(path):
    return int(re.search(r"SOA \S+ \S+ (\d+)", path.read_text())[1])


def test_a_file_is_replaced_whole_only_when_it_changes_and_its_serial_rises(pixsieve, tmp_path):
    store, zone, link = store_of(pixsieve), tmp_path / "zone", tmp_path / "link"
    link.symlink_to(zone)
    set_verdicts(store, "adult", ["a.test"])
    pixsieve.run("export", "rpz", "-o", link)
    zone.chmod(0o640)
    first, inode, text = serial(zone), zone.stat().st_ino, zone.read_text()
    set_verdicts(store, "clean", ["unrelated.test"])
    pixsieve.run("export", "rpz", "-o", link)
    assert zone.stat().st_ino == inode

    set_verdicts(store, "adult", ["b.test"])
    assert (
        pixsieve.run("export", "rpz", "-o", link, "--diff").stdout == "+b.test CNAME .\n+*.b.test CNAME .\n"
    )
    with zone.open() as reader:
        pixsieve.run("export", "rpz", "-o", link)
        assert reader.read() == text
    assert first < serial(zone) < 2**32
    assert (link.is_symlink(), zone.stat().st_mode & 0o777) == (True, 0o640)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "zone"]


def test_a_feeds_serial_rises_even_within_one_second(store):
    serials = []
    for name in sites(4):
        set_verdicts(store, "adult", [name])
        serials.append(published_list(store).serial)
    assert serials == sorted(set(serials))
    assert published_list(store).serial == serials[-1]


def test_a_large_change_waits_in_files_feeds_and_helpers_while_an_allow_goes_through(
    new_pixsieve, database_url
):
    pixsieve = new_pixsieve(database_url)
    store, path, names = store_of(pixsieve), pixsieve.folder / "list", sites(40)

    def blocked_everywhere(code):
        done = pixsieve.run("export", "squid", "-o", path, code=code)
        assert (
            ("take 20 off a list of 40" in done.stderr) == ("export --confirm" in done.stderr) == bool(code)
        )
        answers = pixsieve.run("squid-helper", input="\n".join(names)).stdout.split()
        assert LiveList(store).text("squid")[0].text == path.read_text()
        assert [
            f".{name}" for name, answer in zip(names, answers, strict=True) if answer == "OK"
        ] == path.read_text().split()
        return answers.count("OK")

    set_verdicts(store, "adult", names)
    assert blocked_everywhere(0) == 40
    set_verdicts(store, "unknown", names[:20])
    assert blocked_everywhere(1) == 40
    assert "export --confirm" in pixsieve.run("check", names[0]).stderr
    assert pixsieve.run("export", "--diff").stdout.split() == [f"-{name}" for name in names[:20]]
    pixsieve.run("allow", names[-1])
    assert blocked_everywhere(1) == 39
    pixsieve.run("export", "--confirm", "--author", "head of IT")
    assert blocked_everywhere(0) == 19
    assert pixsieve.json("audit", "--limit", 1)[0]["author"] == "head of IT"


def test_a_change_of_policy_cannot_empty_a_published_list_unasked(pixsieve, web, faces):
    path = pixsieve.folder / "list"
    pixsieve.drill().run("scan", *web.photos("site.test", faces[:32]), "--representative", *web.options)
    pixsieve.run("export", "squid", "-o", path)
    [change] = pixsieve.json("policy", "set", "--threshold", 0.99, "--yes")
    assert change["new"] == "clean"
    assert "empty a list of 1" in pixsieve.run("export", "squid", "-o", path, code=1).stderr
    assert path.read_text() == ".site.test\n"
    printed = pixsieve.run("export", "squid")
    assert (printed.stdout, "newer than the published list" in printed.stderr) == (NOTHING, True)
    pixsieve.run("export", "squid", "-o", path, "--confirm")
    assert path.read_text() == NOTHING


def test_another_store_cannot_wipe_a_file(pixsieve, new_pixsieve, tmp_path):
    path, other = tmp_path / "list", new_pixsieve()
    set_verdicts(store_of(pixsieve), "adult", sites(3))
    pixsieve.run("export", "unbound", "-o", path)
    text = path.read_text()
    assert "There is no store" in other.run("export", "unbound", "-o", path, code=1).stderr
    store_of(other)
    assert "--confirm" in other.run("export", "unbound", "-o", path, code=1).stderr
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("size", "added", "removed", "verdict", "held"),
    [
        *[(20, 0, 10, "clean", False), (20, 0, 11, "clean", True), (100, 0, 25, "clean", False)],
        *[(100, 0, 26, "clean", True), (1, 50, 0, "", False), (1, 51, 0, "", True), (0, 500, 0, "", False)],
        *[(200, 100, 0, "", False), (2, 0, 2, "clean", False), (2, 0, 2, "unknown", True)],
    ],
)
def test_the_brakes_limits(pixsieve, size, added, removed, verdict, held):
    store = store_of(pixsieve)
    set_verdicts(store, "adult", sites(size))
    published_list(store)
    set_verdicts(store, "adult", sites(added, "new"))
    set_verdicts(store, verdict, sites(removed))
    found = published_list(store)
    assert (bool(found.held), len(found.rules.domains)) == (held, size if held else size + added - removed)


def test_a_large_change_does_not_slip_through_in_small_steps(store):
    names = sites(40)
    set_verdicts(store, "adult", names)
    for name in names:
        published_list(store)
        set_verdicts(store, "unknown", [name])
    assert len(published_list(store).rules.domains) == 30


def test_a_file_of_overrides_waits_but_a_few_do_not(store):
    set_verdicts(store, "adult", ["only.test"])
    published_list(store)
    set_overrides(store, Action.BLOCK, [parse_target(name) for name in sites(60)], author="")
    assert list(published_list(store).rules.domains) == ["only.test"]
    set_overrides(store, Action.ALLOW, [parse_target("only.test")], author="")
    assert list(published_list(store).rules.domains) == []
    confirm_list(store, "")
    assert list(published_list(store).rules.domains) == sites(60)


def test_a_long_list_has_the_same_lines_when_it_is_packed(store, monkeypatch):
    set_verdicts(store, "adult", [*sites(600), "x.site001.test", "192.0.2.1", "host.test/ann"])
    set_verdicts(store, "clean", ["ok.site002.test"])
    set_overrides(
        store,
        Action.ALLOW,
        list(map(parse_target, ["a.site003.test", "site004.test"])),
        author="",
        confirmed=True,
    )
    plain = published_list(store)
    monkeypatch.setattr(publishing, "MANY_ENTRIES", 10)
    packed = published_list(store)
    assert len(packed.rules.domains) < 10
    assert packed.rules.for_host("a.site599.test") == plain.rules.for_host("a.site599.test")
    for format in ListFormat:
        one, other = ("".join(found.text(format).parts.values()).split("\n") for found in (packed, plain))
        assert sorted(one) == sorted(other), format
