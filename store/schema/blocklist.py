"""What people have ruled, and what filters were last given."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, LargeBinary, Table, Text

from store.schema.columns import Id, Name, metadata, partial_index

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
    partial_index("overrides_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
)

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
