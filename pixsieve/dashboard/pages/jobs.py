"""The list of jobs, the form for a new one, and a job's progress."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile

from pixsieve.api.context import READ, SUBMIT, AfterId, JobId, Server, Service, Text, Who
from pixsieve.api.errors import explain
from pixsieve.api.routes.jobs import NewJob, get_jobs
from pixsieve.api.steering import Action, steer
from pixsieve.api.submission import Choices, Submission, Submitted, usual_politeness
from pixsieve.api.tokens import Caller
from pixsieve.dashboard.addresses import go_to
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
from store.errors import BadValue, UserError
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


@router.get("/jobs/new", dependencies=SUBMIT)
def new_job(request: Request, server: Server) -> Response:
    return _form_page(request, server, {})


async def _form(request: Request) -> FormData:
    return await request.form()


@router.post("/jobs/new", dependencies=SUBMIT)
def submit(
    request: Request, server: Server, caller: Who, form: Annotated[FormData, Depends(_form)]
) -> Response:
    """The form is read here, so that a mistake can bring it back as it was typed."""
    typed = {name: value for name, value in form.items() if isinstance(value, str) and value.strip()}
    try:
        job = _submit(server, caller, typed, form.get("file")).job
    except (UserError, RequestValidationError) as error:
        return _form_page(request, server, typed, *explain(error))
    if job["read_as"] or job["problems"]:  # they are not stored, so this is the one chance to show them
        return render(request, "left_out.html", job=job)
    return go_to(f"/jobs/{job['id']}")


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


def _form_page(
    request: Request,
    server: Service,
    typed: dict[str, str],
    status: int = HTTPStatus.OK,
    error: str | None = None,
) -> Response:
    settings = server.settings
    return render(
        request,
        "new_job.html",
        status,
        typed=typed,
        error=error,
        settings=settings,
        usual=usual_politeness(settings),
    )


def _submit(server: Service, caller: Caller, typed: dict[str, str], file: object) -> Submitted:
    inputs = [line for line in typed.get("inputs", "").splitlines() if line.strip()]
    options: dict[str, Any] = {name: value for name, value in typed.items() if name in Choices.model_fields}
    upload = file if isinstance(file, UploadFile) and file.filename else None
    if bool(inputs) == bool(upload):
        raise BadValue("Type what to scan, or choose a list file, but not both.")
    try:
        choices = Choices(**options) if upload else NewJob(inputs=inputs, **options)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    submission = Submission(server, caller, choices, None)
    return submission.of_list(upload.file, upload.filename or "") if upload else submission.of_inputs(inputs)
