"""Rows that a test writes straight into a table."""

from collections import namedtuple

from store.bulk import insert_all


def insert_rows(connection, table, columns, rows, on_conflict=""):
    """`columns` names each row's values, with spaces between."""
    return insert_all(connection, table, list(map(namedtuple("Row", columns)._make, rows)), on_conflict)
