"""Files that a service keeps current, and the reload command."""

import json
import sys

import pytest

from reports.blocklist.overrides import publish, set_overrides
from reports.blocklist.publishing import published_list
from reports.blocklist.rulings import Action
from reports.blocklist.targets import parse_target
from reports.changes.record import read_changes
from scheduler.upkeep.exports import Export, Exporter
from scheduler.upkeep.reloads import Reloader
from store.errors import UserError
from tests.support.programs import wait_until
from tests.support.verdicts import set_verdicts, sites, store_of


def shell(script):
    return ["sh", "-c", script]


def test_several_files_get_one_reload_and_a_failed_one_is_tried_again_after_a_restart(store, tmp_path):
    exports = [Export("squid", tmp_path / "squid"), Export("dnsmasq", tmp_path / "dnsmasq")]
    command = shell(f"cd {tmp_path}; test -e mended || {{ echo no such unit; exit 5; }}; cat squid >> loaded")
    set_verdicts(store, "adult", ["a.test"])
    with pytest.raises(UserError, match="status 5: no such unit"):
        Exporter(store, exports, Reloader(command, 0, 20)).run()
    (tmp_path / "mended").touch()
    for _ in range(2):
        Exporter(store, exports, Reloader(command, 0, 20)).run()
    assert (tmp_path / "loaded").read_text() == ".a.test\n"
    assert (tmp_path / "dnsmasq").read_text() == "local=/a.test/\n"


def test_reloads_are_spaced_out_after_the_first_few_and_bounded_in_time(store, tmp_path):
    reloader = Reloader(shell(f"echo >> {tmp_path}/reloads"), 3600, 20)
    for state in "abcdef":
        assert reloader.load(store, state) is None
    assert (tmp_path / "reloads").read_text() == "\n" * 3
    assert "stopped after 0.1 seconds" in Reloader(["sleep", "100"], 0, 0.1).load(store, "a")
    assert "cannot be started" in Reloader([str(tmp_path / "missing")], 0, 1).load(store, "a")


def test_serve_finishes_a_reload_that_a_kill_interrupted(pixsieve):
    path, loaded = pixsieve.folder / "list", pixsieve.folder / "loaded"
    script = "test -e killed || { touch killed; kill -9 $PPID; exit; }; cp list loaded"
    env = {
        "PIXSIEVE_EXPORTS": json.dumps([{"format": "squid", "path": str(path)}]),
        "PIXSIEVE_RELOAD_COMMAND": json.dumps(shell(script)),
    }
    set_verdicts(store := store_of(pixsieve), "adult", ["a.test"])
    assert pixsieve.run("serve", "--port", 0, "--workers", 1, env=env, code=-9)
    with pixsieve.start("serve", "--port", "0", "--workers", "1", env=env):
        wait_until(lambda: loaded.exists() and loaded.read_text() == ".a.test\n")
        set_verdicts(store, "adult", ["b.test"])
        wait_until(lambda: loaded.read_text() == ".a.test\n.b.test\n")
    assert [one["name"] for one in pixsieve.json("report", "changes")] == ["a.test", "b.test"]


def test_a_script_can_test_whether_the_file_changed(pixsieve):
    set_verdicts(store_of(pixsieve), "adult", ["a.test"])
    assert "Wrote" in pixsieve.run("export", "rpz", "-o", "zone", "--exit-code").stderr
    pixsieve.run("export", "rpz", "-o", "zone", "--exit-code", code=3)
    assert "Unchanged" in pixsieve.run("export", "rpz", "-o", "zone").stderr
    wrong = {"PIXSIEVE_RELOAD_COMMAND": f"{sys.executable} -V"}
    assert "must be a list" in pixsieve.run("export", "rpz", env=wrong, code=2).stderr


def test_each_change_of_the_list_is_recorded_once_whoever_publishes(store):
    set_verdicts(store, "adult", sites(2))
    published_list(store, approved_only=True)
    set_verdicts(store, "clean", sites(1))
    publish(store)
    published_list(store)
    with store.read() as connection:
        found = [(one["kind"], one["name"]) for one in read_changes(connection)]
    assert found == [("listed", "site000.test"), ("listed", "site001.test"), ("released", "site000.test")]


def test_the_news_of_a_blocked_url_is_no_link_and_holds_no_secret(store):
    urls = ["a.jpg?token=s3cr3t", "download?token=s3cr3t", "get?id=7", "page;jsessionid=s3cr3t"]
    set_overrides(store, Action.BLOCK, [parse_target(f"https://a.test/{url}") for url in urls], author="ann")
    with store.read() as connection:
        names = [one["name"] for one in read_changes(connection)]
    assert names == ["a.test/a.jpg", "a.test/download", "a.test/get?id=7", "a.test/page"]
