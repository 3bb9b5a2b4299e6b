"""Crawls, and what each has seen so far."""

from sqlalchemy import BigInteger, Column, Index, Table, Text

from store.schema.columns import Id, Name, counter, flag, metadata, partial_index

crawls = Table(  # one job's look at one site
    "crawls",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("job_id", BigInteger, nullable=False),
    Column("source", Name, nullable=False),
    Column("state", Text, nullable=False, server_default="open"),
    *map(counter, ["open_items", "round"]),
    Column("start_url", Text, nullable=False),
    Column("cookies", Text),
    Column("styles", Text),  # JSON: what the site's style sheets show, by their URLs
    Column("front_page", BigInteger),  # a hash of the first document's content; null until one is read
    Column("replaces", BigInteger),  # the crawl whose sample counted when this one began
    Column("recheck", Text),  # what it found, if the site was listed: scheduler.crawl.acceptance.Recheck
    Index("crawls_by_job", "job_id", "state", "open_items"),
    Index("crawls_by_source", "job_id", "source"),
)

visits = Table(
    "visits",
    metadata,
    Column("id", Id, primary_key=True),
    Column("job_id", BigInteger, nullable=False),
    Column("crawl_id", BigInteger),  # null for a URL that the user listed, until the scheduler places it
    flag("unread"),  # by the scheduler
    Column("report", Text, nullable=False),  # JSON: store.queue.visits.Visit
    Index("visits_by_crawl", "crawl_id"),
    partial_index("visits_unread", "job_id", "id", where="unread"),
)
