"""Deleting old jobs, and the rows that no verdict needs any more."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, and_, exists, func, select

from reports.summaries.name_search import forget_names
from reports.summaries.trends import note_verdicts, start_of_last_working_hours
from reports.verdicts.flags import forget_pictures
from reports.verdicts.judging import catch_up
from reports.verdicts.policy import DAY_SECONDS, lock_policy, verdict_rules
from reports.verdicts.results import forget_results
from reports.verdicts.sightings import forget_expired
from reports.verdicts.sources import forget_sources
from scheduler.control import delete_job
from store.bulk import among
from store.codes import JobState, Verdict
from store.database import Store, now
from store.errors import Conflict, NotFound
from store.schema.crawls import crawls
from store.schema.evidence import pictures, results, sightings, sources
from store.schema.queue import items, jobs
from store.schema.summaries import source_names

CHUNK_ROWS = 5000
CONFIRMING_HOURS = 48

Forget = Callable[[Connection, ColumnElement[bool]], int]


def prune_unattended(store: Store, job_seconds: float) -> dict[str, int]:
    time = confirmed_time(store)
    return prune_store(store, time - job_seconds, time)


def confirmed_time(store: Store) -> float:
    """With nobody to notice a wrong clock, go by a time that the store has since worked well past."""
    with store.read() as connection:
        return min(now(connection), start_of_last_working_hours(connection, CONFIRMING_HOURS))


def prune_store(store: Store, before: float, latest: float = inf) -> dict[str, int]:
    """Delete the jobs that ended before this time, and what had expired by `latest`. Count the rows."""
    catch_up(store, everything=True)
    with store.read() as connection:
        ended = jobs.c.state.in_([JobState.DONE, JobState.CANCELLED, JobState.FAILED])
        job_ids = connection.scalars(select(jobs.c.id).where(ended, jobs.c.finished_at < before)).all()
        # Deleting cannot be undone, so the store's own work must bear the clock out.
        last_work = connection.scalar(select(func.max(sources.c.last_seen))) or 0
        expired = (
            min(now(connection), last_work, latest) - verdict_rules(connection).expiry_days * DAY_SECONDS
        )
        # A zone's serial follows the newest verdict, and must not fall.
        newest = connection.scalar(select(func.max(sources.c.since))) or 0
    deleted = 0
    for job_id in job_ids:
        with suppress(Conflict, NotFound):  # retried or deleted meanwhile
            delete_job(store, job_id)
            deleted += 1
    unused = [
        ~select(table.c.sha256)
        .where(table.c.sha256 == pictures.c.sha256, table.c.chain_id == pictures.c.chain_id)
        .exists()
        for table in (sightings, results, items)
    ]
    forgotten = [
        sources.c.verdict == Verdict.UNKNOWN.value,
        sources.c.last_seen < expired,
        sources.c.since < min(newest, expired),
        ~select(sightings.c.source).where(sightings.c.source == sources.c.name).exists(),
        sources.c.name.not_in(select(crawls.c.source)),
    ]
    counts = {
        "jobs": deleted,
        "sightings": _delete(store, forget_expired, sightings.c.sha256, sightings.c.seen_at < expired),
        "results": _delete(store, forget_results, results.c.key, results.c.seen_at < expired),
        "scores": _delete(store, forget_pictures, pictures.c.sha256, *unused),
        "sources": _delete(store, forget_sources, sources.c.name, *forgotten),
    }
    if gone := counts["sources"]:
        store.write(lambda connection: note_verdicts(connection, Counter({Verdict.UNKNOWN.value: -gone})))
        _delete(
            store, forget_names, source_names.c.name, ~exists().where(sources.c.name == source_names.c.name)
        )
    return counts


def _delete(store: Store, forget: Forget, key: Column[Any], *conditions: ColumnElement[bool]) -> int:
    """In pieces along an indexed column, so that running jobs get their turn at the store."""

    def piece(keys: list[Any], connection: Connection) -> int:
        lock_policy(connection)  # no batch is recorded meanwhile, which might need one of these rows
        return forget(connection, and_(among(connection, key, keys), *conditions))

    query = rest = select(key).where(*conditions).order_by(key).limit(CHUNK_ROWS)
    count = 0
    while True:
        with store.read() as connection:
            keys = list(connection.scalars(rest))
        if not keys:
            return count
        count += store.write(partial(piece, keys))
        rest = query.where(key > keys[-1])
