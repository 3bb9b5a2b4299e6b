"""Summaries, so that no page of the dashboard reads a large table."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from store.schema.columns import Id, Name, counter, metadata

source_names = Table("source_names", metadata, Column("name", Name, primary_key=True))

verdict_moves = Table(
    "verdict_moves",
    metadata,
    Column("id", Id, primary_key=True),
    Column("verdict", Text, nullable=False),
    counter("number"),
)

activity = Table(
    "activity",
    metadata,
    Column("span", Integer, primary_key=True, autoincrement=False),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("slot", Integer, primary_key=True, autoincrement=False),
    Column("outcome", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    counter("number"),
)
