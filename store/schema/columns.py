"""The types, columns and indexes that many tables use."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Text,
    false,
    text,
)

metadata = MetaData()

# Only a column of exactly this type is SQLite's row id.
Id = BigInteger().with_variant(Integer, "sqlite")
# Names sort by their bytes on both databases, so lists come out alike and prefixes can use an index.
Name = Text().with_variant(Text(collation="C"), "postgresql")


def counter(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=false())


def partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


def result_columns() -> list[Column[Any]]:
    return [
        Column("source", Name),
        Column("is_image", Boolean),
        Column("reason", Text),
        Column("detail", Text),
        Column("sha256", LargeBinary),
        Column("chain_id", Integer),
        Column("seen_at", Double),
    ]
