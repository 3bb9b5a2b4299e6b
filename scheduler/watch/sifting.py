"""Choosing, from what `scan` or `submit` reads, what is worth a request."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TypeVar

from sqlalchemy import Connection, select

from reports.blocklist.targets import url_of, without_www
from reports.verdicts.policy import verdict_rules
from scheduler.inputs.arrivals import arrivals
from scheduler.inputs.reader import Problem
from scheduler.watch.admission import demand_of, has_room, with_domains
from scheduler.watch.new_hosts import site_item, unjudged, untried
from store.bulk import among
from store.codes import JobState, Kind
from store.database import Store
from store.keys import lane_key
from store.names.source_names import registrable_domain
from store.queue.items import NewItem
from store.schema.queue import jobs, lanes

GROUP_ENTRIES = 5000
RANKED_HOSTS = 200_000
"""A log with more is ranked in parts."""
BACKLOG_ENTRIES = 2000
"""A pipe that gives as many at once is giving old lines."""
_ON_THE_WEB = (Kind.SITE, Kind.LISTED)

T = TypeVar("T")
Entry = NewItem | Problem


class Sieve:
    def __init__(self, store: Callable[[], Store], *, only_new: bool) -> None:
        self.known = self.crowded_out = 0
        self._store = cache(store)
        self._only_new = only_new
        self._admitted: set[str] = set()
        self._by_domain = Counter[str]()

    def sift(
        self, entries: Iterable[Entry], *, is_log: bool = False, is_pipe: bool = False
    ) -> Iterator[Entry]:
        if not self._only_new and not (is_log and is_pipe):
            yield from entries
            return
        lookups, begun = Counter[str](), False
        for group in _groups(entries, is_pipe):
            yield from (entry for entry in group if isinstance(entry, Problem))
            items = [entry for entry in group if isinstance(entry, NewItem)]
            is_live = is_pipe and len(group) < BACKLOG_ENTRIES
            if is_log and is_live and begun and items:
                items = self._not_in_hand(items)
            begun = begun or bool(items)
            if not (is_log and self._only_new):
                yield from self._new(items)
                continue
            lookups.update(item.host for item in items)
            if is_live or len(lookups) >= RANKED_HOSTS:
                yield from self._ranked(lookups)
                lookups.clear()
        yield from self._ranked(lookups)

    def _ranked(self, by_host: Counter[str]) -> Iterator[NewItem]:
        """As a watch would take them. Room does not depend on the store, so a rescan finds no more."""
        visits, spellings = Counter[str](), dict[str, str]()
        for host, count in by_host.most_common():
            visits[name := without_www(host)] += count
            spellings.setdefault(name, host)
        demand, fresh = demand_of(visits), []
        for name, count in with_domains(visits).most_common():
            domain = registrable_domain(name)
            if name in self._admitted:
                continue
            if not has_room(name, count, self._by_domain[domain], 0):
                self.crowded_out += 1
            else:
                self._admitted.add(name)
                self._by_domain[domain] += 1
                fresh.append(name)
        fresh.sort(key=lambda name: -demand[name])
        ranked = (
            site_item(spellings.get(name, name))._replace(rank=rank) for rank, name in enumerate(fresh, 1)
        )
        for group in _groups(ranked, is_pipe=False):
            yield from self._new(group)

    def _new(self, items: list[NewItem]) -> list[NewItem]:
        """Files and buckets pass: what is unchanged there is not read again anyway."""
        if not self._only_new or not items:
            return items
        with self._store().read() as connection:
            source_of = verdict_rules(connection).namer.source_of
            named = {item: source_of(url_of(item.url)).name for item in items if item.kind in _ON_THE_WEB}
            wanted = unjudged(connection, set(named.values()))
            new = untried(connection, {item: name for item, name in named.items() if name in wanted})
        self.known += len(named) - len(new)
        return [item for item in items if item in new or item not in named]

    def _not_in_hand(self, items: list[NewItem]) -> list[NewItem]:
        """A live log shows the crawler's own look-ups, each of a host that a running job has a lane for."""
        with self._store().read() as connection:
            ours = _hosts_in_hand(connection, {item.origin for item in items})
        return [item for item in items if item.host not in ours]


def _hosts_in_hand(connection: Connection, origins: set[str]) -> set[str]:
    origins |= {origin.replace("https:", "http:", 1) for origin in origins}
    job_ids = connection.scalars(select(jobs.c.id).where(jobs.c.state == JobState.RUNNING))
    keys = [lane_key(job_id, origin) for job_id in job_ids for origin in origins]
    return set(connection.scalars(select(lanes.c.host).where(among(connection, lanes.c.id, keys))))


def _groups(entries: Iterable[T], is_pipe: bool) -> Iterator[list[T]]:
    if is_pipe:
        return arrivals(entries, RANKED_HOSTS)
    rest = iter(entries)
    return iter(lambda: list(islice(rest, GROUP_ENTRIES)), [])
