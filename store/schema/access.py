"""Who may use the server, and what they did. Only hashes of the secrets are kept."""

from sqlalchemy import JSON, BigInteger, Column, Double, LargeBinary, Table, Text

from store.schema.columns import Id, Name, metadata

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

receipts = Table(  # what came of each form that the dashboard was sent
    "receipts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("token_id", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
    Column("outcome", JSON),  # null while it is being carried out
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
