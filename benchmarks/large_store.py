"""Filling PostgreSQL with made-up sources and images, as if they had been scanned over a month."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import Table, insert, text

from reports.summaries.name_search import index_names
from reports.verdicts.policy import current_chain_id, load_policy
from store.codes import CLUSTER_POOL, JobState
from store.database import Store, allow_pauses
from store.queue.job_options import JobOptions
from store.schema.access import audit
from store.schema.blocklist import rulings
from store.schema.evidence import pictures, results, sightings, sources
from store.schema.queue import items, jobs
from store.schema.summaries import activity, source_names, verdict_moves

IMAGES_PER_SOURCE = 10
LARGE_SOURCE = "uploads.example"
"""It has a tenth of all images, and one in twenty of them is flagged."""
OLD_JOB = 1
"""It still has its items: a tenth of all images."""

# Of a hundred sources, 3 are adult, 1 is mixed, 46 are clean and the rest unknown.
_NAME = """to_hex(s * 2654435761 % 4294967296)
    || (ARRAY['-shop', '-news', '-blog', '-club', '-photos', '-games', '-school'])[s % 7 + 1] || '.example'"""
_SOURCES = f"""(
    SELECT s, CASE WHEN s = :sources THEN '{LARGE_SOURCE}' ELSE {_NAME} END AS name,
        CASE WHEN s = :sources OR s % 100 = 3 THEN 'mixed' WHEN s % 100 < 3 THEN 'adult'
            WHEN s % 100 < 50 THEN 'clean' ELSE 'unknown' END AS verdict,
        :now - s * 7919 % 2592000 AS at
    FROM (SELECT generate_series(0, CAST(:sources AS bigint)) AS s) numbers
) made"""
# A source's images lie far apart in the tables. One image in fifty has failed.
_IMAGES = f"""(
    SELECT n, hashint8extended(n, 0) AS key, name, :now - n * 7919 % 2592000 AS at, n % 50 = 9 AS failed,
        CASE WHEN n % 10 = 0 THEN n % 200 = 0 ELSE s % 100 < 3 OR (s % 100 = 3 AND n % 10 < 4) END AS flagged,
        'https://' || name || '/media/2027/' || n || '.jpg' AS url,
        int8send(hashint8extended(n, 1)) || int8send(n) || int8send(n) || int8send(n) AS sha256
    FROM (
        SELECT n, s, CASE WHEN n % 10 = 0 THEN '{LARGE_SOURCE}' ELSE {_NAME} END AS name
        FROM (
            SELECT n, (n / 10 + n % 10 * (:sources / 10 + 1)) % :sources AS s
            FROM (SELECT generate_series(0, CAST({{count}} AS bigint) - 1) AS n) numbers OFFSET 0
        ) placed OFFSET 0
    ) named
) made"""
_ALL_IMAGES = _IMAGES.format(count=f"{IMAGES_PER_SOURCE} * :sources")
_RESULT = {
    "key": "key",
    "url": "url",
    "job_id": str(OLD_JOB),
    "outcome": "CASE WHEN failed THEN 'failed' WHEN flagged THEN 'flagged' ELSE 'clear' END",
    "source": "name",
    "is_image": "true",
    "reason": "CASE WHEN failed THEN 'not_found' END",
    "sha256": "CASE WHEN NOT failed THEN sha256 END",
    "chain_id": ":chain",
    "seen_at": "at",
}
_RULED = {"kind": "'domain'", "target": "name", "action": "'allow'", "author": "'benchmark'", "note": "''"}
_CONTENTS: list[tuple[Table, str, dict[str, str]]] = [
    (results, _ALL_IMAGES, _RESULT),
    (
        sightings,
        f"{_ALL_IMAGES} WHERE NOT failed",
        {
            **{name: _RESULT[name] for name in ("key", "url", "job_id", "source", "chain_id", "seen_at")},
            "basis": "'listed'",
            "page": "'https://' || name || '/album/' || n % 5",
            "via": "'img'",
            "sha256": "sha256",
        },
    ),
    (
        pictures,
        f"{_ALL_IMAGES} WHERE NOT failed",
        {
            "sha256": "sha256",
            "chain_id": ":chain",
            "scores": "CASE WHEN flagged THEN :high ELSE :low END",
            "phash": "key",
            "width": "640",
            "height": "480",
            "skin": "0.2",
            "flagged": "flagged",
        },
    ),
    (
        sources,
        _SOURCES,
        {
            "name": "name",
            "kind": "'host'",
            "verdict": "verdict",
            "reason": "'made up'",
            "images": "CASE WHEN s = :sources THEN s ELSE 9 END",
            "flagged": "CASE verdict WHEN 'adult' THEN 9 WHEN 'mixed' THEN 3 ELSE 0 END",
            "lower": "CASE verdict WHEN 'adult' THEN 0.6 WHEN 'mixed' THEN 0.05 ELSE 0 END",
            "review": "verdict = 'mixed'",
            **dict.fromkeys(["since", "last_seen", "evidence_at"], "at"),
            "expires_at": "at + 180 * 86400",
            **dict.fromkeys(["changes", "judged"], "1"),
        },
    ),
    (items, _IMAGES.format(count=":sources"), {**_RESULT, "lane_id": "0", "kind": "'listed'"}),
    (source_names, _SOURCES, {"name": "name"}),
    (verdict_moves, f"{_SOURCES} GROUP BY verdict", {"verdict": "verdict", "number": "count(*)"}),
    (rulings, f"{_SOURCES} WHERE s % 200 = 3", {**_RULED, "key": "s", "host": "name", "created_at": "at"}),
    (audit, f"{_SOURCES} WHERE s % 50 = 3", {**_RULED, "at": "at"}),
    (
        activity,
        """generate_series(1, 720) hour, generate_series(0, 7) slot, (VALUES ('flagged', ''), ('clear', ''),
            ('failed', 'not_found'), ('failed', 'dns'), ('failed', 'timeout')) ends(outcome, reason)""",
        {
            "span": "3600",
            "start": "(:now / 3600 - hour) * 3600",
            **{name: name for name in ("slot", "outcome", "reason")},
            "number": "CASE outcome WHEN 'clear' THEN 1000 + hour * 7919 % 900 ELSE 10 + hour * 31 % 60 END",
        },
    ),
]


def fill(store: Store, sources: int) -> None:
    """The store must be new. With `wal_level=minimal`, the rows are written only once."""
    with store.transaction() as connection:
        chain_id, flags = current_chain_id(connection), load_policy(connection).rule.flags
        done = {"state": JobState.DONE, "sealed": True, "total": sources, "clear": sources}
        job = {"pool": CLUSTER_POOL, "inputs": ["urls.txt"], "options": JobOptions().to_json()}
        times = {"created_at": time.time() - 3600, "finished_at": time.time()}
        connection.execute(insert(jobs).values(**done, **job, **times, chain_id=chain_id))
    scores = {
        name: json.dumps(dict.fromkeys(flags, score)) for name, score in [("high", 0.8125), ("low", 0.0125)]
    }
    values = {"sources": sources, "now": int(time.time()), "chain": chain_id, **scores}
    with ThreadPoolExecutor(3) as pool:
        for filled in [pool.submit(_fill_table, store, *content, values) for content in _CONTENTS]:
            filled.result()
    index_names(store)


def _fill_table(
    store: Store, table: Table, rows: str, columns: dict[str, str], values: dict[str, object]
) -> None:
    """Building an index afterwards is many times quicker than keeping it up."""
    with store.transaction() as connection:
        allow_pauses(connection)
        run = connection.exec_driver_sql
        run("SET LOCAL maintenance_work_mem = '1GB'")
        run(f"TRUNCATE {table.name}")
        run(f"ALTER TABLE {table.name} DROP CONSTRAINT {table.name}_pkey")
        for index in table.indexes:
            index.drop(connection)
        names, expressions = ", ".join(columns), ", ".join(columns.values())
        connection.execute(
            text(f"INSERT INTO {table.name} ({names}) SELECT {expressions} FROM {rows}"), values
        )
        run(f"ALTER TABLE {table.name} ADD PRIMARY KEY ({', '.join(table.primary_key.columns.keys())})")
        for index in table.indexes:
            index.create(connection)
    with store.read() as connection:
        connection.exec_driver_sql(f"VACUUM ANALYZE {table.name}")
