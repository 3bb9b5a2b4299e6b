"""Jobs and workers, as people and programs see them."""

from typing import Any

from sqlalchemy import Connection, select

from reports.queries.obstacles import obstacle_of
from reports.times import iso
from store.codes import JobState, Outcome
from store.queue.clock import queue_time
from store.queue.jobs import JobRow, finished_items, get_job
from store.queue.pace import Pace, pace_of
from store.queue.processes import Role, live_processes
from store.schema.queue import jobs

INPUTS_SHOWN = 3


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
        counts[Outcome.SKIPPED] += job.total - done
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


def job_status(connection: Connection, job_id: int, *, runs: str | None = None) -> dict[str, Any]:
    """The summary, with how fast the job goes and what stands in its way. The caller `runs` this pool."""
    job = get_job(connection, job_id)
    running, done = job.state == JobState.RUNNING, finished_items(job)
    rate, is_steady = pace_of(job.pace or [], queue_time(connection), done) if running else Pace()
    if job.finished_at:
        rate = done / max(job.finished_at - job.created_at, 0.001)
    obstacle = obstacle_of(connection, job, job.pool == runs) if running else None
    return {
        **job_summary(job),
        "bad_lines": job.bad_lines,
        "rate": round(rate, 1),
        "seconds_left": round((job.total - done) / rate) if is_steady and job.sealed else None,
        "message": " ".join(filter(None, [job.message, job.warning])) or None,
        "waiting_for": obstacle and obstacle.text,
        "workers": list_workers(connection, job.pool) if running else [],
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
