"""The work queue. Whoever changes a job's rows holds the lock on its row in `jobs`.

Leases, heartbeats, pauses and waits are timed by store.queue.clock.
"""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, Table, Text

from store.schema.columns import Id, Name, counter, flag, metadata, partial_index, result_columns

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
    flag("sealed"),  # all of its inputs have been read
    Column("message", Text),
    Column("warning", Text),  # about how it ended; a retry makes it void
    Column("pace", JSON),  # store.queue.pace.Marks
    Column("created_at", Double, nullable=False),
    Column("served_at", Double, nullable=False, server_default="0"),
    Column("finished_at", Double),
    *map(counter, ["total", "flagged", "clear", "skipped", "failed", "read", "bad_lines"]),
    Index("jobs_by_state", "state"),
    sqlite_autoincrement=True,
)

tallies = Table(  # they outlive their job
    "tallies",
    metadata,
    Column("job_id", BigInteger, primary_key=True, autoincrement=False),
    Column("outcome", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    counter("number"),  # for the metrics: it only rises
    counter("standing"),  # of those with a reason: less the ones that were retried since
)

lanes = Table(  # a job's items for one origin
    "lanes",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("job_id", BigInteger, nullable=False),
    Column("origin", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("ready_at", Double),  # null while nothing waits
    flag("answered"),
    flag("opened"),  # on a network that the operator opened
    Column("robots", Text),
    Column("robots_at", Double),
    Column("crawl_delay", Double),
    counter("failures"),  # requests in a row that got no answer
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
    Column("context", Text),  # JSON: store.queue.items.Context
    Column("crawl_id", BigInteger),
    Column("outcome", Text, nullable=False, server_default="waiting"),  # a State, then an Outcome
    Column("not_before", Double, nullable=False, server_default="0"),
    Column("batch_id", BigInteger),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("strikes", Integer, nullable=False, server_default="0"),  # processes that died holding it
    *result_columns(),
    Index("items_once", "job_id", "key", unique=True),
    partial_index("items_waiting", "lane_id", "not_before", "id", where="outcome = 'waiting'"),
    partial_index("items_suspect", "job_id", where="outcome = 'suspect'"),
    partial_index("items_by_batch", "batch_id", where="batch_id IS NOT NULL"),
    partial_index("items_by_content", "sha256", where="sha256 IS NOT NULL"),
    partial_index("items_by_reason", "job_id", "reason", "outcome", "source", where="reason IS NOT NULL"),
    partial_index("items_by_source", "job_id", "source", where="source IS NOT NULL"),
)

batches = Table(  # only live ones: the row is the lease
    "batches",
    metadata,
    Column("id", Id, primary_key=True),
    Column("job_id", BigInteger, nullable=False),
    Column("process_id", Text, nullable=False),
    Column("load", Integer, nullable=False),  # its items, not counting those that wait on a slow host
    flag("alone"),
    flag("started"),
    Column("published_at", Double, nullable=False),
    Column("lease_until", Double, nullable=False),
    Column("allowances", JSON, nullable=False),  # by origin: store.queue.leases.Terms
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

loans = Table(  # a host that a running batch has borrowed, or wishes to
    "loans",
    metadata,
    Column("id", Id, primary_key=True),
    Column("batch_id", BigInteger, nullable=False),
    Column("job_id", BigInteger, nullable=False),
    Column("origin", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("terms", JSON),  # null until the scheduler has answered
    Index("loans_by_host", "host"),
    sqlite_autoincrement=True,  # the order of the wishes
)

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("pool", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    flag("draining"),
    flag("browser"),
    Column("refused", JSON, nullable=False),  # chain id: why this process cannot run it
    counter("items"),
    Column("rate", Double, nullable=False, server_default="0"),
    Column("stage_seconds", JSON, nullable=False),
)

clock = Table(  # one row: see store.queue.clock
    "clock",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("correction", Double, nullable=False),
    Column("latest", Double, nullable=False),
)
