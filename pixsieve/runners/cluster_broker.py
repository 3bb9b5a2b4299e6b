"""Celery on the cluster's Redis: the app's settings, its routing, and sending batches.

A message only names a batch, so none is acknowledged, stored or retried: the leases see to that.
"""

import logging
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Full, Queue
from typing import Any
from urllib.parse import urlsplit

import kombu
from celery import Celery

from pixsieve.runners.supervisor import supervisor_of
from pixsieve.settings import Settings
from scheduler.handout.plan import Assignment
from store.errors import BadValue, UserError

TASK = "pixsieve.run_batch"
"""Its arguments are a batch's id and the id of the process that holds its lease."""
QUEUE_SECONDS = 30
"""Redis drops an unread queue after this long, so a dead worker leaves no messages behind."""
SOCKET_SECONDS = 5
OUTBOX_MESSAGES = 10_000
RECONNECT_SECONDS = 1

log = logging.getLogger(__name__)


class Broker(Celery):
    def __init__(self, settings: Settings) -> None:
        super().__init__("pixsieve", set_as_current=False, fixups=[])
        url = _checked(settings.broker_url or "")
        # Where it is, with no secrets.
        self.name = ";".join(
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            for parts in map(urlsplit, url.split(";"))
        )
        timeouts = {"socket_timeout": SOCKET_SECONDS, "socket_connect_timeout": SOCKET_SECONDS}
        self.conf.update(
            # Not broker_url, which another program's CELERY_BROKER_URL would override.
            broker_read_url=url,
            broker_write_url=url,
            # Left alone, Celery would accept any certificate.
            broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if url.startswith("rediss:") else False,
            broker_transport_options={
                **timeouts,
                "ack_emulation": False,
                "priority_steps": [0],
                "socket_keepalive": True,
                "max_retries": 0,
                "master_name": settings.sentinel_master,
                "sentinel_kwargs": {**timeouts, "password": settings.sentinel_password},
            },
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            accept_content=["json"],
            task_routes=[_route],
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=0,
            worker_send_task_events=True,
        )

    def check(self) -> None:
        try:
            with self.connection_for_write() as connection:
                connection.connect()
        except Exception as error:  # kombu passes on the errors of redis, ssl and socket alike
            raise UserError(f"The broker at {self.name} cannot be used: {error}") from None

    def consume_only(self, supervisor_id: str) -> None:
        queue = _queue(supervisor_id)
        self.amqp.queues.add(queue)
        self.amqp.queues.select([queue.name])


def _checked(url: str) -> str:
    with suppress(ValueError):
        servers = [urlsplit(one) for one in url.split(";")]
        schemes = [server.scheme for server in servers]
        if (schemes in (["redis"], ["rediss"]) or set(schemes) == {"sentinel"}) and all(
            server.hostname and server.port != 0 and (server.path.strip("/") or "0").isdecimal()
            for server in servers
        ):
            return url
    raise BadValue(
        "PIXSIEVE_BROKER_URL must name the cluster's Redis, as redis://:PASSWORD@HOST:6379/0, rediss://... "
        "or sentinel://:PASSWORD@HOST:26379/0;sentinel://..., with any / ? # ; or @ in the password "
        "percent-encoded."
    )


def _queue(supervisor_id: str) -> kombu.Queue:
    """One for each run of a worker. Celery's own is named after the node, and two nodes may share a name."""
    # With a nameless exchange Redis keeps no table of bindings.
    return kombu.Queue(f"pixsieve.{supervisor_id}", kombu.Exchange(""), expires=QUEUE_SECONDS)


def _route(name: str, args: Sequence[Any], *_: object, **__: object) -> dict[str, kombu.Queue] | None:
    return {"queue": _queue(supervisor_of(args[1]))} if name == TASK else None


class BatchPublisher:
    """Sends from a thread, and drops what Redis will not take, so an outage never holds the scheduler up."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._outbox: Queue[Assignment] = Queue(OUTBOX_MESSAGES)
        threading.Thread(target=self._keep_sending, name="publisher", daemon=True).start()

    def publish(self, assignment: Assignment) -> None:
        with suppress(Full):
            self._outbox.put_nowait(assignment)

    def _keep_sending(self) -> None:
        broker, down = self._broker, False
        while True:
            try:
                with broker.connection_for_write() as connection:
                    connection.connect()
                    log.info("connected to the broker at %s", broker.name)
                    down = False
                    while True:
                        batch = self._outbox.get()
                        arguments = batch.batch_id, batch.process_id
                        broker.send_task(TASK, arguments, connection=connection, ignore_result=True)
            except Exception as error:
                if not down:
                    log.warning("The broker at %s cannot be used: %s", broker.name, error)
                down = True
                time.sleep(RECONNECT_SECONDS)
                self._outbox = Queue(OUTBOX_MESSAGES)
