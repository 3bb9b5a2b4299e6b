"""Counting visits by host and day, in a store and a memory that no flood of names can fill."""

from collections import Counter, OrderedDict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from reports.blocklist.targets import without_www
from reports.verdicts.policy import DAY_SECONDS
from reports.verdicts.sources import copy_visits
from scheduler.watch.admission import admit, demand_of, with_domains
from store.bulk import among, insert_all
from store.database import Store, now, serialise
from store.names.machine_names import is_machine_name
from store.names.source_names import registrable_domain
from store.queue.clock import queue_time
from store.schema.evidence import sources
from store.schema.watching import traffic, visited_hosts

REMEMBERED_NAMES = 50_000
PRUNED_AT_ONCE = 5000
OTHERS = "*"


class _Visited(NamedTuple):
    name: str
    host: str
    domain: str
    first_day: int
    last_day: int
    visits: int
    demand: int
    not_before: float


class _Traffic(NamedTuple):
    name: str
    day: int
    visits: int


# Only a domain that came in for the names below it has no visits. The first shows how it is spelt.
_FIRST_VISIT = "visited_hosts.visits = 0 AND excluded.visits > 0"
_COUNT_AGAIN = (
    "last_day = excluded.last_day, visits = visited_hosts.visits + excluded.visits, "
    f"host = CASE WHEN {_FIRST_VISIT} THEN excluded.host ELSE visited_hosts.host END, "
    f"not_before = CASE WHEN {_FIRST_VISIT} THEN 0 ELSE visited_hosts.not_before END, "
    "demand = visited_hosts.demand + CASE WHEN visited_hosts.queued_at IS NULL "
    f"AND (visited_hosts.not_before <= excluded.not_before OR {_FIRST_VISIT}) THEN excluded.demand ELSE 0 END"
)


class _TurnedAway:
    """The look-ups of the latest names that had no room, so that one that people come back to gets in."""

    def __init__(self) -> None:
        # Apart, or one domain's flood of generated names would push every platform's sites out.
        self._sites, self._machines = OrderedDict[str, int](), OrderedDict[str, int]()

    def take(self, name: str) -> int:
        return self._sites.pop(name, 0) + self._machines.pop(name, 0)

    def keep(self, name: str, lookups: int) -> None:
        names = self._machines if is_machine_name(name) else self._sites
        names[name] = lookups
        if len(names) > REMEMBERED_NAMES:
            names.popitem(last=False)


class TrafficCounter:
    def __init__(self) -> None:
        self._turned_away = _TurnedAway()

    def count(self, connection: Connection, by_host: Mapping[str, int]) -> None:
        if not by_host:
            return
        lock_visited_hosts(connection)
        visits, spellings = Counter[str](), {}
        for host, count in by_host.items():
            visits[name := without_www(host)] += count
            spellings[name] = host
        day, time = int(now(connection) // DAY_SECONDS), queue_time(connection)
        counted, earlier = self._with_room(connection, with_domains(visits), day)
        demand = demand_of(visits + earlier)
        rows = [
            _Visited(
                name,
                spellings.get(name, name),
                registrable_domain(name),
                day,
                day,
                visits[name],
                demand[name],
                time,
            )
            for name in sorted(counted)
        ]
        insert_all(connection, visited_hosts, rows, _COUNT_AGAIN)
        for name in visits.keys() - counted:
            domain = registrable_domain(name)
            visits[f"{OTHERS}.{domain}" if domain in counted else OTHERS] += visits.pop(name)
        days = [_Traffic(name, day, count) for name, count in sorted(visits.items())]
        insert_all(connection, traffic, days, "visits = traffic.visits + excluded.visits")
        copy_visits(connection, visits.keys() & counted)

    def _with_room(
        self, connection: Connection, lookups: Mapping[str, int], day: int
    ) -> tuple[set[str], Counter[str]]:
        """Those that have a row or are to get one, and the newcomers' earlier look-ups."""
        names = set(lookups)
        for table in (visited_hosts, sources):  # a known source needs no room
            names -= set(
                connection.scalars(select(table.c.name).where(among(connection, table.c.name, names)))
            )
            if not names:
                return set(lookups), Counter()
        new = {name: count + self._turned_away.take(name) for name, count in lookups.items() if name in names}
        today = select(func.count()).where(visited_hosts.c.first_day == day)
        theirs = among(connection, visited_hosts.c.domain, set(map(registrable_domain, new)))
        by_domain = today.add_columns(visited_hosts.c.domain).where(theirs).group_by(visited_hosts.c.domain)
        taken = {domain: count for count, domain in connection.execute(by_domain)}
        admitted = admit(new, taken, connection.execute(today).scalar_one())
        earlier = Counter({name: new.pop(name) - lookups[name] for name in admitted})
        for name, count in new.items():
            self._turned_away.keep(name, count)
        return lookups.keys() - new.keys(), earlier


def lock_visited_hosts(connection: Connection) -> None:
    serialise(connection, "visited hosts")


def prune_traffic(store: Store, before: float) -> None:
    """In pieces, so that the watches and the jobs get their turn at the store."""
    day = int(before // DAY_SECONDS)

    def piece(connection: Connection) -> Collection[str]:
        lock_visited_hosts(connection)
        old = traffic.c.day < day
        names = set(connection.scalars(select(traffic.c.name).where(old).limit(PRUNED_AT_ONCE)))
        connection.execute(delete(traffic).where(old, among(connection, traffic.c.name, names)))
        left = select(func.coalesce(func.sum(traffic.c.visits), 0)).where(
            traffic.c.name == visited_hosts.c.name
        )
        theirs = update(visited_hosts).where(among(connection, visited_hosts.c.name, names))
        connection.execute(theirs.values(visits=left.scalar_subquery()))
        copy_visits(connection, names)
        if not names:
            connection.execute(delete(visited_hosts).where(visited_hosts.c.last_day < day))
        return names

    while store.write(piece):
        pass
