"""From the settings to what a worker process is told."""

from pixsieve.policies import machine_for
from pixsieve.runners.cpus import usable_cpus
from pixsieve.settings import Settings
from reports.verdicts.policy import ChainChoice
from store.queue.job_options import Limits
from worker.fetch.web.uplink import Uplink
from worker.setup import Setup


def setup_for(
    settings: Settings, pool: str, processes: int, warm: tuple[ChainChoice, Limits] | None = None
) -> Setup:
    uplink = Uplink(settings.proxy, settings.ca_file, settings.contact)
    uplink.check()
    machine = machine_for(settings, threads=max(1, usable_cpus() // processes))
    return Setup(
        settings.database_url,
        pool,
        machine,
        uplink,
        int(settings.memory_budget),
        settings.browser,
        settings.cache_dir,
        warm,
    )
