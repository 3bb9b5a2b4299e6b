"""The tables. A change here needs a migration in store/migrations/versions.

Times are seconds since the epoch, by the database's clock. A `key` is a 64-bit hash (store.keys), because
a URL may be longer than an index entry can be.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

REVISION = "0001"
"""The newest migration."""

metadata = MetaData()

# Only a column of exactly this type is SQLite's row id.
Id = BigInteger().with_variant(Integer, "sqlite")
# Names sort by their bytes on both databases, so lists come out alike and prefixes can use an index.
Name = Text().with_variant(Text(collation="C"), "postgresql")


def _count(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=false())


def _partial(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


def _result_columns() -> list[Column[Any]]:
    return [
        Column("source", Name),
        Column("is_image", Boolean),
        Column("reason", Text),
        Column("detail", Text),
        Column("sha256", LargeBinary),
        Column("chain_id", Integer),
        Column("seen_at", Double),
    ]


# What is judged, and how.

chains = Table(
    "chains",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Text, nullable=False, unique=True),
    Column("spec", Text, nullable=False),
    # Each chain keeps the rule last set for it, so its old scores stand after a change of chain.
    Column("flags", JSON, nullable=False),
    Column("threshold", Double, nullable=False),
)

policy = Table(
    "policy",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("chain_id", Integer, nullable=False),
    Column("rules", JSON, nullable=False),
)

overrides = Table(
    "overrides",
    metadata,
    Column("key", Id, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("target", Name, nullable=False),
    Column("action", Text, nullable=False),
    Column("note", Text, nullable=False, server_default=""),
    Column("author", Text, nullable=False, server_default=""),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    Index("overrides_by_target", "target"),
    _partial("overrides_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Id, primary_key=True),
    Column("at", Double, nullable=False),
    Column("author", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("target", Name, nullable=False),
    Column("note", Text, nullable=False),
    Column("expires_at", Double),
    sqlite_autoincrement=True,
)

# What filters were last given: see reports.brake.

published = Table(
    "published",
    metadata,
    Column("part", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("tally", JSON, nullable=False),
    Column("held", Text),  # why a newer list waits
)

excused = Table(  # names whose next change a person has asked for
    "excused",
    metadata,
    Column("id", Id, primary_key=True),
    Column("part", Text, nullable=False),
    Column("name", Text, nullable=False),
)

exports = Table(  # the files that this store wrote
    "exports",
    metadata,
    Column("key", Id, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False),
)

# The work queue. Whoever changes a job's rows holds the lock on its row in `jobs`.

jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("state", Text, nullable=False),
    Column("pool", Text, nullable=False),
    Column("priority", Integer, nullable=False, server_default="0"),
    Column("inputs", JSON, nullable=False),
    Column("options", JSON, nullable=False),
    Column("chain_id", Integer, nullable=False),
    Column("idempotency_key", Text, unique=True),
    _flag("sealed"),  # all of its inputs have been read
    Column("message", Text),
    Column("created_at", Double, nullable=False),
    Column("served_at", Double, nullable=False, server_default="0"),
    Column("finished_at", Double),
    *map(_count, ["total", "flagged", "clear", "skipped", "failed", "read", "bad_lines"]),
    Index("jobs_by_state", "state"),
    sqlite_autoincrement=True,
)

tallies = Table(  # for the metrics: they only rise, and outlive their job
    "tallies",
    metadata,
    Column("job_id", BigInteger, primary_key=True, autoincrement=False),
    Column("outcome", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    _count("number"),
)

lanes = Table(  # a job's items for one origin
    "lanes",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("job_id", BigInteger, nullable=False),
    Column("origin", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("ready_at", Double),  # null while nothing waits
    _flag("answered"),
    _flag("opened"),  # on a network that the operator opened
    Column("robots", Text),
    Column("robots_at", Double),
    Column("crawl_delay", Double),
    _count("failures"),  # requests in a row that got no answer
    Column("down_since", Double),
    Column("down_reason", Text),
    Index("lanes_by_turn", "job_id", "ready_at"),
)

hosts = Table(
    "hosts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("not_before", Double, nullable=False),
)

items = Table(
    "items",
    metadata,
    Column("id", Id, primary_key=True),
    Column("job_id", BigInteger, nullable=False),
    Column("key", BigInteger, nullable=False),
    Column("lane_id", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("url", Name, nullable=False),
    Column("context", Text),  # JSON: store.items.Context
    Column("crawl_id", BigInteger),
    Column("outcome", Text, nullable=False, server_default="waiting"),  # a State, then an Outcome
    Column("not_before", Double, nullable=False, server_default="0"),
    Column("batch_id", BigInteger),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("strikes", Integer, nullable=False, server_default="0"),  # processes that died holding it
    *_result_columns(),
    Index("items_once", "job_id", "key", unique=True),
    _partial("items_waiting", "lane_id", "not_before", "id", where="outcome = 'waiting'"),
    _partial("items_suspect", "job_id", where="outcome = 'suspect'"),
    _partial("items_by_batch", "batch_id", where="batch_id IS NOT NULL"),
    _partial("items_by_content", "sha256", where="sha256 IS NOT NULL"),
    _partial("items_by_source", "job_id", "source", where="source IS NOT NULL"),
)

batches = Table(  # only live ones: the row is the lease
    "batches",
    metadata,
    Column("id", Id, primary_key=True),
    Column("job_id", BigInteger, nullable=False),
    Column("process_id", Text, nullable=False),
    Column("load", Integer, nullable=False),  # its items, not counting those that wait on a slow host
    _flag("alone"),
    _flag("started"),
    Column("published_at", Double, nullable=False),
    Column("lease_until", Double, nullable=False),
    Column("allowances", JSON, nullable=False),  # by origin
    sqlite_autoincrement=True,  # an id is never used again, or a late batch could pass for a new one
)

grants = Table(  # the part of a host's allowance that a live batch holds
    "grants",
    metadata,
    Column("batch_id", BigInteger, primary_key=True, autoincrement=False),
    Column("host", Text, primary_key=True),
    Column("connections", Integer, nullable=False),
    Column("share", Double, nullable=False),  # of the host's request rate
    Index("grants_by_host", "host"),
)

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("pool", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    _flag("draining"),
    Column("refused", JSON, nullable=False),  # chain id: why this process cannot run it
    _count("items"),
    Column("rate", Double, nullable=False, server_default="0"),
    Column("stage_seconds", JSON, nullable=False),
)

crawls = Table(  # one job's visit to one site
    "crawls",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("job_id", BigInteger, nullable=False),
    Column("source", Name, nullable=False),
    Column("state", Text, nullable=False, server_default="open"),
    *map(_count, ["open_items", "pages_asked", "pages_read", "pages_failed"]),
    *map(_count, ["images_asked", "images_failed"]),
    Column("signs", Text, nullable=False, server_default=""),
    Column("start_url", Text, nullable=False),
    Column("cookies", Text),
    Column("problem", Text),
    Column("front_page", BigInteger),  # a hash of its content
    Column("recheck", Text),  # what it found, if the site was listed: scheduler.conclusions.Recheck
    Index("crawls_by_job", "job_id", "state", "open_items"),
    Index("crawls_by_source", "job_id", "source"),
)

leads = Table(  # what a crawl has found and may yet fetch
    "leads",
    metadata,
    Column("crawl_id", BigInteger, primary_key=True, autoincrement=False),
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("page", Text),
    Column("via", Text),
    Column("depth", Integer, nullable=False),
    Column("rank", Integer, nullable=False),
    _flag("taken"),
)

# What is known. It outlives the jobs that found it.

pictures = Table(
    "pictures",
    metadata,
    Column("sha256", LargeBinary, primary_key=True),
    Column("chain_id", Integer, primary_key=True, autoincrement=False),
    Column("scores", Text, nullable=False),  # JSON, by label
    Column("phash", BigInteger, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("skin", Double, nullable=False),
    _flag("graphic"),
    _flag("flagged"),  # derived from the chain's rule and the overrides: see reports.flags
    _partial("pictures_flagged", "sha256", "chain_id", where="flagged"),
)

results = Table(  # the last result for each URL
    "results",
    metadata,
    Column("key", Id, primary_key=True, autoincrement=False),
    Column("url", Name, nullable=False),
    Column("job_id", BigInteger, nullable=False),
    Column("outcome", Text, nullable=False),
    *_result_columns(),
    Column("final_url", Text),
    Column("etag", Text),
    Column("last_modified", Text),
    Index("results_by_source", "source", "key"),
    _partial("results_by_outcome", "outcome", "key", where="outcome <> 'clear'"),
    _partial("results_by_content", "sha256", where="sha256 IS NOT NULL"),
)

sightings = Table(
    "sightings",
    metadata,
    Column("source", Name, primary_key=True),
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("basis", Text, nullable=False),
    Column("crawl_id", BigInteger),
    Column("job_id", BigInteger, nullable=False),
    Column("page", Text),
    Column("url", Text, nullable=False),
    Column("final_url", Text),  # null when no redirect was followed
    Column("via", Text, nullable=False),
    Column("sha256", LargeBinary, nullable=False),
    Column("chain_id", Integer, nullable=False),
    Column("seen_at", Double, nullable=False),
    Index("sightings_by_content", "sha256"),
)

sources = Table(
    "sources",
    metadata,
    Column("name", Name, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("verdict", Text, nullable=False, server_default="unknown"),
    Column("reason", Text, nullable=False, server_default=""),
    *map(_count, ["images", "flagged"]),
    Column("lower", Double, nullable=False, server_default="0"),
    Column("upper", Double, nullable=False, server_default="1"),
    _flag("review"),
    Column("since", Double),  # when the verdict last changed
    Column("last_seen", Double, nullable=False),  # when it was last tried
    Column("evidence_at", Double),  # when the newest evidence that counts was seen
    Column("expires_at", Double),
    Column("crawl_id", BigInteger),  # the crawl whose sample counts
    Column("crawled_at", Double),
    Column("crawl_tried_at", Double),  # when the last crawl ended, whether or not its sample counts
    Column("start_url", Text),
    Column("signs", Text, nullable=False, server_default=""),
    Column("problem", Text),  # what stood in the way at the last try
    *map(_count, ["changes", "judged"]),  # the verdict is behind while changes > judged
    Index("sources_by_verdict", "verdict", "name"),
    _partial("sources_behind", "name", where="changes > judged"),
    _partial("sources_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
)
for _order in ("lower", "images", "flagged", "last_seen"):
    Index(f"sources_by_{_order}", sources.c.verdict, sources.c[_order].desc(), sources.c.name)
Index(
    "sources_to_review",
    sources.c.lower.desc(),
    sources.c.name,
    sqlite_where=text("review = 1"),
    postgresql_where=text("review"),
)

# Summaries, so that no page of the dashboard reads a large table: reports.trends, reports.name_search.

source_names = Table("source_names", metadata, Column("name", Name, primary_key=True))

verdict_moves = Table(
    "verdict_moves",
    metadata,
    Column("id", Id, primary_key=True),
    Column("verdict", Text, nullable=False),
    _count("number"),
)

activity = Table(
    "activity",
    metadata,
    Column("span", Integer, primary_key=True, autoincrement=False),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("slot", Integer, primary_key=True, autoincrement=False),
    Column("outcome", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    _count("number"),
)

# Who may use the server. Only hashes of the secrets are kept.

tokens = Table(
    "tokens",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("token_id", BigInteger, nullable=False),
    Column("expires_at", Double, nullable=False),
)
