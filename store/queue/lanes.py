"""When a job gives up on an origin. The scheduler and the workers ask the same question of the same row."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, select

from store.codes import Reason
from store.schema.queue import hosts, lanes

MAX_WAIT_SECONDS = 300
"""The longest Retry-After that a job sits out."""
MAX_CRAWL_DELAY_SECONDS = 60
ROBOTS_LIFETIME_SECONDS = 86400


class Patience(NamedTuple):
    failures: int
    seconds: float


# A host that has answered before is more likely restarting than gone.
FOR_A_STRANGER = Patience(8, 8)
FOR_A_KNOWN_HOST = Patience(32, 60)


class Closure(NamedTuple):
    reason: str
    detail: str


@cache
def lanes_with_hosts() -> Select[Any]:
    columns = [column for column in lanes.c if column is not lanes.c.robots]
    return select(*columns, hosts.c.not_before).outerjoin(hosts, hosts.c.name == lanes.c.host)


def is_failing(lane: Row[Any]) -> bool:
    """The breaker is open: only a probe at a time goes out."""
    return bool(lane.failures >= _patience(lane).failures)


def closure(lane: Row[Any], time: float) -> Closure | None:
    """Why the lane's remaining items end without a request, if they do."""
    if is_failing(lane) and time - lane.down_since >= _patience(lane).seconds:
        return Closure(lane.down_reason, f"the host gave no answer {lane.failures} times in a row")
    if (lane.not_before or 0) - time > MAX_WAIT_SECONDS:
        return Closure(Reason.RATE_LIMITED, f"the host asked for a pause of over {MAX_WAIT_SECONDS} s")
    if (lane.crawl_delay or 0) > MAX_CRAWL_DELAY_SECONDS:
        return Closure(
            Reason.ROBOTS, f"robots.txt asks for over {MAX_CRAWL_DELAY_SECONDS} s between requests"
        )
    return None


def _patience(lane: Row[Any]) -> Patience:
    return FOR_A_KNOWN_HOST if lane.answered else FOR_A_STRANGER
