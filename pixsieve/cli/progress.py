"""Showing how a job goes, and how it ended."""

import sys
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import typer

from pixsieve.cli.output import Format, print_record, printable, say
from reports.queries.jobs import job_status
from store.codes import JobState
from store.database import Store, Unavailable
from store.errors import UserError
from store.names.s3_urls import SCHEME
from store.queue.jobs import get_job

if TYPE_CHECKING:
    from rich.progress import Progress

BAR_SECONDS = 0.25
LINE_SECONDS = 5.0
"""Between the lines that stand in for the bar when stderr is no terminal."""


class ProgressView:
    def __init__(self, store: Store, job_id: int) -> None:
        self._store = store
        self._job_id = job_id
        self._bar = _start_bar() if sys.stderr.isatty() else None
        self._shown_at = time.monotonic() - LINE_SECONDS / 2

    def refresh(self) -> None:
        if time.monotonic() - self._shown_at < (BAR_SECONDS if self._bar else LINE_SECONDS):
            return
        self._shown_at = time.monotonic()
        try:
            with self._store.read() as connection:
                status = job_status(connection, self._job_id)
        except Unavailable:
            return
        if self._bar:
            self._bar.update(
                self._bar.task_ids[0],
                completed=status["done"],
                total=status["total"],
                description=_line(status),
            )
            self._bar.refresh()
        else:
            say(_line(status))

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def follow(store: Store, job_id: int, step: Callable[[], bool]) -> None:
    """Show progress for as long as `step` says to go on."""
    view = ProgressView(store, job_id)
    try:
        while step():
            view.refresh()
    finally:
        view.close()


def summarise(store: Store, job_id: int, format: Format) -> None:
    """Print the result. Ends with exit status 1 if the job did not do its work."""
    from pixsieve.advice import advice_on

    with store.read() as connection:
        status = job_status(connection, job_id)
        advice = advice_on(connection, job_id)
        job = get_job(connection, job_id)
    only_buckets = job.inputs and all(text.startswith(SCHEME) for text in job.inputs)
    if format is Format.TABLE:
        counts = ", ".join(f"{status[name]} {name}" for name in ("flagged", "clear", "skipped", "failed"))
        pages = f"; {status['read']} pages or listings read" if status["read"] else ""
        lines = f"; {status['bad_lines']} input lines left out" if status["bad_lines"] else ""
        print(f"Job {job_id} {status['state']}: {counts}{pages}{lines} ({status['rate']:g} a second).")
        print(*map(printable, advice), sep="\n", end="\n" if advice else "", flush=True)
    else:
        print_record({name: value for name, value in status.items() if name != "workers"}, format)
        for line in advice:
            say(line)
    if status["state"] != JobState.DONE:
        raise UserError(status["message"] or f"Job {job_id} was {status['state']} before it was done.")
    if status["message"]:
        say(status["message"])
    judged = status["flagged"] or status["clear"] or (status["read"] and not only_buckets)
    # Most of the new names in a log are no sites.
    if not judged and not job.options.get("only_new"):
        say("Nothing could be judged.")
        raise typer.Exit(1)


def _line(status: Mapping[str, Any]) -> str:
    parts = [
        f"{status['done']}/{status['total']} done",
        *([f"{status['rate']:.0f}/s"] if status["rate"] >= 1 else []),
        f"{status['flagged']} flagged",
        f"{status['failed']} failed",
    ]
    if (left := status["seconds_left"]) is not None:
        parts.append(f"{left // 3600}:{left // 60 % 60:02}:{left % 60:02} left")
    if status["waiting_for"]:
        parts.append(f"waiting: {status['waiting_for']}")
    return printable(", ".join(parts))


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn
    from rich.table import Column

    text = TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold"))
    bar = Progress(
        BarColumn(20),
        text,
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("starting", total=None)
    bar.start()
    return bar
