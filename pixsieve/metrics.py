"""Prometheus metrics for the whole store. They read only running counts, never the items."""

from collections.abc import Iterable, Iterator

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import Connection, func, select

from reports.blocklist.brake import why_held
from reports.queries.traffic import list_watches, waiting_hosts
from store.codes import CLUSTER_POOL, JobState, Outcome
from store.database import Store
from store.queue.processes import Role, live_processes
from store.schema.queue import batches, jobs, tallies

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


def render_metrics(store: Store) -> bytes:
    with store.read() as connection:
        families = [
            *_queue(connection),
            _outcomes(connection),
            *_processes(connection),
            *_watches(connection),
        ]
    return generate_latest(_Collected(families))


class _Collected:
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterable[Metric]:
        return self._families


def _queue(connection: Connection) -> Iterator[Metric]:
    unfinished = jobs.c.total - sum(jobs.c[outcome] for outcome in Outcome)
    running = (jobs.c.state == JobState.RUNNING) & (jobs.c.pool == CLUSTER_POOL)
    backlog = connection.scalar(select(func.sum(unfinished)).where(running))
    yield GaugeMetricFamily(
        "pixsieve_backlog_items", "Unfinished items of the cluster's running jobs.", backlog or 0
    )
    live = connection.scalar(select(func.count()).select_from(batches))
    yield GaugeMetricFamily("pixsieve_batches", "Batches that are leased to a worker process.", live)
    by_state = GaugeMetricFamily("pixsieve_jobs", "Jobs, by state.", labels=["state"])
    counted = connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state))
    counts = dict(counted.tuples().all())
    for state in JobState:
        by_state.add_metric([state], counts.get(state, 0))
    yield by_state
    held = why_held(connection) is not None
    yield GaugeMetricFamily("pixsieve_list_held", "1 while the brake keeps filters on an older list.", held)


def _outcomes(connection: Connection) -> Metric:
    family = CounterMetricFamily(
        "pixsieve_items", "Items recorded, by outcome and reason.", labels=["outcome", "reason"]
    )
    labels = tallies.c.outcome, tallies.c.reason
    for outcome, reason, count in connection.execute(
        select(*labels, func.sum(tallies.c.number)).group_by(*labels).order_by(*labels)
    ):
        family.add_metric([outcome, reason], count)
    return family


def _processes(connection: Connection) -> Iterator[Metric]:
    live = {role: live_processes(connection, role) for role in Role}
    by_role = GaugeMetricFamily("pixsieve_processes", "Live processes, by role.", labels=["role"])
    for role, processes in live.items():
        by_role.add_metric([role], len(processes))
    yield by_role
    rate = sum(worker.rate for worker in live[Role.WORKER])
    yield GaugeMetricFamily("pixsieve_items_per_second", "The recent rate of all worker processes.", rate)
    # By process, because a sum would fall whenever one left, and Prometheus would take that for a reset.
    stages = CounterMetricFamily(
        "pixsieve_stage_seconds", "Time spent in each stage. Fetches overlap.", labels=["process", "stage"]
    )
    for worker in live[Role.WORKER]:
        for stage, seconds in sorted(worker.stage_seconds.items()):
            stages.add_metric([worker.id, stage], seconds)
    yield stages


def _watches(connection: Connection) -> Iterator[Metric]:
    lines = CounterMetricFamily("pixsieve_watch_lines", "Lines that a watch has read.", labels=["watch"])
    unreadable = CounterMetricFamily(
        "pixsieve_watch_unreadable_lines", "Those of them that are of no known log.", labels=["watch"]
    )
    healthy = GaugeMetricFamily(
        "pixsieve_watch_healthy", "1 while it runs with no problem.", labels=["watch"]
    )
    for row in list_watches(connection):
        lines.add_metric([row["watch"]], row["lines"])
        unreadable.add_metric([row["watch"]], row["unreadable"])
        healthy.add_metric([row["watch"]], row["running"] and not row["problem"])
    yield from (lines, unreadable, healthy)
    yield GaugeMetricFamily(
        "pixsieve_watch_waiting_hosts", "Visited hosts that wait for their turn.", waiting_hosts(connection)
    )
