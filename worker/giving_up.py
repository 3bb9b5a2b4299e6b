"""Ending a job whose batches keep failing, where no single item can be to blame.

Each failure is a strike against the batch's items, until they are run one by one and a guilty one is
recorded as `crashed` without being fetched. These rules are for when that does not help.
"""

from sqlalchemy import Connection, func, select

from store.codes import JobState, Reason
from store.errors import UserError
from store.queue.jobs import finished_items, get_job
from store.queue.leases import GUILTY_STRIKES, abandon_batch, is_held
from store.schema.queue import items, tallies
from worker.outcomes import Failure
from worker.recording.record import stop_job

MAX_CRASHED_ITEMS = 3
_ADVICE = "The worker's log has the details. Once the cause is mended, `pixsieve jobs resume {}` goes on."


def note_failed_batch(connection: Connection, batch_id: int, error: Exception) -> None:
    held = select(items.c.job_id, items.c.strikes).where(items.c.batch_id == batch_id)
    worst = connection.execute(held.order_by(items.c.strikes.desc()).limit(1)).first()
    # Past this many strikes, even writing the item off has failed twice.
    if worst is None or worst.strikes <= GUILTY_STRIKES:
        abandon_batch(connection, batch_id)
        return
    get_job(connection, worst.job_id, lock=True)
    if is_held(connection, batch_id):
        cause = Failure(Reason.CRASHED, str(error) if isinstance(error, UserError) else repr(error)).detail
        stop_job(
            connection, worst.job_id, f"Its batches keep failing ({cause}). {_ADVICE.format(worst.job_id)}"
        )


def stop_if_mostly_crashes(connection: Connection, job_id: int) -> None:
    """Or every item of a large job would be tried by itself, and cost three processes."""
    job = get_job(connection, job_id, lock=True)
    counted = (tallies.c.job_id == job_id) & (tallies.c.reason == Reason.CRASHED.value)
    crashed = connection.scalar(select(func.sum(tallies.c.number)).where(counted)) or 0
    unfinished = job.state == JobState.RUNNING and finished_items(job) < job.total
    if unfinished and crashed >= MAX_CRASHED_ITEMS and crashed > job.flagged + job.clear:
        stop_job(connection, job_id, f"One item after another crashes its process. {_ADVICE.format(job_id)}")
