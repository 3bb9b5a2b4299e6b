"""Adding items to a job."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, update

from store.bulk import Row, insert_rows
from store.codes import Kind, Outcome
from store.keys import key_of, lane_key
from store.queue.jobs import add_counts
from store.schema.queue import items, lanes

FILES = "file:"
"""The origin of all local files."""


@dataclass(frozen=True)
class Context:
    """What an item needs beyond its URL. Most listed URLs need none."""

    source: str | None = None
    """The site that shows it, or its folder or bucket."""
    whole: bool = False
    """It is there because its whole folder or bucket is scanned."""
    pages: Sequence[str] = ()
    via: str = "list"
    depth: int = 0
    target: str | None = None
    """Where its redirects have led so far."""
    redirects: int = 0
    cookies: str | None = None
    """Those that the redirects set."""
    https_failure: str | None = None
    """Why a bare domain's certificate was no good, while plain HTTP is tried."""
    userinfo: str | None = None
    """The credentials that its URL carried. They are dropped once it has been fetched."""
    etag: str | None = None
    size: int | None = None
    token: str | None = None
    """Where a bucket's listing goes on."""

    def to_json(self) -> str | None:
        changed = {name: value for name, value in vars(self).items() if value != getattr(_EMPTY, name)}
        return json.dumps(changed) if changed else None

    @classmethod
    def from_json(cls, text: str | None) -> "Context":
        return cls(**json.loads(text)) if text else _EMPTY


_EMPTY = Context()


class NewItem(NamedTuple):
    kind: Kind
    url: str
    origin: str
    host: str
    context: str | None = None
    crawl_id: int | None = None
    scope: str = ""
    """A job holds a URL once in each scope: two sites that show one image each get their evidence."""


def add_items(connection: Connection, job_id: int, new: Sequence[NewItem]) -> int:
    """Queue those that the job does not have yet, and count them. The caller holds the job's lock."""
    return ItemRows(job_id, new).add(connection)


class ItemRows:
    """The part of `add_items` that needs no lock."""

    def __init__(self, job_id: int, new: Sequence[NewItem]) -> None:
        self._job_id = job_id
        self._lanes = _lane_rows(job_id, {(item.origin, item.host) for item in new})
        lane_ids = {origin: lane_id for lane_id, _, origin, _, _ in self._lanes}
        self._items = [
            (job_id, key_of(scope + url), lane_ids[origin], str(kind), url, context, crawl_id)
            for kind, url, origin, _, context, crawl_id, scope in new
        ]

    def add(self, connection: Connection) -> int:
        _wake(connection, self._lanes)
        added = insert_rows(connection, items, "job_id key lane_id kind url context crawl_id", self._items)
        add_counts(connection, self._job_id, {"total": added})
        return added


def flip_items(connection: Connection, which: ColumnElement[bool], outcome: Outcome) -> None:
    """Turn clear items into flagged ones, or the reverse, and keep their jobs' counts right."""
    old = Outcome.CLEAR if outcome is Outcome.FLAGGED else Outcome.FLAGGED
    flip = update(items).where(which).values(outcome=outcome.value)
    for job_id, count in sorted(Counter(connection.scalars(flip.returning(items.c.job_id))).items()):
        add_counts(connection, job_id, {outcome: count, old: -count})


def wake_lanes(connection: Connection, job_id: int, places: Iterable[tuple[str, str]]) -> None:
    """Make sure that the scheduler looks at each (origin, host)."""
    _wake(connection, _lane_rows(job_id, places))


def _lane_rows(job_id: int, places: Iterable[tuple[str, str]]) -> list[Row]:
    return [(lane_key(job_id, origin), job_id, origin, host, 0.0) for origin, host in places]


def _wake(connection: Connection, rows: Sequence[Row]) -> None:
    insert_rows(
        connection,
        lanes,
        "id job_id origin host ready_at",
        rows,
        on_conflict="ready_at = 0 WHERE lanes.ready_at IS NULL OR lanes.ready_at > 0",
    )
