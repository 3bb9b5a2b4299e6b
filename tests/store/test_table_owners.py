"""Every table has one module or package that writes it. All other code calls that owner."""

import ast
import re
from collections import defaultdict

from store.schema import metadata
from tests.support.programs import ROOT

PACKAGES = ("classifiers", "pixsieve", "reports", "scheduler", "store", "worker")
WRITING_CALLS = {"insert": 0, "update": 0, "delete": 0, "insert_all": 1, "update_all": 1}
"""With the place of the table among the arguments."""
WRITING_SQL = re.compile(r"\b(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)")


def owners():
    """As the architecture page gives them, so that the page cannot fall behind."""
    section = (ROOT / "docs/architecture.md").read_text().partition("## Who writes each table")[2]
    rows = re.findall(r"^\| `([\w./]+)` \| (.+) \|$", section.partition("\n## ")[0], re.M)
    return [(table, owner) for owner, tables in rows for table in re.findall(r"`(\w+)`", tables)]


def tables_written(source):
    """A write whose table cannot be told from the text counts under the expression that stands for it."""
    tree = ast.parse(source)
    names = {
        alias.asname or alias.name: alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(call), arguments) if names.get(call) in WRITING_CALLS:
                table = ast.unparse(arguments[WRITING_CALLS[names[call]]])
                yield names.get(table, table)
            case ast.Call(ast.Attribute(ast.Name(table), "insert" | "update" | "delete")):
                yield from {names.get(table)} & metadata.tables.keys()
            case ast.Constant(str(text)):
                yield from set(WRITING_SQL.findall(text)) & metadata.tables.keys()


def test_every_table_has_exactly_one_owner():
    assert sorted(table for table, _ in owners()) == sorted(metadata.tables)


def test_only_its_owner_writes_a_table():
    owner_of, writers = dict(owners()), defaultdict(set)
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        if not (name := path.relative_to(ROOT).as_posix()).startswith("store/migrations/"):
            for table in tables_written(path.read_text()):
                writers[table].add(name)
    trespassers = {
        (table, name)
        for table, names in writers.items()
        for name in names
        if table not in owner_of or not name.startswith(owner_of[table])
    }
    assert trespassers == set()
    assert writers.keys() == owner_of.keys()


def test_each_way_of_writing_is_noticed():
    source = """
from sqlalchemy import delete, update as change
from store.bulk import insert_all
from store.schema.queue import hosts, items as queued, jobs
change(jobs), insert_all(connection, queued, rows), hosts.delete(), delete(column.table), "UPDATE lanes SET"
"""
    assert set(tables_written(source)) == {"jobs", "items", "hosts", "column.table", "lanes"}
