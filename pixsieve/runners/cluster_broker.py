"""The scheduler's side of Redis."""

import logging
import threading
import time
from contextlib import suppress
from queue import Full, Queue
from urllib.parse import urlsplit

from pixsieve.settings import Settings
from scheduler.handout.plan import Assignment
from store.errors import BadValue, UserError
from worker.task import make_app, send_batch

OUTBOX_MESSAGES = 10_000
RECONNECT_SECONDS = 1

log = logging.getLogger(__name__)


def broker_url(settings: Settings) -> str:
    url = settings.broker_url or ""
    with suppress(ValueError):
        parts = urlsplit(url)
        numbered = parts.path.strip("/").isdecimal() or not parts.path.strip("/")
        if parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0 and numbered:
            return url
    raise BadValue(
        "PIXSIEVE_BROKER_URL must name the cluster's Redis, as redis://:PASSWORD@HOST:6379/0 "
        "or rediss://..., with any / ? # or @ in the password percent-encoded."
    )


def broker_name(url: str) -> str:
    """Where it is, with no secrets."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def check_broker(url: str) -> None:
    try:
        with make_app(url).connection_for_write() as connection:
            connection.connect()
    except Exception as error:  # kombu passes on the errors of redis, ssl and socket alike
        raise UserError(f"The broker at {broker_name(url)} cannot be used: {error}") from None


class Publisher:
    """Sends from a thread, and drops what Redis will not take, so an outage never holds the scheduler up."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._outbox: Queue[Assignment] = Queue(OUTBOX_MESSAGES)
        threading.Thread(target=self._keep_sending, name="publisher", daemon=True).start()

    def publish(self, assignment: Assignment) -> None:
        with suppress(Full):
            self._outbox.put_nowait(assignment)

    def _keep_sending(self) -> None:
        app, name, down = make_app(self._url), broker_name(self._url), False
        while True:
            try:
                with app.connection_for_write() as connection:
                    connection.connect()
                    log.info("connected to the broker at %s", name)
                    down = False
                    while True:
                        send_batch(app, connection, *self._outbox.get())
            except Exception as error:
                if not down:
                    log.warning("The broker at %s cannot be used: %s", name, error)
                down = True
                time.sleep(RECONNECT_SECONDS)
                self._outbox = Queue(OUTBOX_MESSAGES)
