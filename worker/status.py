"""What a worker process tells its supervisor. Either message also shows that it does not hang."""

from enum import StrEnum
from typing import NamedTuple


class Alive(NamedTuple):
    registered: bool
    """Whether the store has had a heartbeat from it, and so whether its start has succeeded."""


class BatchOutcome(StrEnum):
    RECORDED = "recorded"
    PASSED_OVER = "passed over"
    """Its message came twice, or too late."""
    HANDED_BACK = "handed back"
    FAILED = "failed"


class BatchEnded(NamedTuple):
    batch_id: int
    outcome: BatchOutcome


Status = Alive | BatchEnded
