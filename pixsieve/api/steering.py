"""Pausing, resuming, cancelling and retrying a job from afar."""

from collections.abc import Callable
from enum import StrEnum

from scheduler.control import cancel_job, pause_job, resume_job, retry_job
from store.codes import CLUSTER_POOL
from store.database import Store
from store.errors import Conflict
from store.queue.jobs import get_job


class Action(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    CANCEL = "cancel"
    RETRY = "retry"


_DO: dict[Action, Callable[[Store, int], int | None]] = {
    Action.PAUSE: pause_job,
    Action.RESUME: resume_job,
    Action.CANCEL: cancel_job,
    Action.RETRY: retry_job,
}


def steer(store: Store, job_id: int, action: Action) -> bool:
    """Return False if a retry found nothing to run again."""
    with store.read() as connection:
        job = get_job(connection, job_id)
    # Its files and networks are those of the machine that it was typed on.
    if job.pool != CLUSTER_POOL and action in (Action.RESUME, Action.RETRY):
        raise Conflict(
            f"Job {job_id} is a `scan`. Run `pixsieve jobs {action} {job_id}` where it was started."
        )
    return _DO[action](store, job_id) != 0
