"""Why a job's items failed or were skipped, and where. It reads a few rows, however large the job is."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from store.codes import Outcome, Reason
from store.schema.queue import items, tallies


class Example(NamedTuple):
    source: str
    url: str
    detail: str


class Trouble(NamedTuple):
    outcome: Outcome
    reason: str
    number: int
    examples: list[Example]
    """One for each source, by name."""
    has_more: bool
    """More sources have it."""


def troubles_of(
    connection: Connection, job_id: int, sources_shown: int, only: str = "", after: str = ""
) -> list[Trouble]:
    """The failures first, then the commonest. `only` names a reason, and `after` a source to go on from."""
    query = select(*tallies.c["outcome", "reason", "standing"])
    query = query.where(tallies.c.job_id == job_id, tallies.c.reason != "", tallies.c.standing > 0)
    # An address that the crawl only guessed, such as /sitemap.xml, need not exist.
    query = query.where(
        (tallies.c.outcome != Outcome.SKIPPED.value) | (tallies.c.reason != Reason.NOT_FOUND.value)
    )
    if only:
        query = query.where(tallies.c.reason == only)
    found = []
    for outcome, reason, number in connection.execute(
        query.order_by(tallies.c.outcome, tallies.c.standing.desc(), tallies.c.reason)
    ).all():
        examples = _examples(connection, job_id, outcome, reason, after, sources_shown + 1)
        has_more = len(examples) > sources_shown
        found.append(Trouble(Outcome(outcome), reason, number, examples[:sources_shown], has_more))
    return found


def _examples(
    connection: Connection, job_id: int, outcome: str, reason: str, after: str, limit: int
) -> list[Example]:
    """It skips from name to name, since one source may have millions of items."""
    alike = select(*items.c["source", "url", "detail"]).order_by(items.c.source).limit(1)
    alike = alike.where(items.c.job_id == job_id, items.c.reason == reason, items.c.outcome == outcome)
    found: list[Example] = []
    while len(found) < limit and (row := connection.execute(alike.where(items.c.source > after)).first()):
        found.append(Example(row.source, row.url, row.detail or ""))
        after = row.source
    return found
