"""Stores with verdicts that took no crawl, and a clock that can be moved on."""

from sqlalchemy import update

from pixsieve.policies import ready_store
from pixsieve.settings import Settings
from reports.blocklist.unpublished import Origin, note_unpublished
from reports.verdicts.policy import DAY_SECONDS
from store.bulk import replacing
from store.database import now
from store.schema.evidence import results, sightings, sources
from store.schema.queue import jobs
from tests.support.rows import insert_rows

_TIMES = {
    sightings: "seen_at",
    results: "seen_at",
    jobs: "created_at finished_at",
    sources: "since last_seen evidence_at valid_from expires_at crawled_at crawl_tried_at",
}


def store_of(pixsieve):
    return ready_store(Settings().replacing(database_url=pixsieve.database_url))


def set_verdicts(store, verdict, names):
    def write(connection):
        time, columns = now(connection), "kind verdict since last_seen evidence_at fairly_clean"
        values = verdict, time, time, time, verdict == "clean"
        rows = [(name, "tenant" if "/" in name else "host", *values) for name in names]
        on_conflict = f"{replacing(columns)}, judged = sources.judged + 1, changes = sources.changes + 1"
        insert_rows(connection, sources, f"name {columns}", rows, on_conflict)
        note_unpublished(connection, Origin.SOURCE, names)

    store.write(write)


def sites(count, prefix="site"):
    return [f"{prefix}{number:03}.test" for number in range(count)]


def let_days_pass(store, days):
    with store.transaction() as connection:
        for table, names in _TIMES.items():
            earlier = {name: table.c[name] - days * DAY_SECONDS for name in names.split()}
            connection.execute(update(table).values(earlier))
