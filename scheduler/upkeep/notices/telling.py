"""What is due to a recipient: the changes since its last delivery, or the week's digest."""

from collections.abc import Callable, Collection

from reports.changes.kinds import ChangeKind
from reports.changes.record import last_change_id, read_changes
from reports.verdicts.policy import DAY_SECONDS
from scheduler.upkeep.notices.deliveries import deliver, enrol
from scheduler.upkeep.notices.messages import Channel
from scheduler.upkeep.notices.webhooks import Webhook
from store.database import Store
from store.queue.clock import queue_time

WEEK_SECONDS = 7 * DAY_SECONDS
FIRST_MONDAY_MORNING = 4 * DAY_SECONDS + 6 * 3600
"""06:00 UTC on the first Monday of the epoch."""


def begin_telling(store: Store, recipient: Webhook | Channel) -> None:
    store.write(lambda connection: enrol(connection, recipient, last_change_id(connection)))


def tell_changes(store: Store, recipient: Webhook | Channel, kinds: Collection[ChangeKind]) -> None:
    def send(position: int) -> int:
        with store.read() as connection:
            found = list(
                read_changes(connection, after=position, kinds=kinds, limit=recipient.changes_at_once)
            )
        recipient.send(found)
        return int(found[-1]["id"])

    with store.read() as connection:
        newest = last_change_id(connection, kinds)
    while deliver(store, recipient, newest, send, recipient.rest_seconds):
        pass


def begin_digests(store: Store, channel: Channel) -> None:
    store.write(lambda connection: enrol(connection, channel, _week(queue_time(connection))))


def send_digest(store: Store, channel: Channel, compose: Callable[[float], tuple[str, str, str]]) -> None:
    """`compose` gives the title, text and page for so many seconds back. Missed weeks go into one digest."""
    with store.read() as connection:
        week = _week(queue_time(connection))

    def send(last_week: int) -> int:
        channel.say(*compose((week - last_week) * WEEK_SECONDS))
        return week

    deliver(store, channel, week, send)


def _week(time: float) -> int:
    return int((time - FIRST_MONDAY_MORNING) // WEEK_SECONDS)
