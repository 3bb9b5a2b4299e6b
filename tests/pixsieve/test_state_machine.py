"""Everything at once, in any order: nothing recorded is lost, and filters get what `check` says they get.

The scheduler, the recording, the verdicts and the lists are real. The test stands in for the workers' network
and classifier. docs/testing.md says how to run it for longer.
"""

import os
import re
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle, islice
from math import inf

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from pixsieve.jobs import input_reader, rechecks
from pixsieve.policies import PolicyRequest, ready_store, requested_policy, stored_policy, with_verdict_rules
from pixsieve.settings import Settings
from pixsieve.subscriptions.refreshing import refresh
from reports.blocklist import live
from reports.blocklist.check import check
from reports.blocklist.list_formats import ListFormat
from reports.blocklist.overrides import bring_up_to_date, remove_overrides, set_overrides
from reports.blocklist.publishing import confirm_list
from reports.blocklist.reach import ReachesFurther
from reports.blocklist.rulings import Action, list_overrides
from reports.blocklist.subscriptions import Subscription, subscribe, unsubscribe
from reports.blocklist.targets import parse_target
from reports.queries.images import ImageFilter, list_images
from reports.queries.jobs import list_jobs
from reports.queries.sources import SourceFilter, list_sources, source_report
from reports.verdicts.policy_change import change_policy
from scheduler.control import cancel_job, delete_job, pause_job, resume_job, retry_job
from scheduler.inputs.submission import NewJob, create_job, fill_job
from scheduler.loop import Scheduler
from scheduler.upkeep.pruning import prune_store
from store import database
from store.codes import CLUSTER_POOL, Kind
from store.errors import Conflict, NotFound
from store.names.urls import parse_url
from store.queue.job_options import JobOptions
from store.queue.processes import Role, beat
from tests.support import pretend_web as web
from tests.support.clock import DAY
from tests.support.list_readers import filters_of, is_within
from tests.support.pretend_web import SITES, Mood, picture_url, score_of, sha256_of, site_of
from worker.recording.record import record
from worker.results import Document, ImageResult, Report
from worker.work import take_up

RUNS = int(os.environ.get("MACHINE_RUNS", "3"))
SEED = int(os.environ.get("MACHINE_SEED", "0"))
STEPS = 40
MOST_TURNS = 150
"""Any jobs end in fewer, unless they have stalled."""
START = int(time.time())
IDLE_SECONDS = 10
HOUR = 3600
OPTIONS = JobOptions(host_rate=0, host_connections=1000, ignore_robots=True)
HARMLESS = {Mood.CLEAN, Mood.HOTLINKING, Mood.BORDERLINE, Mood.ONE_BAD_PAGE}

DOMAINS = [site for site in SITES if "/" not in site] + ["img.cams.test", "blogs.test", "social.test"]
URLS = [
    *("social.test/u/dora", "social.test/u/dora/pics", "cams.test/pics", "shop.test/pics"),
    *(picture_url(site, "hot", 1).removeprefix("https://") for site in ("cams.test", "shop.test")),
]
IMAGES = {
    sha256_of(url).hex(): url for url in map(partial(picture_url, "shop.test"), ["hot", "mild"], [0, 0])
}
SHARED = ["blogs.test", "social.test"]
VENDOR_LIST = [f"vendor{number}.test" for number in range(60)]
"""So long that the brake holds it."""
PROBES = [
    *(f"https://{name}/" for name in [*DOMAINS, "www.cams.test", web.NEVER_CRAWLED, "b.img.cams.test"]),
    *(f"https://{name}/" for name in ["x.help.cams.test", "notcams.test", VENDOR_LIST[0]]),
    *("https://social.test/u/dora", "https://social.test/u/doran/", "https://cams.test/pics-of-cats"),
    *(
        picture_url(site, "hot", number)
        for site in ("shop.test", "social.test/u/dora")
        for number in range(3)
    ),
    *(picture_url(site, "hot", 1) for site in ("cams.test", "help.cams.test", "ann.blogs.test")),
    picture_url("shop.test", "mild", 0),
    *("https://social.test/u/dora/news", "https://www.social.test/u/dora/pics/hot-0.jpg"),
]

sites = st.sampled_from(SITES)
moods = st.sampled_from([Mood.ADULT, Mood.CLEAN, *Mood])
turns = st.sampled_from([MOST_TURNS, 0, 2, 3, 4])
targets = st.sampled_from([*DOMAINS, *URLS, *IMAGES])
actions = st.sampled_from(Action)
lifetimes = st.sampled_from([HOUR, inf, 100 * DAY])
recent = st.integers(0, 2)


@dataclass
class Ruling:
    target: str
    action: Action
    from_file: bool
    sparing: bool
    until: float


@dataclass
class Recorded:
    time: float
    is_listed: bool
    """The user named it or its folder, so no later crawl takes its place as evidence."""
    may_have_failed: bool = False


def covers(target, url):
    place = url.removeprefix("https://").removeprefix("www.")
    if "/" in target:
        return re.match(re.escape(target) + "([/?]|$)", place) is not None
    return is_within(place.partition("/")[0], target)


def narrowness(target):
    return "/" in target, len(target)


class Pixsieve(RuleBasedStateMachine):
    def __init__(self, database_url, folder, clock, reached):
        super().__init__()
        self.settings, self.folder = Settings().replacing(database_url=database_url), folder
        self.store, self.clock, self.reached = ready_store(self.settings), clock, reached
        self.feeds, self.polling, self.zone = live.LiveList(self.store), True, (0, [])
        self.moods, self.file_numbers = dict.fromkeys(SITES, Mood.CLEAN), count()
        self.probes, self.touched = cycle(PROBES), []
        self.assigned, self.in_hand = [], []
        # What users were told has happened.
        self.recorded, self.rulings, self.subscribed = {}, [], {}
        self.by_job, self.moods_seen = defaultdict(set), defaultdict(set)
        self.declared_fair, self.verdicts, self.may_release = set(), {}, set()
        clock.set(0)
        self.change_policy(0.5, 180)

    def teardown(self):
        self.store.close()

    # Scans

    @initialize(
        chosen=st.lists(moods, min_size=4, max_size=4),
        others=st.permutations(SITES[1:]),
        rulings=st.lists(st.tuples(actions, targets, lifetimes), min_size=4, max_size=4),
        used=st.sampled_from([False, *[True] * 9]),
    )
    def begin(self, chosen, others, rulings=(), used=True):
        """Short runs get further from a store that has been in use."""
        self.add_files(6)
        if not used:
            return
        self.moods.update(zip(["cams.test", *others], [Mood.ADULT, *chosen], strict=False))
        self.submit(["cams.test", *others[:4]], MOST_TURNS)
        for action, name, lifetime in rulings:
            self.make_rulings(action, [name], lifetime, False, False, True)

    @rule(site=sites, mood=moods, start=st.sampled_from(["", "/", "/gallery"]), turns=turns)
    def crawl(self, site, mood, start, turns):
        self.moods[site] = mood
        self.submit([f"https://{site}{start}" if start else site], turns)

    @rule(
        site=sites,
        mood=moods,
        turns=turns,
        options=st.sampled_from([{"depth": 0}, {"max_pages": 2}, {"all_images": True}]),
    )
    def crawl_with_options(self, site, mood, turns, options):
        self.moods[site] = mood
        self.submit([site], turns, **options)

    @rule(changed=st.dictionaries(sites, moods, max_size=2), turns=turns)
    def recheck(self, changed, turns):
        self.moods.update(changed)
        self.submit([], turns, recheck_mixed=True, recheck_stale=True)

    @rule(site=sites, heat=st.sampled_from(list(web.SCORES)), fair=st.booleans(), turns=turns)
    def scan_urls(self, site, heat, fair, turns):
        self.declared_fair |= {site} if fair else set()
        self.submit([picture_url(site, heat, number) for number in range(8)], turns, representative=fair)

    @rule(added=st.integers(1, 3), delete=st.booleans(), twice=st.booleans(), turns=turns)
    def scan_folder(self, added, delete, twice, turns):
        if delete:
            path = min(self.folder.iterdir())
            path.unlink()
            self.recorded.pop(str(path), None)
        self.add_files(added)
        if twice:
            self.submit([str(self.folder)], 0)
        self.submit([str(self.folder)], turns)

    @rule(turns=turns, newest_first=st.booleans())
    def work(self, turns, newest_first=False):
        """A turn records one half of the batches in hand, so that those of different jobs interleave."""
        self.may_release |= {
            site for id in self.jobs("running") for site, mood in self.moods_seen[id] if mood in HARMLESS
        }
        scheduler = Scheduler(self.store, CLUSTER_POOL, self.assigned.append)
        for _ in range(turns):
            self.store.write(lambda connection: beat(connection, "worker", Role.WORKER, CLUSTER_POOL))
            half = (len(self.in_hand) + 1) // 2
            for _ in range(half if turns < MOST_TURNS else len(self.in_hand)):
                self.report(self.in_hand.pop(-1 if newest_first else 0))
            busy = scheduler.step()
            while self.assigned:
                batch, process = self.assigned.pop(0)
                self.in_hand += filter(
                    None, [self.store.write(partial(take_up, batch_id=batch, process_id=process))]
                )
            if not self.in_hand and not busy:
                if not self.jobs("running"):
                    break
                self.clock.set(self.clock.offset + IDLE_SECONDS)
                scheduler = Scheduler(self.store, CLUSTER_POOL, self.assigned.append)
        else:
            assert turns < MOST_TURNS, f"jobs have stalled: {self.jobs('running')}"

    @rule()
    def lose_the_worker(self):
        self.in_hand.clear()

    # Jobs

    @rule(site=sites, mood=moods, turns=st.integers(3, 6))
    def crawl_and_cancel(self, site, mood, turns):
        self.crawl(site, mood, "/", turns)
        self.cancel(0)

    @rule(which=recent)
    def cancel(self, which):
        if not (ids := self.jobs("running", "paused")):
            return
        cancel_job(self.store, id := ids[which % len(ids)])
        found = {url for url in self.by_job[id] if url in self.recorded and site_of(url)}
        # Where the site has another sample, a crawl that had ended may have given way to it.
        rivals = {site for other, seen in self.moods_seen.items() if other != id for site, _ in seen}
        for site in set(map(site_of, found)):
            with self.view() as connection:
                kept = {row["url"] for row in source_report(connection, site)["evidence"]}
            assert kept, f"what was found on {site} is gone"
            if site not in rivals | self.declared_fair:
                assert {url for url in found if site_of(url) == site} <= kept
                self.reached["cancelled with findings"] += 1

    @rule(control=st.sampled_from([pause_job, resume_job, retry_job, delete_job]), which=recent)
    def control(self, control, which):
        states = {pause_job: ["running"], resume_job: ["paused"]}.get(control, ["done", "cancelled"])
        if ids := self.jobs(*states):
            with suppress(Conflict):
                control(self.store, ids[which % len(ids)])
                self.reached[control.__name__] += 1

    @rule()
    def prune(self):
        oldest = self.now() - self.policy.verdicts.expiry_days * DAY + HOUR
        self.recorded = {url: one for url, one in self.recorded.items() if one.time > oldest}
        self.reached["pruned results"] += bool(prune_store(self.store, self.now())["results"])

    # Rulings

    @rule(action=actions, name=targets, lifetime=lifetimes, sparing=st.booleans(), confirmed=st.booleans())
    def rule_on(self, action, name, lifetime, sparing, confirmed):
        opened = [site for site in SITES if self.verdicts.get(site) == "adult" and self.is_blocked(site)]
        if not self.make_rulings(action, [name], lifetime, False, sparing, confirmed):
            return
        if name not in IMAGES:
            assert self.is_blocked(name) == (action is Action.BLOCK), "a single ruling never waits"
            if sparing or not confirmed:
                assert [site for site in opened if site != name and not self.is_blocked(site)] == []

    @rule(which=recent, lifetime=lifetimes)
    def overrule(self, which, lifetime):
        if earlier := [one for one in self.rulings if one.target not in VENDOR_LIST]:
            old = earlier[-1 - which % len(earlier)]
            self.rule_on(
                Action.BLOCK if old.action is Action.ALLOW else Action.ALLOW,
                old.target,
                lifetime,
                False,
                True,
            )

    @rule(
        action=actions,
        names=st.lists(targets, min_size=1, max_size=3, unique=True),
        long=st.booleans(),
        lifetime=lifetimes,
    )
    def rule_from_file(self, action, names, long, lifetime):
        self.make_rulings(action, names + VENDOR_LIST * long, lifetime, True, False, True)

    @rule(which=recent)
    def remove_ruling(self, which):
        if not self.rulings:
            return
        old = self.rulings[-1 - which % len(self.rulings)]
        names = VENDOR_LIST if old.target in VENDOR_LIST else [old.target]
        theirs = [one for one in self.rulings if one.target in names and one.action is old.action]
        remove = partial(
            remove_overrides, self.store, list(map(parse_target, names)), author="ann", action=old.action
        )
        if any(one.until > self.now() for one in theirs):
            remove()
            self.rulings = [one for one in self.rulings if one not in theirs]
            self.note_ruled(names)
        else:
            with pytest.raises(NotFound):
                remove()

    # Subscribed lists

    @rule(
        names=st.dictionaries(st.sampled_from([*DOMAINS, *URLS]), st.booleans(), max_size=4),
        long=st.booleans(),
    )
    def update_subscribed_list(self, names, long):
        names = names | dict.fromkeys(["other.test", *VENDOR_LIST * long], True)
        path = self.folder.with_suffix(".list")
        path.unlink(missing_ok=True)
        path.write_text("".join(f"{'' if blocked else '@@'}||{name}^\n" for name, blocked in names.items()))
        subscribe(self.store, Subscription("vendor", str(path), "command"), "ann")
        refresh(self.store, self.settings, "vendor", "ann")
        self.subscribed = {name: names[name] for name in names if not (names[name] and name in SHARED)}
        self.touched += [url for url in PROBES if any(covers(name, url) for name in names)]
        self.reached["subscribed"] += 1

    @rule()
    def end_subscription(self):
        with suppress(NotFound):
            unsubscribe(self.store, "vendor", "ann")
        self.subscribed = {}

    # Time, policy and the brake

    @rule(step=st.sampled_from([2 * HOUR, 40 * DAY, 200 * DAY, -2 * HOUR, -40 * DAY, -200 * DAY]))
    def step_clock(self, step):
        self.clock.set(self.clock.offset + step)
        self.may_release = set(SITES)

    @rule(step=st.sampled_from([400 * DAY, -400 * DAY]))
    def look_with_a_wrong_clock(self, step):
        before = self.sources()
        self.clock.set(self.clock.offset + step)
        self.sources()
        self.filters_get_what_check_says()
        self.clock.set(self.clock.offset - step)
        assert self.sources() == before

    @rule(threshold=st.sampled_from([0.5, 0.7, 0.95]), expiry_days=st.sampled_from([180, 35]))
    def change_policy(self, threshold, expiry_days):
        new = requested_policy(stored_policy(self.settings), PolicyRequest(threshold=threshold))
        self.policy = with_verdict_rules(new, expiry_days=expiry_days, shared_hosts=web.SHARED_HOSTS)
        change_policy(self.store, self.policy, confirmed=True)
        self.may_release = set(SITES)

    @rule()
    def look_without_the_shared_hosts(self):
        """Their tenants keep their verdicts, though no URL leads to them any more."""
        change_policy(self.store, with_verdict_rules(self.policy, shared_hosts=()), confirmed=True)
        self.filters_get_what_check_says([url for url in PROBES if "social.test" in url])
        change_policy(self.store, self.policy, confirmed=True)

    @rule()
    def confirm(self):
        confirm_list(self.store, "ann")
        assert self.feeds.text("rpz")[1] is None

    @rule(polling=st.booleans())
    def set_polling(self, polling):
        """While no filter asks, changes pile up in front of the brake."""
        self.polling = polling

    # What always holds

    @invariant()
    def all_is_well(self):
        self.clock.set(self.clock.offset + 1)
        self.no_result_vanishes()
        self.no_ruling_is_erased()
        self.verdicts_rest_on_what_was_seen()
        self.filters_get_what_check_says()

    def no_result_vanishes(self):
        with self.view() as connection:
            shown = {row["url"]: row["outcome"] for row in list_images(connection, ImageFilter())}
            listed = [url for url, one in self.recorded.items() if one.is_listed]
            names = {site_of(url) or str(self.folder) for url in listed}
            evidence = {row["url"] for name in names for row in source_report(connection, name)["evidence"]}
            for job in list_jobs(connection, limit=2):
                assert self.by_job[job["id"]] <= {
                    row["url"] for row in list_images(connection, ImageFilter(job["id"]))
                }
        assert set(listed) <= evidence
        in_force = self.in_force()
        for url, one in self.recorded.items():
            outcome = "flagged" if self.is_flagged(url, in_force) else "clear"
            assert shown.get(url) in ({outcome, "failed"} if one.may_have_failed else {outcome}), url

    def no_ruling_is_erased(self):
        with self.view() as connection:
            shown = {row["target"]: row["action"] for row in list_overrides(connection)}
        assert shown == {target: one.action for target, one in self.in_force().items()}

    def verdicts_rest_on_what_was_seen(self):
        before, self.verdicts = self.verdicts, {name: row[0] for name, row in self.sources().items()}
        seen = set().union(*self.moods_seen.values())
        for name, verdict in self.verdicts.items():
            if name == str(self.folder) or name in self.declared_fair:
                continue
            self.reached[f"{verdict} {'tenant' if '/' in name else 'host'}"] += 1
            if verdict == "adult":
                assert seen & {(name, Mood.ADULT), (name, Mood.BORDERLINE)}, f"{name} is listed unseen"
            elif before.get(name) == "adult":
                assert name in self.may_release, f"{name} was released, and is {verdict}"
                self.reached["released by a crawl"] += self.may_release != set(SITES)
        self.may_release = set()

    def filters_get_what_check_says(self, probes=None):
        if not self.polling:
            return
        urls = probes or [*self.touched[-3:], *islice(self.probes, 3)]
        self.touched = []
        with self.view() as connection:  # first, since it must also be right before any filter has asked
            answers = {url: check(connection, url) for url in urls}
        lists = {format: self.feeds.text(format)[0].parts for format in ListFormat}
        assert self.feeds.outage is None
        self.lists_are_sound(lists)
        whole = self.feeds.blocklist()
        filters = filters_of(lists) | {
            "squid-helper": lambda url: whole.rules.for_url(parse_url(url)).blocked
        }
        self.reached["held"] += bool(whole.held)
        for url, answer in answers.items():
            tunnel = re.match("https://[^/]+/", url)[0]
            said = {row["filter"]: (row["blocked"], row["blocked_in_tunnel"]) for row in answer["filters"]}
            assert said == {name: (blocks(url), blocks(tunnel)) for name, blocks in filters.items()}, url
            assert answer["blocked"] == filters["squid-helper"](url), url
            if not whole.held and (due := self.should_be_blocked(url)) is not None:
                assert answer["blocked"] == due, (url, answer["why"])
            self.reached["blocked partly"] += answer["partly"]

    def lists_are_sound(self, lists):
        for format, parts in lists.items():
            assert web.SECRET not in "".join(parts.values())
            assert all(parts.values()) or format in ("domains", "urls")
            assert web.NEVER_CRAWLED not in parts.get("allow", "")
        zone = lists["rpz"]["block"]
        serial, records = int(re.search(r"SOA \S+ \S+ (\d+)", zone)[1]), re.findall(".* CNAME .*", zone)
        assert serial >= self.zone[0] + (records != self.zone[1])
        self.zone = serial, records
        if not self.feeds.blocklist().held:  # only a person's allow may open a name in other lists too
            allows = [target for target, one in self.in_force().items() if one.action is Action.ALLOW]
            for name in re.findall(r"(\S+) CNAME rpz-passthru", zone):
                assert any(is_within(name, allowed) for allowed in allows), name

    # The model

    def now(self):
        return START + self.clock.offset

    def in_force(self):
        """docs/rulings.md: the latest that has not ended, but a file's block after all others."""
        standing = [one for one in self.rulings if one.until > self.now()]
        in_order = sorted(standing, key=lambda one: not (one.from_file and one.action is Action.BLOCK))
        return {one.target: one for one in in_order}

    def is_flagged(self, url, in_force):
        ruling = in_force.get(sha256_of(url).hex())
        return ruling.action is Action.BLOCK if ruling else score_of(url) >= self.policy.rule.threshold

    def should_be_blocked(self, url):
        """None where that takes more than the plainest of the documented rules."""
        in_force = self.in_force()
        if around := [in_force[name] for name in sorted(in_force, key=narrowness) if covers(name, url)]:
            plain = not around[-1].sparing and (not around[-1].from_file or len(around) == 1)
            return around[-1].action is Action.BLOCK if plain else None
        listing = [name for name in sorted(self.subscribed, key=narrowness) if covers(name, url)]
        if listing and self.subscribed[listing[-1]]:
            return True
        verdicts = {name: row[0] for name, row in self.sources().items() if covers(name, url)}
        own = verdicts.get(site_of(url))
        if "adult" in verdicts.values():
            return True if own == "adult" or "clean" not in verdicts.values() else None
        if ".jpg" not in url or not self.is_flagged(url, in_force):
            return False
        return True if own == "mixed" and url in self.recorded and self.recorded[url].is_listed else None

    # The product's side

    @contextmanager
    def view(self):
        bring_up_to_date(self.store)
        with self.store.snapshot() as connection:
            yield connection

    def sources(self):
        with self.view() as connection:
            rows = list_sources(connection, SourceFilter())
            return {row["source"]: (row["verdict"], row["images"], row["flagged"]) for row in rows}

    def jobs(self, *states):
        """The newest first."""
        with self.store.read() as connection:
            return [job["id"] for job in list_jobs(connection) if job["state"] in states]

    def is_blocked(self, name):
        with self.view() as connection:
            return check(connection, name)["blocked"]

    def add_files(self, count):
        for number in islice(self.file_numbers, count):
            (self.folder / f"{'mild' if number % 2 else 'hot'}-{number}.jpg").touch()

    def submit(self, inputs, turns, **choices):
        options = replace(OPTIONS, **choices)
        reader = input_reader(options, print)
        if entries := [*rechecks(self.settings, options), *reader.read(inputs)]:
            self.reached["overlapping jobs"] += bool(self.jobs("running"))
            job_id, _ = create_job(self.store, NewJob(reader.check(inputs), options))
            fill_job(self.store, job_id, entries, pytest.fail)
            self.touched += [url for url in PROBES if site_of(url) == site_of(entries[0].url)][-2:]
            self.work(turns)

    def report(self, work):
        found = {id: web.answer(item, self.moods, self.policy.rule.flags) for id, item in work.items.items()}
        held = False
        with suppress(NotFound):  # its job has been deleted
            held = self.store.write(lambda connection: record(connection, work, Report(found)))
        if not held:
            self.reached["late report"] += 1
            return
        for id, result in found.items():
            item = work.items[id]
            site = site_of(item.url)
            if isinstance(result, Document):
                self.moods_seen[work.job_id].add((site, self.moods[site]))
                self.may_release |= {site} if self.moods[site] in HARMLESS else set()
            elif isinstance(result, ImageResult):
                self.by_job[work.job_id].add(item.url)
                if item.kind is not Kind.FILE or os.path.exists(item.url):  # noqa: PTH110
                    named = item.kind in (Kind.FILE, Kind.LISTED) and site not in self.declared_fair
                    self.recorded[item.url] = Recorded(self.now(), named)
            elif item.url in self.recorded:
                self.recorded[item.url].may_have_failed = True

    def make_rulings(self, action, names, lifetime, from_file, sparing, confirmed):
        parsed, until = list(map(parse_target, names)), self.now() + lifetime
        try:
            set_overrides(
                self.store,
                action,
                [] if from_file else parsed,
                from_file=parsed if from_file else [],
                author="ann",
                expires_at=None if until == inf else until,
                sparing=sparing,
                confirmed=confirmed,
                force=action is Action.BLOCK and not {"blogs.test", "social.test"}.isdisjoint(names),
            )
        except ReachesFurther:
            self.reached["asked first"] += 1
            return False
        self.rulings += [Ruling(name, action, from_file, sparing, until) for name in names]
        self.note_ruled(names)
        return True

    def note_ruled(self, names):
        self.touched += [url for url in PROBES if url == IMAGES.get(names[0]) or covers(names[0], url)]
        self.may_release |= {site_of(IMAGES[name]) for name in names if name in IMAGES}


@pytest.fixture
def reached():
    return Counter()


@pytest.fixture(params=["sqlite", "postgresql"])
def new_machine(request, tmp_path_factory, clock, reached, monkeypatch):
    # A run must not depend on how fast it goes: only its steps move the clock, and a feed is never behind.
    monkeypatch.setattr(database, "read_clock", lambda connection: START + clock.offset)
    monkeypatch.setattr(live, "MAX_REST_SECONDS", 0)
    postgres = request.getfixturevalue("postgres") if request.param == "postgresql" else None

    def new():
        url = (
            postgres.new_database() if postgres else f"sqlite:///{tmp_path_factory.mktemp('store')}/store.db"
        )
        return Pixsieve(url, tmp_path_factory.mktemp("uploads"), clock, reached)

    return new


@pytest.mark.timeout(120 * RUNS)
def test_no_order_of_events_loses_anything_or_gives_a_filter_a_wrong_list(new_machine, reached, request):
    phases = [Phase.generate, Phase.shrink] if os.environ.get("MACHINE_SHRINK") else [Phase.generate]
    # After its simplest example and one more, Hypothesis mostly varies those. A new seed goes further.
    chosen = settings(max_examples=2, stateful_step_count=STEPS, phases=phases, report_multiple_bugs=False)
    for number in range(SEED, SEED + RUNS):
        print("Seed", number)
        run_state_machine_as_test(seed(f"{number} {request.node.name}")(new_machine), settings=chosen)
    print("Reached:", dict(sorted((+reached).items())))


def test_a_tour_of_the_machine_reaches_the_states_that_matter(new_machine, reached):
    machine, dora = new_machine(), "social.test/u/dora"
    others = ["help.cams.test", dora, "shop.test", "ann.blogs.test"]
    for step, *arguments in [
        (machine.begin, [Mood.CLEAN, Mood.ONE_BAD_PAGE, Mood.HOTLINKING, Mood.ADULT], others),
        (machine.scan_folder, 2, True, True, 0),
        (machine.work, MOST_TURNS, True),
        (machine.crawl, "cams.test", Mood.GATED, "", MOST_TURNS),
        (machine.crawl, "ann.blogs.test", Mood.CLEAN, "", MOST_TURNS),
        (machine.crawl_and_cancel, "social.test/u/doran", Mood.CLEAN, 4),
        (machine.work, 1),
        (machine.rule_on, Action.BLOCK, "shop.test", inf, False, False),
        (machine.overrule, 0, HOUR),
        (machine.rule_on, Action.ALLOW, "social.test", inf, False, False),
        (machine.rule_on, Action.ALLOW, "cams.test/pics", inf, False, False),
        (machine.rule_on, Action.ALLOW, "a.img.cams.test", inf, False, False),
        (machine.rule_from_file, Action.BLOCK, ["cams.test/pics"], True, inf),
        (machine.step_clock, 2 * HOUR),
        (
            machine.update_subscribed_list,
            {"shop.test": True, "shop.test/pics": False, "blogs.test": True, "ok.other.test": False},
            True,
        ),
        (machine.confirm,),
        (machine.filters_get_what_check_says, PROBES),
        (machine.end_subscription,),
        (machine.scan_urls, dora, "hot", True, MOST_TURNS),
        (machine.look_without_the_shared_hosts,),
        (machine.look_with_a_wrong_clock, 400 * DAY),
        (machine.change_policy, 0.95, 180),
        (machine.filters_get_what_check_says, PROBES),
        (machine.step_clock, 200 * DAY),
        (machine.scan_urls, "shop.test", "hot", False, MOST_TURNS),
        (machine.prune,),
    ]:
        step(*arguments)
        machine.all_is_well()
    machine.teardown()
    assert set(+reached) >= {
        *("adult host", "clean host", "mixed tenant", "released by a crawl", "held", "blocked partly"),
        *("overlapping jobs", "cancelled with findings", "late report", "asked first", "pruned results"),
    }
