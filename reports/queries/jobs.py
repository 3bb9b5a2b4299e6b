"""Jobs and workers, as people and programs see them."""

from typing import Any

from sqlalchemy import Connection, select

from reports.times import iso
from store.codes import CLUSTER_POOL, JobState, Outcome
from store.queue.clock import queue_time
from store.queue.job_options import JobOptions
from store.queue.jobs import JobRow, finished_items, get_job
from store.queue.processes import Role, live_processes
from store.schema.queue import batches, grants, hosts, jobs, lanes

INPUTS_SHOWN = 3
HELD_BACK_ITEMS = 128
"""With fewer items than this in hand for each process, the workers are waiting for something."""


def list_jobs(
    connection: Connection, *, before: int | None = None, limit: int | None = None
) -> list[dict[str, Any]]:
    """The newest first."""
    query = select(jobs).order_by(jobs.c.id.desc()).limit(limit)
    return [
        job_summary(job)
        for job in connection.execute(query if before is None else query.where(jobs.c.id < before))
    ]


def job_summary(job: JobRow) -> dict[str, Any]:
    counts = {outcome.value: getattr(job, outcome) for outcome in Outcome}
    done = finished_items(job)
    if job.state == JobState.CANCELLED:
        counts[Outcome.SKIPPED], done = job.skipped + job.total - done, job.total
    named = job.inputs + [f"--{which}" for which in ("mixed", "stale") if job.options.get(f"recheck_{which}")]
    more = f" and {len(named) - INPUTS_SHOWN} more" if len(named) > INPUTS_SHOWN else ""
    return {
        "id": job.id,
        "state": job.state,
        "total": job.total,
        "done": done,
        **counts,
        "priority": job.priority,
        "created": iso(job.created_at),
        "finished": iso(job.finished_at),
        "inputs": " ".join(named[:INPUTS_SHOWN]) + more,
    }


def job_status(connection: Connection, job_id: int) -> dict[str, Any]:
    """The summary, with how fast the job goes and what stands in its way."""
    job = get_job(connection, job_id)
    summary = job_summary(job)
    running = job.state == JobState.RUNNING
    workers = list_workers(connection, job.pool) if running else []
    rate = sum(worker["rate"] for worker in workers)
    if job.finished_at:
        rate = finished_items(job) / max(job.finished_at - job.created_at, 0.001)
    left = job.total - summary["done"]
    return {
        **summary,
        "bad_lines": job.bad_lines,
        "rate": round(rate, 1),
        "seconds_left": round(left / rate) if running and rate >= 0.05 else None,
        "message": job.message,
        "waiting_for": _obstacle(connection, job) if running else None,
        "workers": workers,
    }


def list_workers(connection: Connection, pool: str | None = None) -> list[dict[str, Any]]:
    return [
        {
            "id": worker.id,
            "started": iso(worker.started_at),
            "items": worker._mapping["items"],
            "rate": round(worker.rate, 1),
            "draining": worker.draining,
        }
        for worker in live_processes(connection, Role.WORKER, pool)
    ]


def refusal_of(connection: Connection, job: JobRow) -> str | None:
    """Why no live worker can run the job's chain, if that is so."""
    reasons = [
        worker.refused.get(str(job.chain_id)) for worker in live_processes(connection, Role.WORKER, job.pool)
    ]
    return reasons[0] if reasons and all(reasons) else None


def _obstacle(connection: Connection, job: JobRow) -> str | None:
    workers = live_processes(connection, Role.WORKER, job.pool)
    missing = [role for role in Role if not live_processes(connection, role, job.pool)]
    if missing and job.pool != CLUSTER_POOL:
        return f"no scan is running it: `pixsieve jobs resume {job.id}` finishes it"
    if missing:
        commands = " and ".join(f"`pixsieve {role}`" for role in reversed(missing))
        return f"no {' and no '.join(reversed(missing))} is running: start {commands}"
    if refusal := refusal_of(connection, job):
        return f"every worker refuses it: {refusal}"
    in_hand = sum(connection.scalars(select(batches.c.load).where(batches.c.job_id == job.id)))
    if in_hand < HELD_BACK_ITEMS * len(workers) and (host := _slowest_host(connection, job)):
        return host
    return None if job.sealed else "its inputs are still being read"


def _slowest_host(connection: Connection, job: JobRow) -> str | None:
    waiting = select(lanes.c.host, lanes.c.crawl_delay, lanes.c.opened).where(
        lanes.c.job_id == job.id, lanes.c.ready_at.is_not(None), lanes.c.answered
    )
    paused = waiting.add_columns(hosts.c.not_before).join(hosts, hosts.c.name == lanes.c.host)
    time = queue_time(connection)
    lane = connection.execute(paused.where(hosts.c.not_before > time + 1).limit(1)).first()
    if lane and lane.not_before - time > (lane.crawl_delay or 0):
        return (
            f"{lane.host}, which needs a pause of {lane.not_before - time:.0f} s (Retry-After or --host-rate)"
        )
    lane = lane or connection.execute(waiting.join(grants, grants.c.host == lanes.c.host).limit(1)).first()
    if lane is None:
        return None
    options = JobOptions.from_json(job.options)
    if lane.crawl_delay:
        return f"{lane.host}, whose Crawl-delay is {lane.crawl_delay:g} s (--ignore-robots if it is yours)"
    if lane.opened and options.host_rate is None and options.host_connections is None:
        return None
    by_rate = options.host_rate or (options.host_rate is None and not lane.opened)
    return f"{lane.host}, at its limit ({'--host-rate' if by_rate else '--host-connections'})"
