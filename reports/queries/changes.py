"""The record of changes as people read it: the newest first."""

from typing import Any

from sqlalchemy import Connection, select

from reports.changes.kinds import ChangeKind
from reports.changes.record import COLUMNS
from reports.times import iso
from store.schema.changes import changes
from store.schema.evidence import sources


def newest_changes(
    connection: Connection, kind: ChangeKind | None, before: int | None, limit: int
) -> list[dict[str, Any]]:
    """Each says whether its name `is_source`."""
    is_source = select(sources.c.name).where(sources.c.name == changes.c.name).exists().label("is_source")
    query = select(*changes.c[COLUMNS], is_source).order_by(changes.c.id.desc()).limit(limit)
    if kind:
        query = query.where(changes.c.kind == kind.value)
    if before is not None:
        query = query.where(changes.c.id < before)
    return [{**row._asdict(), "at": iso(row.at)} for row in connection.execute(query)]
