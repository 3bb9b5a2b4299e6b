"""The `worker` service: a supervisor, and a Celery worker in each of its processes."""

import logging
from functools import partial

from pixsieve.policies import check_chain
from pixsieve.runners import supervisor
from pixsieve.runners.cluster_child import serve_queue
from pixsieve.runners.cluster_service import Service
from pixsieve.runners.cpus import usable_cpus
from pixsieve.runners.setups import setup_for
from pixsieve.settings import Settings
from reports.verdicts.policy import load_policy
from store.codes import CLUSTER_POOL

WATCH_SECONDS = 0.5
LEAVING_SECONDS = 5
"""After the drain, for handing back what is left."""

log = logging.getLogger(__name__)


def run_worker(settings: Settings, concurrency: int | None, listen: str | None) -> None:
    """The caller has called `supervisor.prepare`."""
    service = Service(settings)
    with service.store.read() as connection:
        chain = load_policy(connection).chain
    check_chain(chain)
    processes = concurrency or usable_cpus()
    setup = setup_for(settings, CLUSTER_POOL, processes, (chain, settings.limits))
    service.listen(listen, {})
    children = supervisor.Supervisor(service.store, processes, partial(serve_queue, settings, setup))
    facts = {"store": service.store.name, "processes": processes, "threads": setup.machine.threads}
    log.info("the worker is up", extra=facts)
    try:
        service.run(partial(children.watch, WATCH_SECONDS))
    finally:
        log.info("draining")
        children.stop(settings.drain_seconds + LEAVING_SECONDS)
    log.info("the worker has stopped")
