"""What has changed, in order, and how far each recipient has been told."""

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text

from store.schema.columns import Id, Name, counter, metadata

changes = Table(
    "changes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Name, nullable=False),
    Column("reason", Text, nullable=False),
    Column("once", BigInteger, unique=True),  # a key, for a change that must not be recorded twice
    Index("changes_by_kind", "kind", "id"),
    sqlite_autoincrement=True,  # an id is never used again, because readers keep it as their cursor
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("key", Id, primary_key=True, autoincrement=False),  # of the recipient's URL, which holds secrets
    counter("position"),  # the last change that it has taken, or for a digest the last week
    Column("not_before", Double, nullable=False, server_default="0"),  # by store.queue.clock
    counter("failures"),
    Column("problem", Text),
)
