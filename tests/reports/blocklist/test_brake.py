"""The brake holds the suspect changes, and only those."""

import json
import time
import zlib

from alembic import command
from sqlalchemy import text

from reports.blocklist.brake import list_holds
from reports.blocklist.check import check
from reports.blocklist.overrides import publish, set_overrides
from reports.blocklist.publishing import confirm_list, published_list
from reports.blocklist.rulings import Action
from reports.blocklist.suspects import Bunch, Kinship, Tally, trait, weigh
from reports.blocklist.targets import parse_target
from reports.changes.record import read_changes
from store import versions
from store.database import Store, open_store
from store.keys import key_of
from store.schema.evidence import pictures, sightings
from tests.support.clock import DAY
from tests.support.rows import insert_rows
from tests.support.verdicts import set_verdicts, sites


def found_adult(store, names, job, picture=None):
    """Each shows one flagged picture: its own, unless one is named."""

    def write(connection):
        for name in names:
            sha256, phash = (picture or name).encode(), key_of(picture or name)
            columns = "sha256 chain_id scores phash width height skin flagged"
            insert_rows(connection, pictures, columns, [(sha256, 1, "{}", phash, 1, 1, 0.0, True)])
            columns = "source key basis job_id url via sha256 chain_id seen_at"
            row = name, 1, "listed", job, f"https://{name}/a.jpg", "img", sha256, 1, time.time()
            insert_rows(connection, sightings, columns, [row])

    store.write(write)
    set_verdicts(store, "adult", names)


def listed(store):
    return set(published_list(store).rules.domains)


def news(store):
    with store.read() as connection:
        return [(one["kind"], one["name"]) for one in read_changes(connection)]


def test_a_farm_of_mirrors_waits_alone_and_its_latecomers_join_it(store, clock):
    found_adult(store, ["first.test"], 1)
    published_list(store)
    found_adult(store, sites(100, "mirror"), 2, "the farm's")
    found_adult(store, ["same-job.test"], 2)
    found_adult(store, [f"n{number}.parent.test" for number in range(60)], 3)
    assert listed(store) == {"first.test", "same-job.test"}
    clock.set(2 * DAY)
    found_adult(store, ["late-mirror.test"], 4, "the farm's")
    found_adult(store, ["later.test"], 4)
    assert listed(store) == {"first.test", "same-job.test", "later.test"}
    assert [kind for kind, _ in news(store)].count("brake") == 2
    with store.read() as connection:
        holds = {hold["why"]: hold["id"] for hold in list_holds(connection)}
    confirm_list(store, "ann", holds.pop("Sites that show the same pictures would add 101 to a list of 3."))
    assert len(listed(store)) == [kind for kind, _ in news(store)].count("listed") == 104
    assert published_list(store).held.startswith("Sites below parent.test would add 60")


def test_a_young_list_grows_by_unrelated_sites_but_not_without_bound():
    tally, passed = Tally(1, 5), 0
    for number in range(600):
        site = Bunch(trait(True, Kinship.PICTURE, number), True, 1, 1, False)
        waiting, tally = weigh([site], tally, 5 + passed, ())
        passed += not waiting
    assert passed == 500


def test_the_last_site_of_a_list_may_go_once_another_has_come(store):
    set_verdicts(store, "adult", ["old.test"])
    published_list(store)
    set_verdicts(store, "unknown", ["old.test"])
    assert listed(store) == {"old.test"}
    set_verdicts(store, "adult", ["new.test"])
    assert (listed(store), published_list(store).held) == ({"new.test"}, None)


def test_nothing_is_held_before_a_filter_has_had_the_list(store):
    for names in (["first.test"], sites(200)):
        set_verdicts(store, "adult", names)
        publish(store)
    assert len(listed(store)) == 201


def test_rulings_and_verdicts_are_news_only_where_the_list_changes(store):
    set_verdicts(store, "adult", ["a.test"])
    set_verdicts(store, "clean", ["ok.a.test"])
    for action, name in [(Action.BLOCK, "a.test"), (Action.ALLOW, "b.test"), (Action.ALLOW, "a.test")]:
        set_overrides(store, action, [parse_target(name)], author="ann", note="a clinic", confirmed=True)
    set_verdicts(store, "adult", ["b.test"])
    publish(store)
    assert news(store) == [("listed", "a.test"), ("released", "a.test")]
    with store.read() as connection:
        assert list(read_changes(connection))[-1]["reason"] == "ann allowed it (a clinic)"


def test_an_upgrade_keeps_what_the_brake_held_and_announces_nothing_old(database_url):
    old, farm, href = sites(3), sites(60, "mirror"), "https://cdn.test/a.jpg"
    content = {"adult": old, "clean": [], "urls": {"mixed.test": [href]}}
    with Store(database_url).transaction() as connection:
        command.upgrade(versions.alembic_config(connection), "0001")
        connection.execute(
            text(
                "INSERT INTO sources (name, kind, verdict, since, last_seen) "
                "VALUES (:name, 'host', 'adult', :at, 1)"
            ),
            [{"name": name, "at": number + 1} for number, name in enumerate(old + farm)],
        )
        connection.execute(
            text(
                "INSERT INTO published (part, content, revision, tally, held) "
                "VALUES ('verdicts', :content, 1, '[1, 4, 0, 0]', 'why')"
            ),
            {"content": zlib.compress(json.dumps(content).encode())},
        )
    store = open_store(database_url)
    set_verdicts(store, "adult", ["new.test"])
    assert listed(store) == {*old, "new.test"}
    assert news(store) == [("listed", "new.test")]
    with store.snapshot() as connection:
        assert "brake" in check(connection, farm[0])["why"]
    confirm_list(store, "ann")
    assert len(listed(store)) == 64


def test_a_mixed_host_that_is_blocked_with_its_parent_is_not_announced_again(store):
    found_adult(store, ["media.a.test"], 1)
    set_verdicts(store, "mixed", ["media.a.test"])
    publish(store)
    store.write(
        lambda connection: connection.execute(sightings.update().values(url="https://media.a.test/b.jpg"))
    )
    set_verdicts(store, "mixed", ["media.a.test"])
    found_adult(store, ["a.test"], 1)
    publish(store)
    assert news(store) == [("listed", "media.a.test"), ("listed", "a.test")]
