"""A lane is a job's items for one origin. Lanes and hosts hold the facts that politeness rests on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from sqlalchemy import Connection, Select, delete, select, update

from store.bulk import among, insert_all, update_all
from store.keys import lane_key
from store.schema.queue import hosts, lanes


class LaneState(NamedTuple):
    id: int
    origin: str
    host: str
    ready_at: float | None
    answered: bool
    opened: bool
    robots_at: float | None
    crawl_delay: float | None
    failures: int
    down_since: float | None
    down_reason: str | None
    not_before: float | None
    """The host's, for all jobs."""


class Unanswered(Protocol):
    reason: str
    retry: bool
    """The cause may pass, so it says something about the host and not only about the item."""


@dataclass
class OriginNews:
    """What a batch has learnt about an origin since it last reported."""

    answered: bool = False
    opened: bool | None = None
    failures: int = 0
    """Requests in a row, since the last answer, that got none."""
    failure_reason: str | None = None
    robots: str | None = None
    crawl_delay: float | None = None

    def count_answer(self) -> None:
        self.answered, self.failures = True, 0

    def count_failure(self, failure: Unanswered) -> None:
        if failure.retry:
            self.failures, self.failure_reason = self.failures + 1, failure.reason


class NewLane(NamedTuple):
    id: int
    job_id: int
    origin: str
    host: str
    ready_at: float = 0.0


class _Turn(NamedTuple):
    id: int
    ready_at: float | None


class _Health(NamedTuple):
    id: int
    answered: bool
    opened: bool
    failures: int
    down_since: float | None
    down_reason: str | None


class _Robots(NamedTuple):
    id: int
    robots: str
    robots_at: float
    crawl_delay: float | None


class _Pause(NamedTuple):
    name: str
    not_before: float


LANE_STATES: Select[Any] = select(*lanes.c[LaneState._fields[:-1]], hosts.c.not_before).outerjoin(
    hosts, hosts.c.name == lanes.c.host
)


def new_lanes(job_id: int, places: Iterable[tuple[str, str]]) -> list[NewLane]:
    """Each place is an origin and its host."""
    return [NewLane(lane_key(job_id, origin), job_id, origin, host) for origin, host in places]


def wake_lanes(connection: Connection, rows: list[NewLane]) -> None:
    """Make sure that the scheduler looks at each."""
    insert_all(connection, lanes, rows, "ready_at = 0 WHERE lanes.ready_at IS NULL OR lanes.ready_at > 0")


def set_turns(connection: Connection, ready_at: Mapping[int, float | None]) -> None:
    """When each lane has something to hand out again; None if nothing waits in it."""
    update_all(connection, lanes, list(map(_Turn._make, ready_at.items())))


def reopen_lanes(connection: Connection, job_id: int) -> None:
    """Hosts that the job had given up on get a new chance."""
    connection.execute(
        update(lanes).where(lanes.c.job_id == job_id).values(ready_at=0, failures=0, down_since=None)
    )


def note_news(connection: Connection, job_id: int, by_origin: Mapping[str, OriginNews], time: float) -> None:
    heard = {lane_key(job_id, origin): news for origin, news in by_origin.items()}
    if not heard:
        return
    query = select(*lanes.c[_Health._fields]).where(among(connection, lanes.c.id, heard))
    before = list(map(_Health._make, connection.execute(query)))
    changed = [new for old in before if (new := _health_after(old, heard[old.id], time)) != old]
    update_all(connection, lanes, changed)
    robots = [
        _Robots(id, news.robots, time, news.crawl_delay)
        for id, news in heard.items()
        if news.robots is not None
    ]
    update_all(connection, lanes, robots)


def pause_hosts(connection: Connection, seconds_by_host: Mapping[str, float], time: float) -> None:
    rows = [_Pause(host, time + seconds) for host, seconds in sorted(seconds_by_host.items())]
    longer = "not_before = excluded.not_before WHERE excluded.not_before > hosts.not_before"
    insert_all(connection, hosts, rows, longer)


def forget_pauses(connection: Connection, ended_before: float) -> None:
    connection.execute(delete(hosts).where(hosts.c.not_before < ended_before))


def _health_after(old: _Health, news: OriginNews, time: float) -> _Health:
    failures = news.failures + (0 if news.answered else old.failures)
    return _Health(
        old.id,
        answered=old.answered or news.answered,
        opened=old.opened if news.opened is None else news.opened,
        failures=failures,
        down_since=(time if news.answered or not old.failures else old.down_since) if failures else None,
        down_reason=news.failure_reason or old.down_reason,
    )
