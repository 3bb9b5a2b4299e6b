"""A source's distinct pictures, counted as its verdict counts them, with their scores and pages."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from reports.queries.sources import find_source
from reports.verdicts.evidence import is_evidence, whole_page
from reports.verdicts.near_copies import group_of_each
from reports.verdicts.policy import DAY_SECONDS, FlagRule, flag_rules, verdict_rules
from store.database import now
from store.schema.evidence import pictures, sightings

SIGHTINGS_READ = 2000


class Picture(NamedTuple):
    """With all its near-copies. The worst of them speaks for it."""

    flagged: bool
    score: float
    label: str | None
    """None if no score reaches the threshold."""
    pages: set[str]


class Pictures(NamedTuple):
    distinct: list[Picture]
    is_sample: bool
    """The source has too many to read, and these are a random part."""


def pictures_of(connection: Connection, text: str) -> Pictures:
    source, seen, picture = find_source(connection, text), sightings.c, pictures.c
    some = select(sightings).where(seen.source == source.name).order_by(seen.key).limit(SIGHTINGS_READ)
    drawn = some.subquery()
    scored = (picture.sha256 == drawn.c.sha256) & (picture.chain_id == drawn.c.chain_id)
    query = select(drawn, *picture["phash", "flagged", "graphic", "scores"]).join_from(
        drawn, pictures, scored
    )
    rows = connection.execute(query).all()
    oldest = now(connection) - verdict_rules(connection).expiry_days * DAY_SECONDS
    counted = [
        row
        for row in rows
        if row.crawl_id in (None, source.crawl_id)
        and row.seen_at > oldest
        and is_evidence(row.flagged, row.graphic, row.basis)
    ]
    copies = defaultdict(list)
    for row, group in zip(counted, group_of_each([row.phash for row in counted]), strict=True):
        copies[group].append(row)
    rules = flag_rules(connection)
    return Pictures([_picture(alike, rules) for alike in copies.values()], len(rows) == SIGHTINGS_READ)


def _picture(copies: list[Row[Any]], rules: dict[int, FlagRule]) -> Picture:
    worst = max(copies, key=lambda row: (row.flagged, rules[row.chain_id].score(json.loads(row.scores))))
    scores, rule = json.loads(worst.scores), rules[worst.chain_id]
    pages = {whole_page(row.page) for row in copies if row.page}
    return Picture(worst.flagged, rule.score(scores), rule.label(scores), pages)
