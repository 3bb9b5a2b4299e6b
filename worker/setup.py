"""What a worker process is told as it starts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from reports.verdicts.policy import ChainChoice
from store.queue.job_options import Limits
from worker.chains import Machine
from worker.fetch.web.uplink import Uplink


def _log_plainly() -> None:
    """Python prints warnings and errors by itself."""


@dataclass(frozen=True)
class Setup:
    database_url: str = field(repr=False)
    pool: str
    machine: Machine
    uplink: Uplink
    memory_bytes: int
    browser: str
    """The setting: "auto", "none", or a program."""
    cache_dir: Path
    warm: tuple[ChainChoice, Limits] | None = None
    """A chain to load before the first batch comes."""
    drain_seconds: float = 0
    """How long the batches in hand may go on once the process is asked to stop."""
    start_logging: Callable[[], None] = _log_plainly
