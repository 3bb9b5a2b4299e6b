"""`scan`: run a job on this machine."""

import signal
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from pixsieve.cli.job_options import Inputs, JobFlags, MachineFlags, Workers
from pixsieve.cli.output import Format, FormatOption, say
from pixsieve.runners import local, supervisor
from store.errors import UserError

if TYPE_CHECKING:
    from pixsieve.settings import Settings
    from store.database import Store

INTERRUPTED = 130


def scan(
    inputs: Inputs = None,
    *,
    flags: JobFlags,
    machine: MachineFlags,
    workers: Workers = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Run a job here, show progress and print a summary."""
    supervisor.prepare()
    settings = machine.settings()
    if started := flags.start(inputs, settings, local.new_pool()):
        run_here(settings, started.store, started.job_id, started.fill, workers, format)


def run_here(
    settings: "Settings",
    store: "Store",
    job_id: int,
    fill: Callable[[], None],
    workers: int | None,
    format: Format,
) -> None:
    """Run a job whose pool is this command's, while `fill` reads the rest of its inputs."""
    from pixsieve.cli.progress import follow, summarise
    from pixsieve.runners.cpus import usable_cpus
    from pixsieve.runners.setups import setup_for
    from reports.queries.obstacles import refusal_of
    from reports.verdicts.policy import chain_by_id
    from store.codes import JobState
    from store.queue.job_options import JobOptions
    from store.queue.jobs import get_job

    with store.read() as connection:
        job = get_job(connection, job_id)
        warm = chain_by_id(connection, job.chain_id), JobOptions.from_json(job.options).limits
    processes = workers or usable_cpus()
    setup = setup_for(settings, job.pool, processes, warm)
    reading = _Background(fill)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def step() -> bool:
        runner.step()
        with store.read() as connection:
            current = get_job(connection, job_id)
            if current.pool != job.pool:
                raise UserError(f"Another command has taken job {job_id} over.")
            if refusal := refusal_of(connection, current):
                raise UserError(refusal)
        if not reading.is_alive() and not current.sealed:
            reading.raise_its_error()
        return bool(current.state == JobState.RUNNING)

    try:
        with local.LocalRunner(store, setup, processes) as runner:
            follow(store, job_id, step)
    except KeyboardInterrupt:
        say(f"Stopped. `pixsieve jobs resume {job_id}` finishes the job.")
        raise typer.Exit(INTERRUPTED) from None
    summarise(store, job_id, format)
    if reading.error:
        raise typer.Exit(1)


class _Background(threading.Thread):
    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self.error: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self._work()
        except Exception as error:
            self.error = error

    def raise_its_error(self) -> None:
        if self.error:
            raise self.error
