"""The watches, and the traffic that their logs show. Nothing here tells who asked."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, Table, Text

from store.schema.columns import Name, counter, metadata, partial_index

watches = Table(
    "watches",
    metadata,
    Column("name", Text, primary_key=True),
    Column("position", JSON),  # how far it has been read
    Column("holder", Text),  # the one reader whose counts are taken
    Column("held_until", Double, nullable=False, server_default="0"),  # by store.queue.clock
    Column("caught_up_at", Double, nullable=False),  # by store.queue.clock: all before has been read
    Column("checked_at", Double, nullable=False),
    Column("last_line_at", Double),
    *map(counter, ["lines", "unreadable"]),
    Column("problem", Text),
)

traffic = Table(
    "traffic",
    metadata,
    Column("name", Name, primary_key=True),  # as a source's; `*.domain` for names with no row of their own
    Column("day", Integer, primary_key=True, autoincrement=False),  # since the epoch, in UTC
    counter("visits"),
    Index("traffic_by_day", "day"),
)

visited_hosts = Table(
    "visited_hosts",
    metadata,
    Column("name", Name, primary_key=True),  # as a source's
    Column("host", Text, nullable=False),  # as it was asked for, perhaps with `www.`
    Column("domain", Name, nullable=False),
    Column("first_day", Integer, nullable=False),
    Column("last_day", Integer, nullable=False),
    counter("visits"),  # the sum of its traffic
    counter("demand"),  # how urgently it waits for its turn: see scheduler.watch.admission
    Column("not_before", Double, nullable=False, server_default="0"),  # by store.queue.clock
    Column("job_id", BigInteger),  # the last one that it was given to
    Column("queued_at", Double),  # by store.queue.clock; null once its crawl is over
    counter("outages"),  # tries in a row during which no site at all answered
    Index("visited_hosts_by_arrival", "first_day", "domain"),
    partial_index("visited_hosts_wanted", "demand", where="demand > 0"),
    partial_index("visited_hosts_queued", "name", where="queued_at IS NOT NULL"),
)

contacts = Table(  # kept only while something is watched: see store.queue.contacts
    "contacts",
    metadata,
    Column("host", Text, primary_key=True),
    Column("at", Double, nullable=False),  # by store.queue.clock
)
