"""What a running job waits for."""

from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, select

from store.codes import CLUSTER_POOL
from store.queue.clock import queue_time
from store.queue.job_options import JobOptions
from store.queue.jobs import JobRow
from store.queue.processes import Role, live_processes
from store.schema.queue import batches, grants, hosts, lanes

HELD_BACK_ITEMS = 128
"""With fewer items than this in hand for each process, the workers are waiting for something."""


class Wait(StrEnum):
    STARTING = "starting"
    NO_SCAN = "no_scan"
    NO_PROCESS = "no_process"
    REFUSED = "refused"
    HOST_PAUSE = "host_pause"
    CRAWL_DELAY = "crawl_delay"
    HOST_LIMIT = "host_limit"
    OTHER_JOBS = "other_jobs"
    INPUTS = "inputs"
    WATCH = "watch"


class Obstacle(NamedTuple):
    cause: Wait
    text: str
    """For the command line."""
    host: str = ""
    seconds: float = 0.0


def obstacle_of(connection: Connection, job: JobRow, runs_here: bool) -> Obstacle | None:
    """`runs_here`: the caller runs the job's pool, and starts its processes by itself."""
    workers = live_processes(connection, Role.WORKER, job.pool)
    if missing := [role for role in Role if not live_processes(connection, role, job.pool)]:
        return _missing(job, missing[::-1], runs_here)
    if refusal := refusal_of(connection, job):
        return Obstacle(Wait.REFUSED, f"every worker refuses it: {refusal}")
    loads = connection.execute(
        select(batches.c.job_id, batches.c.load).where(batches.c.process_id.in_([one.id for one in workers]))
    ).all()
    own = [load for job_id, load in loads if job_id == job.id]
    if sum(own) < HELD_BACK_ITEMS * len(workers) and (host := _slowest_host(connection, job)):
        return host
    if loads and not own and _has_ready_items(connection, job):
        return Obstacle(Wait.OTHER_JOBS, "its turn: the workers are busy with other jobs")
    if job.sealed:
        return None
    if job.idempotency_key and not job.inputs:
        return Obstacle(Wait.WATCH, "whatever a watch finds next")
    return Obstacle(Wait.INPUTS, "its inputs are still being read")


def refusal_of(connection: Connection, job: JobRow) -> str | None:
    """Why no live worker can run the job's chain, if that is so."""
    reasons = [
        worker.refused.get(str(job.chain_id)) for worker in live_processes(connection, Role.WORKER, job.pool)
    ]
    return reasons[0] if reasons and all(reasons) else None


def _missing(job: JobRow, roles: list[Role], runs_here: bool) -> Obstacle:
    is_scan = job.pool != CLUSTER_POOL
    if runs_here or (is_scan and Role.SCHEDULER not in roles):
        return Obstacle(Wait.STARTING, "its workers are starting")
    if is_scan:
        return Obstacle(Wait.NO_SCAN, f"no scan is running it: `pixsieve jobs resume {job.id}` finishes it")
    commands = " and ".join(f"`pixsieve {role}`" for role in roles)
    alone = ", or `pixsieve serve` where there is no cluster" * (Role.SCHEDULER in roles)
    return Obstacle(Wait.NO_PROCESS, f"no {' and no '.join(roles)} is running: start {commands}{alone}")


def _has_ready_items(connection: Connection, job: JobRow) -> bool:
    ready = select(lanes.c.id).where(lanes.c.job_id == job.id, lanes.c.ready_at <= queue_time(connection))
    return connection.scalar(ready.limit(1)) is not None


def _slowest_host(connection: Connection, job: JobRow) -> Obstacle | None:
    waiting = select(lanes.c.host, lanes.c.crawl_delay, lanes.c.opened).where(
        lanes.c.job_id == job.id, lanes.c.ready_at.is_not(None), lanes.c.answered
    )
    paused = waiting.add_columns(hosts.c.not_before).join(hosts, hosts.c.name == lanes.c.host)
    time = queue_time(connection)
    lane = connection.execute(paused.where(hosts.c.not_before > time + 1).limit(1)).first()
    if lane and (pause := lane.not_before - time) > (lane.crawl_delay or 0):
        text = f"{lane.host}, which needs a pause of {pause:.0f} s (Retry-After or --host-rate)"
        return Obstacle(Wait.HOST_PAUSE, text, lane.host, pause)
    lane = lane or connection.execute(waiting.join(grants, grants.c.host == lanes.c.host).limit(1)).first()
    if lane is None:
        return None
    options = JobOptions.from_json(job.options)
    if lane.crawl_delay:
        text = f"{lane.host}, whose Crawl-delay is {lane.crawl_delay:g} s (--ignore-robots if it is yours)"
        return Obstacle(Wait.CRAWL_DELAY, text, lane.host, lane.crawl_delay)
    if lane.opened and options.host_rate is None and options.host_connections is None:
        return None
    by_rate = options.host_rate or (options.host_rate is None and not lane.opened)
    text = f"{lane.host}, at its limit ({'--host-rate' if by_rate else '--host-connections'})"
    return Obstacle(Wait.HOST_LIMIT, text, lane.host)
