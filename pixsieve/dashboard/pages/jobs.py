"""The list of jobs, and a job's progress."""

from fastapi import APIRouter, Request, Response

from pixsieve.api.context import READ, SUBMIT, AfterId, JobId, Server, Text
from pixsieve.api.routes.jobs import get_jobs
from pixsieve.api.steering import Action, steer
from pixsieve.dashboard.advice import waiting_in_words
from pixsieve.dashboard.forms.sending import Sent
from pixsieve.dashboard.rendering import render
from reports.queries.jobs import job_status
from reports.queries.obstacles import obstacle_of
from reports.queries.orders import SourceOrder
from reports.queries.pages import sources_page
from reports.queries.sources import SourceFilter
from reports.queries.troubles import troubles_of
from scheduler.control import NOTHING_TO_RETRY
from store.codes import CLUSTER_POOL, JobState
from store.queue.jobs import get_job

JOBS_SHOWN = 50
SOURCES_SHOWN = 10
SITES_FOR_EACH_REASON, SITES_FOR_ONE_REASON = 5, 50
_CONFIRMED = {
    Action.PAUSE: "is paused",
    Action.RESUME: "goes on",
    Action.CANCEL: "is cancelled. What it has found stays",
    Action.RETRY: "is trying again what failed",
}
_UNDO = {Action.PAUSE: Action.RESUME, Action.RESUME: Action.PAUSE}

router = APIRouter()


@router.get("/jobs", dependencies=READ)
def jobs(request: Request, server: Server, after: AfterId = None) -> Response:
    return render(request, "jobs.html", page=get_jobs(server, after, JOBS_SHOWN), after=after)


@router.get("/jobs/{job_id:int}", dependencies=READ)
def job(request: Request, job_id: JobId, server: Server, reason: Text = "", after: Text = "") -> Response:
    with server.store.snapshot() as connection:
        row = get_job(connection, job_id)
        obstacle = row.state == JobState.RUNNING and obstacle_of(connection, row, row.pool == server.pool)
        shown = SITES_FOR_ONE_REASON if reason else SITES_FOR_EACH_REASON
        return render(
            request,
            "job.html",
            job=job_status(connection, job_id),
            is_scan=row.pool != CLUSTER_POOL,
            waiting=obstacle and waiting_in_words(obstacle),
            reason=reason,
            troubles=troubles_of(connection, job_id, shown, reason, after),
            sources=sources_page(
                connection, SourceFilter(job=job_id), SourceOrder.WORST, None, SOURCES_SHOWN
            ),
        )


@router.post("/jobs/{job_id}/{action}", dependencies=SUBMIT)
def steer_job(job_id: JobId, action: Action, server: Server, sent: Sent) -> Response:
    address = f"/jobs/{job_id}"
    if not steer(server.store, job_id, action):
        return sent.done(NOTHING_TO_RETRY, address)
    with server.store.read() as connection:
        may_undo = action in _UNDO and get_job(connection, job_id).pool == CLUSTER_POOL
    undo_at = f"{address}/{_UNDO[action]}" if may_undo else None
    return sent.done(f"Job {job_id} {_CONFIRMED[action]}.", address, undo_at=undo_at)
