"""Crawls, and what each may yet fetch."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text

from store.schema.columns import Id, Name, counter, flag, metadata

crawls = Table(  # one job's visit to one site
    "crawls",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("job_id", BigInteger, nullable=False),
    Column("source", Name, nullable=False),
    Column("state", Text, nullable=False, server_default="open"),
    *map(counter, ["open_items", "pages_asked", "pages_read", "pages_failed"]),
    *map(counter, ["images_asked", "images_failed"]),
    Column("signs", Text, nullable=False, server_default=""),
    Column("start_url", Text, nullable=False),
    Column("cookies", Text),
    Column("problem", Text),
    Column("front_page", BigInteger),  # a hash of its content
    Column("recheck", Text),  # what it found, if the site was listed: scheduler.crawl.conclusions.Recheck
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
    flag("taken"),
)
