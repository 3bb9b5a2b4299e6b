"""The only writer of `sightings`: where each picture was seen, and which source that counts against."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, literal, null, select

from reports.verdicts.sources import mark_behind
from store.bulk import among, insert_all, replacing
from store.codes import Basis, CrawlState
from store.schema.crawls import crawls
from store.schema.evidence import sightings, sources


class NewSighting(NamedTuple):
    source: str
    key: int
    basis: str
    crawl_id: int | None
    job_id: int
    newest_job_id: int
    page: str | None
    url: str
    final_url: str | None
    via: str
    sha256: bytes
    chain_id: int
    seen_at: float


# Once part of a fair sample, a URL stays so when it is listed again.
_ON_CONFLICT = (
    f"basis = CASE WHEN sightings.basis = '{Basis.SAMPLE}' THEN sightings.basis ELSE excluded.basis END, "
    + replacing(" ".join(name for name in NewSighting._fields if name not in ("source", "key", "basis")))
)


def add_sightings(connection: Connection, new: Iterable[NewSighting]) -> None:
    """The caller notes its attempts at their sources."""
    # In key order, so that two jobs that share rows wait for each other rather than deadlock.
    insert_all(connection, sightings, sorted(new), _ON_CONFLICT)


def keep_as_partial(connection: Connection, job_id: int, *which: ColumnElement[bool]) -> None:
    """Let what the job's unfinished crawls have found count, though not as a fair sample.

    These are copies, because a crawl may yet be resumed.
    """
    seen = sightings.c
    changed = {"key": -1 - seen.key, "basis": literal(Basis.PARTIAL.value), "crawl_id": null()}
    copy = sightings.alias()
    found = (
        select(*(changed.get(column.name, column) for column in seen))
        .join_from(sightings, crawls, (crawls.c.source == seen.source) & (crawls.c.id == seen.crawl_id))
        .join(sources, sources.c.name == seen.source)
        .where(crawls.c.job_id == job_id, crawls.c.state != CrawlState.CLOSED, *which)
        .where(sources.c.crawl_id.is_distinct_from(crawls.c.id))
        .where(~exists().where(copy.c.source == seen.source, copy.c.key == changed["key"]))
    )
    if names := set(
        connection.scalars(insert(sightings).from_select(seen.keys(), found).returning(seen.source))
    ):
        mark_behind(connection, among(connection, sources.c.name, names))


def forget_sightings(connection: Connection, which: ColumnElement[bool]) -> set[str]:
    """Return their sources, which are judged again."""
    if names := set(connection.scalars(delete(sightings).where(which).returning(sightings.c.source))):
        mark_behind(connection, among(connection, sources.c.name, names))
    return names


def move_sightings(connection: Connection, old_source: str, moved: Sequence[NewSighting]) -> None:
    """What the new source has seen for itself stays. The caller notes its attempts at the new sources."""
    keys = [one.key for one in moved]
    forget_sightings(
        connection, (sightings.c.source == old_source) & among(connection, sightings.c.key, keys)
    )
    insert_all(connection, sightings, sorted(moved))


def forget_expired(connection: Connection, which: ColumnElement[bool]) -> int:
    """For sightings that no verdict counts any more."""
    return connection.execute(delete(sightings).where(which)).rowcount
