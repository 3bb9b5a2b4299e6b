"""The only writer of `sightings`: where each picture was seen, and which source that counts against."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete

from reports.verdicts.sources import mark_behind
from store.bulk import among, insert_all, replacing
from store.codes import Basis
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


def forget_sightings(connection: Connection, which: ColumnElement[bool]) -> None:
    """Their sources are judged again."""
    if names := set(connection.scalars(delete(sightings).where(which).returning(sightings.c.source))):
        mark_behind(connection, among(connection, sources.c.name, names))


def forget_expired(connection: Connection, which: ColumnElement[bool]) -> int:
    """For sightings that no verdict counts any more."""
    return connection.execute(delete(sightings).where(which)).rowcount
