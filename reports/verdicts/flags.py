"""The only writer of `pictures`: storing scores, and deriving `flagged` and `clear` from them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, update

from reports.blocklist.rulings import known_images
from reports.verdicts.policy import flag_rules
from reports.verdicts.results import change_results
from reports.verdicts.sources import mark_behind
from store.bulk import among, insert_all
from store.codes import Outcome
from store.queue.endings import Judged, flip_items
from store.schema.evidence import pictures, results, sightings, sources
from store.schema.queue import items

CHUNK_ROWS = 5000


class NewPicture(NamedTuple):
    sha256: bytes
    chain_id: int
    scores: str
    flagged: bool
    phash: int
    width: int
    height: int
    skin: float
    graphic: bool
    blurred: bool = False
    gap_reason: str | None = None
    gap_detail: str | None = None
    places: str | None = None


def judged(flagged: bool, gap_reason: str | None = None, gap_detail: str | None = None) -> Judged:
    """Where too much of a picture went unseen, a flag counts, and anything else is a failure."""
    if flagged:
        return Judged(Outcome.FLAGGED)
    return Judged(Outcome.FAILED, gap_reason, gap_detail) if gap_reason else Judged(Outcome.CLEAR)


def add_pictures(connection: Connection, new: Sequence[NewPicture]) -> int:
    """Count those added. Scores that are there already stand, so that all URLs of a file agree."""
    return insert_all(connection, pictures, sorted(new))


def forget_pictures(connection: Connection, which: ColumnElement[bool]) -> int:
    return connection.execute(delete(pictures).where(which)).rowcount


def reflag(connection: Connection, which: ColumnElement[bool]) -> None:
    """Bring these pictures, and all that follows from them, into line. The caller holds `lock_policy`.

    Sources whose evidence changed are left behind, for reports.verdicts.judging to catch up with.
    """
    rules = flag_rules(connection)
    flips: dict[tuple[int, Judged, Judged], list[bytes]] = defaultdict(list)
    columns = pictures.c["sha256", "chain_id", "scores", "flagged", "gap_reason", "gap_detail"]
    query = select(*columns).where(which)
    for rows in connection.execute(query, execution_options={"yield_per": CHUNK_ROWS}).partitions(CHUNK_ROWS):
        known = known_images(connection, [row.sha256 for row in rows])
        for row in rows:
            flagged = known.get(row.sha256, rules[row.chain_id].is_flagged(json.loads(row.scores)))
            if flagged != row.flagged:
                old, new = (judged(one, row.gap_reason, row.gap_detail) for one in (row.flagged, flagged))
                flips[row.chain_id, old, new].append(row.sha256)
    for (chain_id, old, new), hashes in flips.items():
        remaining = iter(hashes)
        while chunk := list(islice(remaining, CHUNK_ROWS)):
            _flip(connection, chain_id, chunk, old, new)


def _flip(connection: Connection, chain_id: int, hashes: list[bytes], old: Judged, new: Judged) -> None:
    of_pictures, of_results, of_items, of_sightings = (
        among(connection, table.c.sha256, hashes) & (table.c.chain_id == chain_id)
        for table in (pictures, results, items, sightings)
    )
    connection.execute(update(pictures).where(of_pictures).values(flagged=new.outcome is Outcome.FLAGGED))
    change_results(connection, of_results, new)
    flip_items(connection, of_items, old, new)
    mark_behind(connection, sources.c.name.in_(select(sightings.c.source).where(of_sightings)))
