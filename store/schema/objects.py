"""Buckets and folders: how they are split into tenants, and what their watches have seen."""

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text

from store.schema.columns import Id, Name, counter, flag, metadata

splits = Table(
    "splits",
    metadata,
    Column("pattern", Name, primary_key=True),  # store.names.extents
    flag("settled"),  # the evidence from before the split has moved to the tenants
)

objects = Table(  # the version of each watched file or object that was last queued
    "objects",
    metadata,
    Column("watch", BigInteger, primary_key=True, autoincrement=False),  # the key of its name
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("url", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("folder", BigInteger, nullable=False),  # a key, as is the next
    Column("mount", BigInteger, nullable=False),
    Column("job_id", BigInteger, nullable=False),
    Column("item_key", BigInteger, nullable=False),
    Column("queued_at", Double, nullable=False),
    counter("tries"),  # of this version, in a row, that came to nothing
    Index("objects_by_folder", "watch", "folder"),
)

object_events = Table(  # what a bucket says has changed, until its watch has looked
    "object_events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("watch", BigInteger, nullable=False),
    Column("url", Text, nullable=False),
    Index("object_events_by_watch", "watch", "id"),
    sqlite_autoincrement=True,
)
