"""Adding items to a job."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from store.bulk import insert_all
from store.codes import Kind
from store.keys import key_of
from store.names.extents import Extent
from store.queue.jobs import add_counts
from store.queue.lanes import new_lanes, wake_lanes
from store.schema.queue import items

FILES = "file:"
"""The origin of all local files."""


@dataclass(frozen=True)
class Context:
    """What an item needs beyond its URL. Most listed URLs need none."""

    source: str | None = None
    """The site that shows it, or its folder or bucket."""
    whole: bool = False
    """It is there because its whole folder or bucket is scanned."""
    within: str | None = None
    """Otherwise, the part of its bucket that is scanned: store.names.extents."""
    pages: Sequence[str] = ()
    via: str = "list"
    depth: int = 0
    round: int = 0
    """Of its crawl."""
    ignore_robots: bool = False
    """As the first crawl of its site did, whatever this job's options are."""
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
    playlist: str | None = None
    """What is left to fetch of an HLS video, while it waits for another host."""

    def shows_whole(self, source: str) -> bool:
        """Whether all of this source is scanned with it. A scan may cover many tenants, or a part of one."""
        if self.within:
            return Extent(self.within).covers_source(source)
        return self.whole and (
            source == self.source or Extent.of_source(str(self.source)).covers_source(source)
        )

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
    rank: int = 0
    """Of the hosts that are new to the job, those of lower rank are begun first."""


class _ItemRow(NamedTuple):
    job_id: int
    key: int
    lane_id: int
    kind: str
    url: str
    context: str | None
    crawl_id: int | None


def add_items(connection: Connection, job_id: int, new: Sequence[NewItem]) -> int:
    """Queue those that the job does not have yet, and count them. The caller holds the job's lock."""
    return ItemRows(job_id, new).add(connection)


class ItemRows:
    """The part of `add_items` that needs no lock."""

    def __init__(self, job_id: int, new: Sequence[NewItem]) -> None:
        self._job_id = job_id
        ranks = {item.origin: item.rank for item in new if item.rank}
        self._lanes = [  # as a time, a rank is long past
            lane._replace(ready_at=float(ranks[lane.origin])) if lane.origin in ranks else lane
            for lane in new_lanes(job_id, {(item.origin, item.host) for item in new})
        ]
        lane_ids = {lane.origin: lane.id for lane in self._lanes}
        self._items = [
            _ItemRow(
                job_id,
                key_of(it.scope + it.url),
                lane_ids[it.origin],
                str(it.kind),
                it.url,
                it.context,
                it.crawl_id,
            )
            for it in new
        ]

    def add(self, connection: Connection) -> int:
        wake_lanes(connection, self._lanes)
        added = insert_all(connection, items, self._items)
        add_counts(connection, self._job_id, {"total": added})
        return added
