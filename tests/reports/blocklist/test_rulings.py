"""No ruling erases another or reaches further unasked, and `check` says what filters get."""

import time

import pytest
from sqlalchemy import func, select

from reports.blocklist.check import check, with_effects
from reports.blocklist.live import LiveList
from reports.blocklist.overrides import bring_up_to_date, remove_overrides, set_overrides
from reports.blocklist.publishing import confirm_list, published_list
from reports.blocklist.reach import ReachesFurther
from reports.blocklist.rulings import Action
from reports.blocklist.targets import parse_target
from store.errors import Conflict
from store.schema.blocklist import rulings
from tests.support.clock import DAY, YEAR
from tests.support.programs import wait_until
from tests.support.verdicts import set_verdicts, sites

HOUR = 3600


def rule(store, action, *names, file=(), hours=None, **options):
    targets, from_file = ([parse_target(name) for name in group] for group in (names, file))
    expires_at = hours and time.time() + hours * HOUR
    return set_overrides(
        store, Action(action), targets, from_file=from_file, author="ann", expires_at=expires_at, **options
    )


def remove(store, name, action=None):
    return remove_overrides(store, [parse_target(name)], author="ann", action=action)


def answer(store, name):
    bring_up_to_date(store)
    with store.snapshot() as connection:
        return check(connection, name)


def blocked(store, *names):
    """By the published list, with which `check` must agree."""
    said = [name for name in names if answer(store, name)["blocked"]]
    rules = published_list(store).rules
    assert said == [name for name in names if rules.for_name(name).blocked]
    return said


def blocking(store, name):
    return {row["filter"] for row in answer(store, name)["filters"] if row["blocked"]}


def refused(store, *args, **options):
    with pytest.raises(ReachesFurther) as caught:
        rule(store, *args, **options)
    return [change["name"] for change in caught.value.changes]


def test_a_block_returns_when_a_later_allow_ends_or_is_removed(store, clock):
    rule(store, "block", "site.test")
    [made] = rule(store, "allow", "site.test", hours=1)
    assert "The block of site.test, made by ann, is kept" in made["remarks"][0]
    assert blocked(store, "site.test") == []
    assert [row["action"] for row in answer(store, "site.test")["waiting"]] == ["block"]
    clock.set(2 * HOUR)
    assert blocked(store, "site.test") == ["site.test"]
    rule(store, "allow", "site.test")
    assert "is in force" in remove(store, "site.test")[0]["remarks"][0]
    clock.set(0)
    assert blocked(store, "site.test") == ["site.test"]
    remove(store, "site.test")
    assert blocked(store, "site.test") == []


def test_a_file_leaves_an_allow_in_force_says_so_and_adds_nothing_when_read_again(store):
    names = ["casino.test", "mail.school.test", "school.test", "school.test/a.html"]
    rule(store, "allow", file=["school.test"])
    for _ in range(2):
        made = rule(store, "block", file=names)
        assert [row["in_force"] for row in made] == [True, False, False, False]
        assert all("stays allowed" in row["remarks"][0] for row in made[1:])
    with store.read() as connection:
        assert connection.scalar(select(func.count()).select_from(rulings)) == 5
    assert blocked(store, *names) == ["casino.test"]
    remove(store, "school.test", Action.ALLOW)
    assert blocked(store, *names) == names
    assert refused(store, "allow", "school.test") == ["mail.school.test", "school.test/a.html"]


@pytest.mark.parametrize("typed", ["www.site.test", "https://site.test/#/chat", "site.test:8443"])
def test_a_ruling_that_is_wider_than_its_text_needs_confirming(store, typed):
    rule(store, "block", "site.test")
    assert refused(store, "allow", typed) == refused(store, "allow", typed, sparing=True) == ["site.test"]
    assert blocked(store, "site.test") == ["site.test"]
    assert "covers all of site.test" in rule(store, "allow", typed, confirmed=True)[0]["remarks"][0]
    assert blocked(store, "site.test") == []


def test_a_part_of_an_unknown_site_needs_confirming_but_its_www_does_not(store):
    assert refused(store, "block", "https://portal.test/#/chat") == ["portal.test"]
    assert rule(store, "block", "https://www.portal.test/")[0]["in_force"]


def test_removing_a_part_of_a_site_never_quietly_opens_all_of_it(store):
    rule(store, "block", "portal.test")
    for part in ("https://portal.test/#/chat", "portal.test:8443"):
        with pytest.raises(Conflict, match=r"To remove it, name portal\.test"):
            remove(store, part)
    assert answer(store, "portal.test")["blocked"]
    [removed] = remove(store, "www.portal.test")
    assert removed["remarks"][0].startswith("This covers all of portal.test")


def test_confirming_a_site_spares_its_clean_subdomains_unless_asked(store):
    names = ["site.test", "new.site.test", "health.site.test"]
    set_verdicts(store, "adult", names[:1])
    set_verdicts(store, "clean", [names[2], "notsite.test"])
    assert (
        refused(store, "block", "site.test") == refused(store, "block", "site.test", *sites(20)) == names[2:]
    )
    rule(store, "block", "site.test", sparing=True)
    assert blocked(store, *names) == names[:2]
    set_verdicts(store, "unknown", names[:1])
    confirm_list(store, "ann")
    assert blocked(store, *names) == names[:2]
    rule(store, "block", "site.test", confirmed=True)
    assert blocked(store, *names) == names
    rule(store, "block", "site.test", sparing=True)
    assert blocked(store, *names) == names[:2]


def test_allowing_a_shared_host_spares_its_adult_tenants_unless_asked(store):
    tenants = ["bad.blogs.test", "ruled.blogs.test", "s3.amazonaws.com/bad"]
    set_verdicts(store, "adult", tenants)
    rule(store, "block", tenants[1])
    hosts = ["blogs.test", "s3.amazonaws.com"]
    assert refused(store, "allow", *hosts) == [tenants[0], tenants[2]]
    rule(store, "allow", *hosts, sparing=True)
    assert blocked(store, *hosts, *tenants) == tenants
    assert "shared host" in rule(store, "allow", *hosts, confirmed=True)[1]["remarks"][0]
    assert blocked(store, *hosts, *tenants) == [tenants[1]]


def test_check_tells_filters_apart(store):
    rule(store, "block", "site.test", "bad.ok.site.test", "other.test/page.html")
    made = with_effects(store, rule(store, "allow", "site.test/advice", "ok.site.test"))
    assert "The block of bad.ok.site.test is weakened" in made[0]["remarks"][0]
    allowed_url = answer(store, "site.test/advice/a.html")
    assert (allowed_url["blocked"], allowed_url["partly"]) == (False, True)
    assert allowed_url["effect"].startswith("DNS filters block it. Proxies let it through over HTTP, but")
    assert blocking(store, "other.test/page.html") == {
        "urls",
        "squid-urls",
        "squid+squid-urls",
        "squid-helper",
    }
    assert not any(row["blocked_in_tunnel"] for row in answer(store, "other.test/page.html")["filters"])
    assert "with adblock they do not block it" in answer(store, "bad.ok.site.test")["effect"]


def test_check_knows_that_the_brake_holds_before_any_filter_has_asked(store):
    names = sites(40)
    set_verdicts(store, "adult", names)
    published_list(store)
    set_verdicts(store, "unknown", names[:5])
    assert not answer(store, names[0])["blocked"]
    set_verdicts(store, "unknown", names[:20])
    kept = answer(store, names[5])
    assert kept["blocked"] and "brake" in kept["why"] and "take 15 off" in kept["held"]
    rule(store, "allow", names[6])
    rule(store, "block", file=sites(60, "new"))
    assert blocked(store, *names[5:7], "new000.test") == names[5:6]
    confirm_list(store, "ann")
    assert blocked(store, *names[5:7], "new000.test") == ["new000.test"]


def test_check_knows_that_a_held_verdict_applies_again_when_its_allow_goes(store):
    set_verdicts(store, "adult", ["a.test"])
    rule(store, "allow", "a.test")
    published_list(store)
    set_verdicts(store, "unknown", ["a.test"])
    remove(store, "a.test")
    assert answer(store, "a.test")["blocked"]
    assert published_list(store).rules.for_host("a.test").blocked


@pytest.mark.parametrize("step", [YEAR, -HOUR])
def test_a_step_of_the_clock_loses_no_ruling_and_never_lowers_the_serial(store, clock, step):
    names = sites(100)
    rule(store, "block", *names)
    rule(store, "allow", *names[:40], hours=24)
    live, serials = LiveList(store), []
    for offset, size in [(0, 60), (step, 100 if step > DAY else 60), (0, 60)]:
        clock.set(offset)
        set_verdicts(store, "adult", [f"at{len(serials)}.site099.test"])
        found = published_list(store)
        assert (len(found.rules.domains), found.held) == (size, None)
        serials.append(found.serial)
        assert wait_until(lambda found=found: live.blocklist().rules.domains == found.rules.domains)
    assert serials == sorted(set(serials))


def test_a_day_that_a_wrong_clock_began_does_not_last_a_year(store, clock):
    names = sites(40)
    clock.set(YEAR)
    set_verdicts(store, "adult", names)
    published_list(store)
    set_verdicts(store, "unknown", names[:10])
    published_list(store)
    clock.set(2 * DAY)
    set_verdicts(store, "unknown", names[:15])
    assert published_list(store).held is None
