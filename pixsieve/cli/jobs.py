"""`jobs`: look at jobs and steer them."""

import time
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pixsieve.cli.job_options import MachineFlags, Workers, problem_printer
from pixsieve.cli.output import Format, FormatOption, print_record, print_rows, say
from store.codes import CLUSTER_POOL, JobState

if TYPE_CHECKING:
    from store.database import Store

POLL_SECONDS = 0.2

JobId = Annotated[int, Argument(metavar="JOB", help="The job's id.")]


def list_(limit: Annotated[int | None, Option(min=0)] = None, format: FormatOption = Format.TABLE) -> None:
    """List the jobs, the newest first."""
    from pixsieve.stores import existing_store
    from reports.queries.jobs import list_jobs

    with existing_store().read() as connection:
        print_rows(list_jobs(connection, limit=limit), format)


def show(job: JobId, format: FormatOption = Format.TABLE) -> None:
    """Show a job's progress, its workers, and what it is waiting for."""
    from pixsieve.stores import existing_store
    from reports.queries.jobs import job_status

    with existing_store().read() as connection:
        print_record(job_status(connection, job), format)


def wait(job: JobId, format: FormatOption = Format.TABLE) -> None:
    """Wait for a job to end, and print its summary."""
    from pixsieve.stores import existing_store

    wait_for(existing_store(), job, format)


def pause(job: JobId) -> None:
    """Stop work on a job until it is resumed."""
    from pixsieve.stores import existing_store
    from scheduler.control import pause_job

    pause_job(existing_store(), job)
    say(f"Job {job} is paused.")


def resume(
    job: JobId, *, machine: MachineFlags, workers: Workers = None, format: FormatOption = Format.TABLE
) -> None:
    """Go on with a paused or interrupted job: here if it was a scan, else on the cluster."""
    _continue(job, machine, workers, format, retry=False)


def retry(
    job: JobId, *, machine: MachineFlags, workers: Workers = None, format: FormatOption = Format.TABLE
) -> None:
    """Run a job's failed items again."""
    _continue(job, machine, workers, format, retry=True)


def cancel(job: JobId) -> None:
    """End a job now. What it has found stays."""
    from pixsieve.stores import existing_store
    from scheduler.control import cancel_job

    cancel_job(existing_store(), job)
    say(f"Job {job} is cancelled.")


def priority(
    job: JobId, value: Annotated[int, Argument(min=-1000, max=1000, help="Higher goes first.")]
) -> None:
    """Change a job's priority."""
    from pixsieve.stores import existing_store
    from scheduler.control import set_priority

    set_priority(existing_store(), job, value)


def delete(job: JobId) -> None:
    """Delete a job that has ended. Results and verdicts stay."""
    from pixsieve.stores import existing_store
    from scheduler.control import delete_job

    delete_job(existing_store(), job)
    say(f"Job {job} is deleted.")


def wait_for(store: "Store", job_id: int, format: Format) -> None:
    from contextlib import suppress

    from pixsieve.cli.progress import follow, summarise
    from store.database import Unavailable
    from store.queue.jobs import get_job

    def step() -> bool:
        with suppress(Unavailable), store.read() as connection:
            if get_job(connection, job_id).state not in (JobState.RUNNING, JobState.PAUSED):
                return False
        time.sleep(POLL_SECONDS)
        return True

    follow(store, job_id, step)
    summarise(store, job_id, format)


def _continue(
    job_id: int, machine: MachineFlags, workers: int | None, format: Format, *, retry: bool
) -> None:
    from pixsieve.cli.scan import run_here
    from pixsieve.jobs import refill
    from pixsieve.runners.local import new_pool
    from scheduler.control import NOTHING_TO_RETRY, resume_job, retry_job
    from store.database import open_store
    from store.queue.jobs import get_job

    settings = machine.settings()
    store = open_store(settings.database_url)
    with store.read() as connection:
        job = get_job(connection, job_id)
    pool = None if job.pool == CLUSTER_POOL else new_pool()
    if job.state == JobState.DONE and not (retry and job.failed):
        say(f"Job {job_id} is done" + (", and none of its items failed." if retry else "."))
        return
    if not retry:
        resume_job(store, job_id, pool)
    elif not retry_job(store, job_id, pool) and job.state == JobState.DONE:
        say(NOTHING_TO_RETRY)
        return
    if pool is not None:
        run_here(
            settings,
            store,
            job_id,
            lambda: refill(settings, store, job, problem_printer(), say),
            workers,
            format,
        )
        return
    # While a job is paused its `submit` goes on reading, so only a running job can have lost its reader.
    if job.state == JobState.RUNNING:
        refill(settings, store, job, problem_printer(), say)
    say(f"Job {job_id} is running.")
