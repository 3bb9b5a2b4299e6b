"""Crawling the visited hosts that are new, a few at a time, so that the most visited always go next."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, select

from reports.queries.traffic import IN_DEMAND
from reports.verdicts.judging import catch_up_on
from scheduler.watch.admission import demand_of
from scheduler.watch.new_hosts import site_item, unjudged, untried
from scheduler.watch.standing_jobs import is_paused, seal_job, standing_job
from scheduler.watch.traffic import lock_visited_hosts
from store.bulk import among, update_all
from store.codes import CLUSTER_POOL, URGENT_PRIORITY, CrawlState, JobState
from store.database import Store
from store.keys import crawl_key, key_of
from store.names.machine_names import is_machine_name
from store.queue.clock import queue_time
from store.queue.items import add_items
from store.queue.job_options import JobOptions
from store.queue.processes import Role, live_processes
from store.schema.crawls import crawls
from store.schema.evidence import results
from store.schema.queue import batches, jobs, lanes
from store.schema.watching import visited_hosts

PURPOSE = "visited hosts"
SITES_PER_PROCESS = 16
"""About as many as keep a core busy at the default rate. More would only make each take longer."""
MACHINE_NAMES_PER_SITE = 8
"""So many take one site's place, since most end with their first reply."""
MOST_PER_PROCESS = 256
SLOW_SECONDS = 15
"""A crawl that takes longer leaves its place to another, unless the workers are what it waits for."""
SITES_PER_DOMAIN = 8
SPARE_CANDIDATES = 64
"""Most hosts that are in demand turn out to be known."""
RECONSIDER_SECONDS = 600
"""A host that needed no crawl is looked at again at its first visit after this time."""
FIRST_RETRY_SECONDS = 30
RETRIES = 8
"""After an outage of our own, each at twice the wait of the last."""

_hosts = visited_hosts.c
_QUEUED = select(visited_hosts).where(_hosts.queued_at.is_not(None))


class _SourceTurn(NamedTuple):
    name: str
    demand: int
    not_before: float
    job_id: int | None
    queued_at: float | None = None
    outages: int = 0


def advance_frontier(store: Store, options: JobOptions) -> None:
    """Two schedulers may call this at once."""
    with store.read() as connection:
        queued = connection.execute(_QUEUED).all()
        ended = _ended(connection, queued)
    if ended:
        # The scheduler judges in its own time, which is slow beside a bulk job.
        catch_up_on(store, [host.name for host in ended])
        store.write(partial(_end_turns, ended))
    while True:
        with store.read() as connection:
            if not _next_hosts(connection)[0] or is_paused(connection, PURPOSE):
                return
        if not store.write(partial(_queue, options)):
            return


def _ended(connection: Connection, queued: Sequence[Row[Any]]) -> list[Row[Any]]:
    if not queued:
        return []
    keys = {host.name: crawl_key(host.job_id, host.name) for host in queued}
    over = select(crawls.c.id).where(
        among(connection, crawls.c.id, keys.values()), crawls.c.state != CrawlState.OPEN
    )
    live = select(jobs.c.id).where(jobs.c.state.in_([JobState.RUNNING, JobState.PAUSED]))
    done, job_ids = set(connection.scalars(over)), set(connection.scalars(live))
    # A front page that is a picture begins no crawl.
    fronts = {host.name: key_of(site_item(host.host).url) for host in queued}
    scored = among(connection, results.c.key, fronts.values()) & results.c.sha256.is_not(None)
    pictures = {
        (row.key, row.job_id) for row in connection.execute(select(*results.c["key", "job_id"]).where(scored))
    }
    return [
        host
        for host in queued
        if keys[host.name] in done
        or host.job_id not in job_ids
        or (fronts[host.name], host.job_id) in pictures
    ]


def _end_turns(ended: Sequence[Row[Any]], connection: Connection) -> None:
    lock_visited_hosts(connection)
    time, turns = queue_time(connection), []
    current = connection.execute(_QUEUED.where(among(connection, _hosts.name, [host.name for host in ended])))
    still = {(host.name, host.queued_at) for host in current}
    for host in (host for host in ended if (host.name, host.queued_at) in still):
        if host.outages < RETRIES and _met_an_outage(connection, host):
            again = time + FIRST_RETRY_SECONDS * 2**host.outages
            turns.append(
                _SourceTurn(
                    host.name,
                    demand_of({host.name: max(host.visits, 1)})[host.name],
                    again,
                    host.job_id,
                    outages=host.outages + 1,
                )
            )
        else:
            turns.append(_SourceTurn(host.name, 0, time + RECONSIDER_SECONDS, host.job_id))
    update_all(connection, visited_hosts, turns)


def _met_an_outage(connection: Connection, host: Row[Any]) -> bool:
    """It gave no answer, for a cause that may pass, and no other site answered meanwhile."""
    of_job = select(lanes.c.id).where(lanes.c.job_id == host.job_id).limit(1)
    its_own = lanes.c.host == host.host
    answered = of_job.where(lanes.c.answered, its_own | (lanes.c.robots_at >= host.queued_at))
    return not connection.scalar(answered) and bool(
        connection.scalar(of_job.where(its_own, lanes.c.failures > 0))
    )


def _size(host: Row[Any]) -> float:
    return 1 / MACHINE_NAMES_PER_SITE if is_machine_name(host.name) else 1


def _next_hosts(connection: Connection) -> tuple[Sequence[Row[Any]], float, Counter[str]]:
    """Those in most demand, how many more may be queued, and how many of each domain are."""
    time, queued = queue_time(connection), connection.execute(_QUEUED).all()
    processes = max(1, len(live_processes(connection, Role.WORKER, CLUSTER_POOL)))
    theirs = among(connection, batches.c.job_id, {host.job_id for host in queued})
    load = connection.scalar(select(func.sum(batches.c.load)).where(theirs)) or 0
    is_busy = load >= SITES_PER_PROCESS * processes
    quick = sum(_size(host) for host in queued if is_busy or host.queued_at > time - SLOW_SECONDS)
    room = min(SITES_PER_PROCESS * processes - quick, MOST_PER_PROCESS * processes - len(queued))
    by_domain = Counter(host.domain for host in queued)
    if room <= 0:
        return [], 0, by_domain
    busy = [domain for domain, count in by_domain.items() if count >= SITES_PER_DOMAIN]
    wanted = select(visited_hosts).where(
        IN_DEMAND, _hosts.not_before <= time, ~among(connection, _hosts.domain, busy)
    )
    return (
        connection.execute(
            wanted.order_by(_hosts.demand.desc()).limit(int(room * MACHINE_NAMES_PER_SITE) + SPARE_CANDIDATES)
        ).all(),
        room,
        by_domain,
    )


def _queue(options: JobOptions, connection: Connection) -> bool:
    """Return whether anything moved."""
    lock_visited_hosts(connection)
    candidates, room, by_domain = _next_hosts(connection)
    time, new = queue_time(connection), unjudged(connection, [host.name for host in candidates])
    tried_well = {
        site_item(host.host): host.name for host in candidates if host.name in new and not host.outages
    }
    new -= {tried_well[item] for item in tried_well.keys() - untried(connection, tried_well)}
    turns = [
        _SourceTurn(host.name, 0, time + RECONSIDER_SECONDS, host.job_id)
        for host in candidates
        if host.name not in new
    ]
    chosen: list[Row[Any]] = []
    for host in sorted(candidates, key=lambda host: (-host.demand, host.name != host.domain)):
        if host.name in new and room > 0 and by_domain[host.domain] < SITES_PER_DOMAIN:
            by_domain[host.domain] += 1
            room -= _size(host)
            chosen.append(host)
    if chosen:
        job = standing_job(connection, PURPOSE, options, URGENT_PRIORITY)
        if job.state == JobState.RUNNING:
            if any(host.job_id == job.id for host in chosen):  # a job crawls a site once
                seal_job(connection, job.id)
                job = standing_job(connection, PURPOSE, options, URGENT_PRIORITY)
            add_items(connection, job.id, [site_item(host.host) for host in chosen])
            turns += [_SourceTurn(host.name, 0, time, job.id, time, host.outages) for host in chosen]
    update_all(connection, visited_hosts, turns)
    return bool(turns)
