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
from store.queue.endings import flip_items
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
    flips: dict[tuple[int, bool], list[bytes]] = defaultdict(list)
    query = select(pictures.c.sha256, pictures.c.chain_id, pictures.c.scores, pictures.c.flagged).where(which)
    for rows in connection.execute(query, execution_options={"yield_per": CHUNK_ROWS}).partitions(CHUNK_ROWS):
        known = known_images(connection, [row.sha256 for row in rows])
        for sha256, chain_id, scores, was_flagged in rows:
            flagged = known.get(sha256, rules[chain_id].is_flagged(json.loads(scores)))
            if flagged != was_flagged:
                flips[chain_id, flagged].append(sha256)
    for (chain_id, flagged), hashes in flips.items():
        remaining = iter(hashes)
        while chunk := list(islice(remaining, CHUNK_ROWS)):
            _flip(connection, chain_id, chunk, flagged)


def _flip(connection: Connection, chain_id: int, hashes: list[bytes], flagged: bool) -> None:
    of_pictures, of_results, of_items, of_sightings = (
        among(connection, table.c.sha256, hashes) & (table.c.chain_id == chain_id)
        for table in (pictures, results, items, sightings)
    )
    outcome = Outcome.FLAGGED if flagged else Outcome.CLEAR
    connection.execute(update(pictures).where(of_pictures).values(flagged=flagged))
    change_results(connection, of_results, outcome)
    flip_items(connection, of_items, outcome)
    mark_behind(connection, sources.c.name.in_(select(sightings.c.source).where(of_sightings)))
