"""Writing and finding many rows in one statement, in the way that is quickest on each database.

The SQL fragments that callers pass are constants. Values always travel as parameters.
"""

import json
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Dialect,
    LargeBinary,
    Table,
    any_,
    func,
    literal,
    select,
)

Row = tuple[Any, ...]


def insert_all(
    connection: Connection, table: Table, rows: Sequence[NamedTuple], on_conflict: str = ""
) -> int:
    """Insert rows whose fields are named like the columns, and count those written.

    A row that exists is left alone, or changed by the assignments in `on_conflict`.
    """
    if not rows:
        return 0
    names = rows[0]._fields
    action = "DO NOTHING"
    if on_conflict:
        action = f"({_quoted(table.primary_key.columns.keys())}) DO UPDATE SET {on_conflict}"
    head, tail = f"INSERT INTO {table.name} ({_quoted(names)})", f"ON CONFLICT {action}"
    if connection.dialect.name == "sqlite":
        values = ", ".join("?" * len(names))
        return connection.exec_driver_sql(f"{head} VALUES ({values}) {tail}", list(rows)).rowcount
    sql = f"{head} SELECT * FROM {_unnest(connection.dialect, table, names)} {tail}"
    return connection.exec_driver_sql(sql, _arrays(rows)).rowcount


def replacing(columns: str) -> str:
    """The `on_conflict` that overwrites these columns."""
    return ", ".join(f'"{name}" = excluded."{name}"' for name in columns.split())


def update_all(connection: Connection, table: Table, rows: Sequence[NamedTuple]) -> None:
    """Each row's first field finds it; the others are set."""
    if not rows:
        return
    key, *changed = names = rows[0]._fields
    if connection.dialect.name == "sqlite":
        assignments = ", ".join(f'"{name}" = ?' for name in changed)
        sql = f'UPDATE {table.name} SET {assignments} WHERE "{key}" = ?'
        connection.exec_driver_sql(sql, [(*row[1:], row[0]) for row in rows])
        return
    assignments = ", ".join(f'"{name}" = new."{name}"' for name in changed)
    source = f"{_unnest(connection.dialect, table, names)} AS new({_quoted(names)})"
    sql = f'UPDATE {table.name} SET {assignments} FROM {source} WHERE {table.name}."{key}" = new."{key}"'
    connection.exec_driver_sql(sql, _arrays(rows))


def among(connection: Connection, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """`column IN values` as one parameter, so that the statement is the same for any number of values."""
    if connection.dialect.name == "postgresql":
        item_type = column.type if not hasattr(column.type, "collation") else type(column.type)()
        return column == any_(literal(list(values), ARRAY(item_type)))
    if isinstance(column.type, LargeBinary):
        return column.in_(list(values))
    return column.in_(select(func.json_each(json.dumps(list(values))).table_valued("value")))


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@lru_cache(maxsize=256)
def _unnest(dialect: Dialect, table: Table, names: tuple[str, ...]) -> str:
    types = (table.c[name].type.compile(dialect).partition(" COLLATE")[0] for name in names)
    return f"unnest({', '.join(f'%t::{name}[]' for name in types)})"


def _arrays(rows: Sequence[Row]) -> Row:
    return tuple(map(_array, zip(*rows, strict=True)))


def _array(values: Sequence[Any]) -> str:
    """In PostgreSQL's text form. The driver takes several times as long over a list."""
    sample = next((value for value in values if value is not None), None)
    if isinstance(sample, str):
        parts = [
            "NULL" if v is None else '"' + v.replace("\\", "\\\\").replace('"', '\\"') + '"' for v in values
        ]
    elif isinstance(sample, bytes):
        parts = ["NULL" if v is None else "\\\\x" + v.hex() for v in values]
    else:
        parts = [json.dumps(values)[1:-1]]
    return "{" + ",".join(parts) + "}"
