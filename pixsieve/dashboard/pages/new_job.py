"""The form for a new job."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from pixsieve.api.context import READ, SUBMIT, Server, Who
from pixsieve.api.submission import Choices, Submission, usual_politeness
from pixsieve.dashboard.forms.refusals import about
from pixsieve.dashboard.forms.sending import Sent
from pixsieve.dashboard.rendering import render
from store.errors import BadValue

router = APIRouter()


@router.get("/jobs/new", dependencies=READ)
def new_job(request: Request, server: Server) -> Response:
    return render(request, "new_job.html", settings=server.settings, usual=usual_politeness(server.settings))


@router.post("/jobs/new", dependencies=SUBMIT)
def submit(
    request: Request,
    server: Server,
    caller: Who,
    sent: Sent,
    inputs: Annotated[str, Form()] = "",
    file: UploadFile | None = None,
) -> Response:
    submission = Submission(server, caller, _choices(request.state.typed), None)
    upload = file if file and file.filename else None
    with about("file" if upload and not inputs.strip() else "inputs"):
        if upload and inputs.strip():
            raise BadValue("Type what to scan, or choose a list file, but not both.")
        if not (upload or inputs.strip()):
            raise BadValue("Type what to scan, or choose a list file.")
        job = (
            submission.of_list(upload.file, upload.filename or "") if upload else submission.of_text(inputs)
        ).job
    return sent.done(f"Job {job['id']} has started.", f"/jobs/{job['id']}", remarks=_how_it_was_read(job))


def _choices(typed: dict[str, str]) -> Choices:
    given = {name: value for name, value in typed.items() if name in Choices.model_fields and value.strip()}
    try:
        return Choices.model_validate(given)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _how_it_was_read(job: dict[str, Any]) -> list[str]:
    """The job keeps only the number of its bad lines."""
    problems, count = job["problems"], job["bad_lines"]
    first = f" (the first {len(problems)} of {count:,})" if count > len(problems) else ""
    return list(filter(None, [job["read_as"], problems and f"Lines left out{first}:", *problems]))
