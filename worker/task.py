"""The Celery task around the batch function. Each worker process has a queue of its own.

A message only names a batch, so none is acknowledged, stored or retried: the leases see to that.
"""

import ssl
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from celery import Celery
from kombu import Connection, Exchange, Queue

TASK = "pixsieve.run_batch"
THREADS = 160
"""One waits for each batch in hand. They are made as needed."""
QUEUE_SECONDS = 30
"""Redis drops an unread queue after this long, so a dead process leaves no key behind."""
SOCKET_SECONDS = 5


def make_app(broker_url: str) -> Celery:
    app = Celery("pixsieve", set_as_current=False, fixups=[])
    app.conf.update(
        # Not broker_url, which another program's CELERY_BROKER_URL would override.
        broker_read_url=broker_url,
        broker_write_url=broker_url,
        # Left alone, Celery would accept any certificate.
        broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if broker_url.startswith("rediss:") else False,
        broker_transport_options={
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            "socket_keepalive": True,
            "max_retries": 0,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        accept_content=["json"],
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=0,
    )
    return app


def send_batch(app: Celery, connection: Connection, batch_id: int, process_id: str) -> None:
    # With a nameless exchange Redis keeps no table of bindings.
    queue = Queue(queue_name(process_id), Exchange(""), expires=QUEUE_SECONDS)
    route: dict[str, Any] = {"queue": queue, "connection": connection}
    app.send_task(TASK, [batch_id], **route, retry=False, ignore_result=True)


def consume(broker_url: str, process_id: str, submit: Callable[[int], Future[None]]) -> None:
    """Run the batches that this process's queue names, for ever. A lost connection is made again."""
    app = make_app(broker_url)
    app.set_default()  # the pool's threads look tasks up there, and drop unknown ones without a word
    app.conf.task_queues = [Queue(queue_name(process_id), no_declare=True)]
    app.conf.task_default_queue = queue_name(process_id)

    @app.task(name=TASK, shared=False)
    def run_batch(batch_id: int) -> None:
        submit(int(batch_id)).result()

    app.WorkController(
        hostname=process_id,
        pool_cls="threads",
        concurrency=THREADS,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def queue_name(process_id: str) -> str:
    return f"pixsieve.{process_id}"
