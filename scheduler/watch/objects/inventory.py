"""The only writer of `objects`: which version of each watched file was queued, so that it is queued once."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, select

from reports.verdicts.deletions import forget_deleted
from reports.verdicts.policy import DAY_SECONDS, verdict_rules
from reports.verdicts.tenants import overlapping
from scheduler.watch.objects.listers import Found, Lister
from store.bulk import among, insert_all, replacing
from store.codes import JobState, Reason, State
from store.database import now
from store.keys import key_of
from store.names.extents import Extent
from store.queue.items import add_items
from store.schema.evidence import results
from store.schema.objects import objects
from store.schema.queue import items, jobs

FIRST_RETRY_SECONDS = 60.0
RETRY_GROWTH = 4
CHUNK_ROWS = 5000
# The content is not the cause, so the same version may be readable later.
_PASSING = {Reason.BUCKET_ERROR, Reason.FORBIDDEN, Reason.UNREADABLE, Reason.TIMEOUT}
_PASSING |= {Reason.VANISHED, Reason.ARCHIVED, Reason.CRASHED}


class Due(NamedTuple):
    found: Found
    tries: int = 0


class Last(NamedTuple):
    """The last time that a file was queued, and what has come of it."""

    version: str
    queued_at: float
    tries: int
    job_state: str | None
    seen_at: float | None
    reason: str | None


class _Entry(NamedTuple):
    watch: int
    key: int
    url: str
    version: str
    folder: int
    mount: int
    job_id: int
    item_key: int
    queued_at: float
    tries: int


def tries_if_due(version: str, last: Last | None, time: float, refresh_seconds: float) -> int | None:
    """If it is to be queued, the tries that have come to nothing. It is refreshed since evidence expires."""
    if last is None or last.version != version or time - last.queued_at > refresh_seconds:
        return 0
    if last.seen_at is not None and last.seen_at >= last.queued_at:
        in_vain = last.reason in _PASSING
    else:
        in_vain = last.job_state not in (JobState.RUNNING, JobState.PAUSED)
    has_waited = time - last.queued_at > FIRST_RETRY_SECONDS * RETRY_GROWTH**last.tries
    return last.tries + 1 if in_vain and has_waited else None


def due_among(connection: Connection, watch: int, found: Sequence[Found]) -> list[Due]:
    by_key = {key_of(one.url): one for one in found}
    query = (
        select(
            *objects.c["key", "version", "queued_at", "tries"], jobs.c.state, *results.c["seen_at", "reason"]
        )
        .outerjoin(jobs, jobs.c.id == objects.c.job_id)
        .outerjoin(results, results.c.key == objects.c.key)
        .where(objects.c.watch == watch, among(connection, objects.c.key, by_key))
    )
    last = {key: Last(*values) for key, *values in connection.execute(query)}
    time, refresh = now(connection), verdict_rules(connection).expiry_days * DAY_SECONDS / 2
    return [
        Due(one, tries)
        for key, one in by_key.items()
        if one.version and (tries := tries_if_due(one.version, last.get(key), time, refresh)) is not None
    ]


def being_read(connection: Connection, watch: int, urls: Collection[str]) -> set[str]:
    """What a worker holds must wait, or the result of its old content could be recorded last."""
    held = (items.c.job_id == objects.c.job_id) & (items.c.key == objects.c.item_key)
    query = select(objects.c.url).join(items, held).where(items.c.outcome == State.LEASED.value)
    return set(connection.scalars(query.where(objects.c.watch == watch, _are(connection, urls))))


def queue(connection: Connection, watch: int, job_id: int, due: Sequence[Due], lister: Lister) -> None:
    """The caller holds the job's lock."""
    scope, time = secrets.token_hex(8), now(connection)  # one job may get many versions of a URL
    add_items(connection, job_id, [lister.item(one.found)._replace(scope=scope) for one in due])
    entries = [
        _Entry(
            watch,
            key_of(url),
            url,
            str(version),
            folder,
            lister.mount(url),
            job_id,
            key_of(scope + url),
            time,
            tries,
        )
        for (url, version, _, folder), tries in due
    ]
    insert_all(connection, objects, sorted(entries), replacing(" ".join(_Entry._fields[2:])))


def mounts_of_evidence(connection: Connection, watch: int, urls: Collection[str]) -> dict[str, int | None]:
    """For each that has a result, the mount point that it lay under. None if only a scan has seen it."""
    ours = (objects.c.watch == watch) & (objects.c.key == results.c.key)
    query = select(results.c.url, objects.c.mount).outerjoin(objects, ours)
    query = query.where(among(connection, results.c.key, [key_of(url) for url in urls]))
    return {row.url: row.mount for row in connection.execute(query)}


def forget(connection: Connection, watch: int, extent: Extent, urls: Collection[str]) -> None:
    """These are gone, and with them what they proved."""
    connection.execute(delete(objects).where(objects.c.watch == watch, _are(connection, urls)))
    names, keys = [row.name for row in overlapping(connection, extent)], [key_of(url) for url in urls]
    forget_deleted(
        connection,
        lambda table: among(connection, table.c.source, names) & among(connection, table.c.key, keys),
    )


def known_in_folders(
    connection: Connection, watch: int, folders: Collection[int]
) -> Iterator[Sequence[Row[Any, Any]]]:
    """The keys and URLs, in chunks."""
    query = select(objects.c.key, objects.c.url).where(
        objects.c.watch == watch, among(connection, objects.c.folder, folders)
    )
    return connection.execute(query, execution_options={"yield_per": CHUNK_ROWS}).partitions(CHUNK_ROWS)


def all_known(connection: Connection, watch: int, extent: Extent) -> Iterator[Sequence[Row[Any, Any]]]:
    """The same, with what scans have seen in and around the extent."""
    names = [row.name for row in overlapping(connection, extent)]
    for table, which in [
        (objects, objects.c.watch == watch),
        (results, among(connection, results.c.source, names)),
    ]:
        query = select(table.c.key, table.c.url).where(which)
        yield from connection.execute(query, execution_options={"yield_per": CHUNK_ROWS}).partitions(
            CHUNK_ROWS
        )


def forget_other_watches(connection: Connection, watches: Collection[int]) -> None:
    connection.execute(delete(objects).where(objects.c.watch.not_in(watches)))


def _are(connection: Connection, urls: Collection[str]) -> ColumnElement[bool]:
    return among(connection, objects.c.key, [key_of(url) for url in urls])
