"""The `scheduler` service."""

import logging
import threading
import time
from contextlib import suppress
from typing import NoReturn

from pixsieve.chores import chores_for
from pixsieve.logs import start_logging
from pixsieve.metrics import render_metrics
from pixsieve.runners.cluster_broker import BatchPublisher, Broker
from pixsieve.runners.cluster_service import STORE_RETRY_SECONDS, ClusterService
from pixsieve.settings import Settings
from scheduler.loop import STEP_SECONDS, Scheduler
from scheduler.upkeep.chores import doing_chores
from store.codes import CLUSTER_POOL
from store.database import Unavailable

log = logging.getLogger(__name__)


def run_scheduler(settings: Settings, listen: str | None) -> None:
    start_logging(settings.log_format, settings.log_level)
    broker = Broker(settings)
    service = ClusterService(settings, broker)
    chores = chores_for(settings, service.store)
    scheduler = Scheduler(service.store, CLUSTER_POOL, BatchPublisher(broker).publish)
    service.listen(listen, {"/metrics": lambda: render_metrics(service.store)})
    log.info("the scheduler is up", extra={"store": service.store.name, "id": scheduler.process_id})
    threading.Thread(target=_keep_concluding, args=(scheduler,), name="verdicts", daemon=True).start()
    with doing_chores(chores):
        service.run(lambda: time.sleep(0 if scheduler.dispatch() else STEP_SECONDS))
    with suppress(Unavailable):
        scheduler.close()
    log.info("the scheduler has stopped")


def _keep_concluding(scheduler: Scheduler) -> NoReturn:
    while True:
        try:
            scheduler.conclude()
        except Unavailable:  # the main loop reports it
            time.sleep(STORE_RETRY_SECONDS)
        time.sleep(STEP_SECONDS)
