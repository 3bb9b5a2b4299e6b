"""`submit`, `scheduler`, `worker` and `migrate`: the cluster's commands."""

import signal
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import typer
from typer import Option

from pixsieve.cli.job_options import Inputs, JobFlags, MachineFlags, Watch
from pixsieve.cli.jobs import wait_for
from pixsieve.cli.output import Format, print_record, say
from pixsieve.cli.scan import INTERRUPTED
from store.codes import CLUSTER_POOL

NOT_SHARED = "the workers may not see this path; if they all do, say so with --shared-paths"
SWITCH_SECONDS = 0.0005
"""A thread that talks to the database waits this long for the interpreter after each statement."""

Listen = Annotated[
    str | None, Option(metavar="[HOST:]PORT", help="Answer probes here; on loopback if no host is given.")
]


def submit(
    inputs: Inputs = None,
    *,
    flags: JobFlags,
    wait: Annotated[bool, Option("--wait", help="Show progress until the job ends.")] = False,
    priority: Annotated[int, Option(min=-1000, max=1000, help="Higher goes first.")] = 0,
    shared_paths: Annotated[
        bool, Option("--shared-paths", help="Every worker sees local files under the same paths.")
    ] = False,
    format: Annotated[Format, Option("--format", help="json and csv print the whole job, not its id.")] = (
        Format.TABLE
    ),
) -> None:
    """Queue a job for the cluster and print its id."""
    from pixsieve.settings import load_settings
    from reports.queries.jobs import job_status
    from scheduler.inputs.reader import Access

    settings = load_settings()
    access = Access(path=lambda: None if shared_paths or settings.shared_paths else NOT_SHARED)
    started = flags.start(inputs, settings, CLUSTER_POOL, access=access, priority=priority)
    if started is None:
        return
    store, job_id, only_id = started.store, started.job_id, format is Format.TABLE
    if only_id:
        print(job_id, flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.setswitchinterval(SWITCH_SECONDS)
    if_stopped = f"Not all inputs were read. `pixsieve jobs resume {job_id}` reads the rest."
    try:
        started.fill()
        if_stopped = f"Job {job_id} goes on. `pixsieve jobs cancel {job_id}` ends it."
        if wait:
            with redirect_stdout(sys.stderr) if only_id else nullcontext():
                wait_for(store, job_id, format)
            return
    except KeyboardInterrupt:
        say(if_stopped)
        raise typer.Exit(INTERRUPTED) from None
    with store.read() as connection:
        status = job_status(connection, job_id)
    if not only_id:
        print_record(status, format)
    elif status["waiting_for"]:
        say(f"Job {job_id} is queued. Waiting: {status['waiting_for']}.")


def scheduler(listen: Listen = None, watch: Watch = None) -> None:
    """Hand the cluster's jobs out to its workers."""
    from pixsieve.runners.cluster_scheduler import run_scheduler
    from pixsieve.settings import load_settings

    sys.setswitchinterval(SWITCH_SECONDS)
    run_scheduler(load_settings().replacing(watch=watch), listen)


def worker(
    *,
    concurrency: Annotated[int | None, Option(min=1, help="Processes; one for each core at first.")] = None,
    machine: MachineFlags,
    listen: Listen = None,
) -> None:
    """Fetch and classify for the cluster."""
    from pixsieve.runners import supervisor

    supervisor.prepare()

    from pixsieve.runners.cluster_worker import run_worker

    run_worker(machine.settings(), concurrency, listen)


def migrate() -> None:
    """Make the store, or bring its tables up to this release."""
    from pixsieve.policies import ready_store
    from pixsieve.settings import load_settings
    from store.schema import REVISION

    say(f"The store at {ready_store(load_settings()).name} has schema {REVISION}.")
