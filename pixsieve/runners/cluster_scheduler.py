"""The `scheduler` service."""

import logging
import time
from contextlib import suppress

from pixsieve.metrics import render_metrics
from pixsieve.runners.cluster_broker import Publisher
from pixsieve.runners.cluster_service import Service
from pixsieve.settings import Settings
from scheduler.loop import STEP_SECONDS, Scheduler
from store.codes import CLUSTER_POOL
from store.database import Unavailable

log = logging.getLogger(__name__)


def run_scheduler(settings: Settings, listen: str | None) -> None:
    service = Service(settings)
    scheduler = Scheduler(service.store, CLUSTER_POOL, Publisher(service.broker_url).publish)
    service.listen(listen, {"/metrics": lambda: render_metrics(service.store)})
    log.info("the scheduler is up", extra={"store": service.store.name, "id": scheduler.process_id})
    service.run(lambda: time.sleep(0 if scheduler.step() else STEP_SECONDS))
    with suppress(Unavailable):
        scheduler.close()
    log.info("the scheduler has stopped")
