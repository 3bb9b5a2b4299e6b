"""Submitting jobs, following them and steering them."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Header, Response, UploadFile
from pydantic import Field

from pixsieve.api.context import PAGE_ROWS, READ, SUBMIT, AfterId, JobId, Limit, Server, Text, Who
from pixsieve.api.gate import API
from pixsieve.api.models import Job, JobSummary, Paged, SubmittedJob
from pixsieve.api.paging import page_by
from pixsieve.api.steering import Action, steer
from pixsieve.api.submission import MAX_INPUTS, Choices, Submission, Submitted
from reports.queries.jobs import job_status, list_jobs

router = APIRouter(tags=["jobs"])

Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="A repeat gives the first request's job."),
]
_CREATES: dict[str, Any] = {
    "status_code": 201,
    "dependencies": SUBMIT,
    "response_model": SubmittedJob,
    "responses": {200: {"model": SubmittedJob, "description": "The job that this key made earlier."}},
}


class NewJob(Choices):
    inputs: list[Text] = Field(
        min_length=1,
        max_length=MAX_INPUTS,
        description="URLs, domains, and buckets that the server lists.",
    )


class NewList(Choices):
    file: UploadFile


@router.post("/jobs", **_CREATES)
def submit_job(new: NewJob, server: Server, caller: Who, response: Response, key: Key = None) -> Any:
    return _answer(Submission(server, caller, new, key).of_inputs(new.inputs), response)


@router.post("/jobs/upload", **_CREATES)
def submit_list(
    new: Annotated[NewList, Form(media_type="multipart/form-data")],
    server: Server,
    caller: Who,
    response: Response,
    key: Key = None,
) -> Any:
    """A list in any format that `pixsieve scan` reads."""
    submission = Submission(server, caller, new, key)
    return _answer(submission.of_list(new.file.file, new.file.filename or ""), response)


@router.get("/jobs", dependencies=READ, response_model=Paged[JobSummary])
def get_jobs(server: Server, after: AfterId = None, limit: Limit = PAGE_ROWS) -> Any:
    """The newest first."""
    with server.store.read() as connection:
        return page_by("id", list_jobs(connection, before=after, limit=limit + 1), limit)


@router.get("/jobs/{job_id:int}", dependencies=READ, response_model=Job)
def get_job(job_id: JobId, server: Server) -> Any:
    """Its progress, its workers, and what it is waiting for."""
    with server.store.read() as connection:
        return job_status(connection, job_id, runs=server.pool)


@router.post("/jobs/{job_id}/{action}", dependencies=SUBMIT, response_model=Job)
def steer_job(job_id: JobId, action: Action, server: Server) -> Any:
    """`retry` runs the failed items again."""
    steer(server.store, job_id, action)
    return get_job(job_id, server)


def _answer(submitted: Submitted, response: Response) -> dict[str, Any]:
    response.status_code = 201 if submitted.is_new else 200
    response.headers["Location"] = f"{API}/jobs/{submitted.job['id']}"
    return submitted.job
