"""What a folder or bucket has ceased to hold is no evidence against it."""

from collections.abc import Callable

from sqlalchemy import ColumnElement, Connection, Table, exists, select

from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange, note_changes
from reports.verdicts.results import forget_results
from reports.verdicts.sightings import forget_sightings
from store.bulk import among
from store.schema.evidence import results, sightings, sources


def forget_deleted(connection: Connection, which: Callable[[Table], ColumnElement[bool]]) -> None:
    """`which` picks the rows of `results`, and of `sightings`.

    A disk that is not mounted looks like a folder that was emptied, so a person is told when a source with
    flags loses all of its evidence.
    """
    forget_results(connection, which(results))
    if not (names := forget_sightings(connection, which(sightings))):
        return
    emptied = select(sources).where(
        among(connection, sources.c.name, names),
        sources.c.flagged > 0,
        ~exists().where(sightings.c.source == sources.c.name),
    )
    news = [
        NewChange(
            ChangeKind.REVIEW,
            row.name,
            f"all of its images are gone, of which {row.flagged} were flagged; it was {row.verdict}",
        )
        for row in connection.execute(emptied.order_by(sources.c.name))
    ]
    note_changes(connection, news)
