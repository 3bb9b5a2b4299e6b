"""`serve --watch`: the time from a log's line to the feed, lines a second, and a replayed day."""

import argparse
import hashlib
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from sqlalchemy import Select, func, select

from benchmarks.servers import free_port, listening
from benchmarks.timing import PIXSIEVE, Scratch, print_table
from benchmarks.watch_web import cards_of
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import create_token
from pixsieve.policies import ready_store
from pixsieve.settings import Settings
from reports.blocklist.overrides import set_overrides
from reports.blocklist.rulings import Action
from reports.blocklist.targets import parse_target
from reports.queries.traffic import waiting_hosts
from scheduler.watch.log_watches import FileWatch
from store.database import Store
from store.schema.evidence import sources
from store.schema.queue import jobs, processes
from store.schema.watching import traffic, visited_hosts, watches

PARTS = ("latency", "reading", "day")
# The limits that a public host gets by default. One on a network that the operator opened gets none.
POLITE = {"PIXSIEVE_HOST_RATE": "10", "PIXSIEVE_HOST_CONNECTIONS": "4"}
BULK_URLS, BULK_HOSTS = 60_000, 200
DAY_LINES, DAY_HOSTS = 1_000_000, 20_000
PATIENCE_SECONDS = 60


@dataclass
class Served:
    scratch: Scratch
    store: Store
    log: Path
    feed: Callable[[], list[str]]
    process: psutil.Process

    def number(self, query: Select[int]) -> int:
        with self.store.read() as connection:
            return connection.scalar(query) or 0

    def seconds_to_block(self, host: str) -> float:
        started = time.perf_counter()
        with self.log.open("a") as log:
            log.writelines(_lines(host))
        _wait_for(lambda: host in self.feed())
        return time.perf_counter() - started


def _lines(host: str, client: int = 7) -> list[str]:
    """As Pi-hole logs one look-up."""
    events = [
        f"query[A] {host} from 192.0.2.{client}",
        f"forwarded {host} to 192.0.2.53",
        f"reply {host} is 198.51.100.1",
    ]
    return [f"Jan  4 10:00:00 dnsmasq[611]: {event}\n" for event in events]


def _wait_for(condition: Callable[[], object], pause: float = 0.1) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Nothing happened within {PATIENCE_SECONDS} seconds.")
        time.sleep(pause)


def _new_store(scratch: Scratch) -> Store:
    return ready_store(Settings.model_construct(database_url=scratch.env["PIXSIEVE_DATABASE_URL"]))


@contextmanager
def _serving(folder: Path, flagged: Iterable[str], delay: float, env: Mapping[str, str]) -> Iterator[Served]:
    web, port, log = free_port(), free_port(), Path(tempfile.mkdtemp(dir=folder), "dns.log")
    network = {"PIXSIEVE_ALLOW_NETWORK": "127.0.0.1/32", "PIXSIEVE_RESOLVE": f"*=127.0.0.1:{web}"}
    store = _new_store(scratch := Scratch(folder, network | dict(env)))
    hashes = [parse_target(hashlib.sha256(card).hexdigest()) for host in flagged for card in cards_of(host)]
    set_overrides(store, Action.BLOCK, hashes, author="benchmark", note="a drawn test card")
    url = f"http://127.0.0.1:{port}/feeds/domains?token={create_token(store, 'filter', Scope.FEED)}"
    log.touch()
    argv = [PIXSIEVE, "serve", "--port", str(port), "--watch", str(log)]
    with (
        listening([sys.executable, "-m", "benchmarks.watch_web", str(web), str(delay)], web),
        subprocess.Popen(argv, env=os.environ | scratch.env, stderr=subprocess.DEVNULL) as server,
        httpx.Client(trust_env=False, timeout=PATIENCE_SECONDS) as client,
    ):
        try:
            served = Served(
                scratch, store, log, lambda: client.get(url).text.split(), psutil.Process(server.pid)
            )
            _wait_for(lambda: served.number(select(func.count()).where(processes.c.role == "worker")))
            yield served
        finally:
            server.terminate()


def latency(folder: Path, sites: int) -> None:
    bulk = folder / "bulk.txt"
    bulk.write_text("".join(f"http://bulk-{n % BULK_HOSTS}.test/{n}.jpg\n" for n in range(BULK_URLS)))
    hosts, rows = [f"cards-{number}.test" for number in range(1 + 2 * sites)], []
    for label, delay, env in [("loopback", 0.0, {}), ("default politeness, 100 ms replies", 0.1, POLITE)]:
        with _serving(folder, hosts, delay, env) as served:
            served.seconds_to_block(hosts[0])  # the model is compiled once on a machine
            rows.append([label, "no", *_spread(map(served.seconds_to_block, hosts[1 : 1 + sites]))])
            job = int(served.scratch.run("submit", bulk).stdout)
            done = select(jobs.c.clear).where(jobs.c.id == job)
            _wait_for(lambda: served.number(done))  # noqa: B023 (called at once)
            rows.append([label, "yes", *_spread(map(served.seconds_to_block, hosts[1 + sites :]))])
            if served.number(done) > 0.95 * BULK_URLS:
                raise SystemExit("The bulk job ended too soon: give fewer --sites.")
    print_table([f"From the line to the feed, {sites} sites", "Bulk job", "Median s", "Worst s"], rows)


def _spread(times: Iterable[float]) -> list[str]:
    seconds = list(times)
    return [f"{statistics.median(seconds):.1f}", f"{max(seconds):.1f}"]


def _day_hosts() -> list[str]:
    """The most visited first. One in 100 is a site, and the rest are below 2,000 domains of services."""
    chance, hosts = random.Random(0), []
    for rank in range(DAY_HOSTS):
        label = chance.choice([f"api{rank}", f"cdn{rank}", f"{chance.getrandbits(48):012x}"])
        site = f"{'cards' if rank % 1000 == 0 else 'photos'}-{rank}.test"
        hosts.append(f"{label}.service{int(2000 * chance.random() ** 2)}.test" if rank % 100 else site)
    return hosts


def _write_day(log: Path, hosts: Sequence[str]) -> None:
    """Each host once, and the other look-ups by Zipf's law."""
    chance, weights = random.Random(1), [1 / rank for rank in range(1, len(hosts) + 1)]
    asked = [*hosts, *chance.choices(hosts, weights, k=DAY_LINES // 3 + 1 - len(hosts))]
    chance.shuffle(asked)
    with log.open("a") as file:
        file.writelines(line for host in asked for line in _lines(host, chance.randrange(250)))


def reading(folder: Path) -> None:
    """In this process, with nothing crawled."""
    rows: list[list[str]] = []
    for label in ("a day's log", "nothing but queries for random subdomains"):
        log, store = Path(tempfile.mkdtemp(dir=folder), "dns.log"), _new_store(Scratch(folder))
        watch, flood, seconds, megabytes = FileWatch(store, log), random.Random(2), 0.0, []
        for _ in range(2):
            if rows:
                with log.open("a") as file:
                    names = (f"{flood.getrandbits(64):016x}.flood.test" for _ in range(DAY_LINES // 2))
                    file.writelines(_lines(name)[0] for name in names)
            else:
                _write_day(log, _day_hosts())
            started, size = time.process_time(), log.stat().st_size
            while _offset(store) < size:
                watch.run()
            seconds += time.process_time() - started
            megabytes.append(f"{psutil.Process().memory_info().rss / 1e6:.0f}")
        with store.read() as connection:
            lines = connection.execute(select(watches.c.lines)).scalar_one()
            kept = connection.scalar(select(func.count()).select_from(traffic))
        rows.append([label, f"{lines:,}", f"{lines / seconds:,.0f}", *megabytes, f"{kept:,}"])
    print_table(["Reading", "Lines", "Lines a CPU second", "MB halfway", "MB at the end", "Rows kept"], rows)


def _offset(store: Store) -> int:
    with store.read() as connection:
        return int((connection.scalar(select(watches.c.position)) or [0])[0])


def day(folder: Path, seconds: float) -> None:
    hosts, whole = _day_hosts(), folder / "day.log"
    flagged, events = [host for host in hosts if host.startswith("cards-")], dict[str, str]()
    _write_day(whole, hosts)
    with _serving(folder, flagged, 0, {}) as served:
        size, started, peak = whole.stat().st_size, time.perf_counter(), 0
        whole.replace(served.log)
        queued = select(func.count(visited_hosts.c.queued_at))
        for _ in itertools.takewhile(lambda _: time.perf_counter() - started < seconds, itertools.count()):
            time.sleep(0.5)
            with served.store.read() as connection:
                waiting = waiting_hosts(connection)
            listed, read = set(served.feed()), _offset(served.store) == size
            peak = max(peak, served.process.memory_info().rss)
            reached = {
                "every line is counted": read,
                "the most visited flagged site is blocked": flagged[0] in listed,
                f"all {len(flagged)} flagged sites are blocked": listed.issuperset(flagged),
                "no host is left": read and not waiting and not served.number(queued),
            }
            for event in filter(reached.__getitem__, reached):
                events.setdefault(event, f"{time.perf_counter() - started:.0f}")
            if len(events) == len(reached):
                break
        rows = [[f"seconds until {event}", events.get(event, f"over {seconds:.0f}")] for event in reached]
        counts = {
            "hosts tried": served.number(select(func.count()).select_from(sources)),
            "hosts still waiting": waiting,
            "hosts in the review queue": served.number(select(func.count()).where(sources.c.review)),
            "jobs": served.number(select(func.count()).select_from(jobs)),
            "items": served.number(select(func.sum(jobs.c.total))),
            "CPU seconds of `serve`": _cpu_seconds([served.process]),
            "CPU seconds of its workers": _cpu_seconds(served.process.children(recursive=True)),
            "peak MB of `serve`": peak // 10**6,
        }
    print_table(
        [f"A day of {DAY_LINES:,} lines and {DAY_HOSTS:,} hosts", ""],
        [*rows, *((name, f"{n:,}") for name, n in counts.items())],
    )


def _cpu_seconds(running: Iterable[psutil.Process]) -> int:
    return round(sum(sum(process.cpu_times()[:2]) for process in running))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.watch", description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="all by default")
    parser.add_argument("--sites", type=int, default=5, help="for each case of the latency")
    parser.add_argument("--seconds", type=float, default=90, help="how long the day may take")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        folder, parts = Path(name), options.part or PARTS
        if "latency" in parts:
            latency(folder, options.sites)
        if "reading" in parts:
            reading(folder)
        if "day" in parts:
            day(folder, options.seconds)
    print(f"Load average at the end: {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main()
