"""The published list as rows, subscribed lists, and what filters have reloaded."""

import json
import zlib
from typing import Any

import sqlalchemy as sa
from alembic import op

from store.database import read_clock

revision = "0012"
down_revision = "0011"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _create("reloads", _id("key"), _needed("loaded"), sa.Column("problem", sa.Text()))
    _create_subscriptions()
    part, name = sa.Column("part", sa.Text(), primary_key=True), sa.Column("name", NAME, primary_key=True)
    _create("subdomains", sa.Column("parent", NAME, primary_key=True), name._copy())
    _create(
        "unpublished",
        sa.Column("id", ID, primary_key=True),
        *(_needed("origin"), _needed("name", NAME), _needed("at", sa.Double()), _flag("asked")),
    )
    _create(
        "waiting_entries",
        *(part._copy(), name._copy(), sa.Column("state", sa.Text()), _flag("sparing"), _needed("urls")),
        *(_needed("direction", sa.Integer()), _needed("growth", sa.Integer()), _needed("at", sa.Double())),
        *(_needed("status", NAME), _needed("traits"), _flag("cleared")),
        status=["status", "part", "name"],
    )
    _create(
        "entries",
        *(part._copy(), name._copy(), _needed("host", NAME), _needed("state"), _flag("sparing")),
        host=["host", "part"],
    )
    _create(
        "entry_urls",
        sa.Column("id", ID, primary_key=True),
        *(_needed("part"), _needed("name", NAME), _needed("href"), _needed("key", sa.BigInteger())),
        name=["name", "part"],
        key=["key", "part"],
    )
    parts = _create(
        "list_parts",
        *(part._copy(), _flag("given_out"), _counter("size")),
        *(_needed("tally", sa.JSON()), _needed("held", sa.JSON())),
    )
    publisher = _create(
        "publisher", _id("id"), _counter("revision"), _needed("basis"), _needed("upgraded_at", sa.Double())
    )
    connection = op.get_bind()
    time = read_clock(connection)
    serial = connection.scalar(sa.text("SELECT max(serial) FROM zone_serial")) or int(time)
    # The empty basis makes the first publication look at every name, and so find again what the brake held.
    op.bulk_insert(publisher, [{"id": 1, "revision": serial + 1, "basis": "", "upgraded_at": time}])
    published = sa.table("published", sa.column("part"), sa.column("content"), sa.column("tally", sa.JSON()))
    for row in connection.execute(sa.select(published)).all():
        size = _carry_over(row.part, json.loads(zlib.decompress(row.content)))
        start, old_size, added, removed = row.tally
        passed = {"+upgrade:": added, f"+day:{int(start)}": added}
        passed |= {"-upgrade:": removed, f"-day:{int(start)}": removed}
        tally = {"start": start, "size": old_size, "passed": passed}
        op.bulk_insert(
            parts, [{"part": row.part, "given_out": True, "size": size, "tally": tally, "held": {}}]
        )
    op.execute(
        "INSERT INTO unpublished (origin, name, at, asked) SELECT "
        "CASE part WHEN 'overrides' THEN 'ruling' ELSE 'source' END, name, 0, true FROM brake_exemptions"
    )
    for table in ("published", "brake_exemptions", "zone_serial"):
        op.drop_table(table)


def _create_subscriptions() -> None:
    optional: dict[str, Any] = {
        **dict.fromkeys(("column", "held", "problem"), sa.Text()),
        **dict.fromkeys(("version", "loading", "held_version"), sa.BigInteger()),
        **dict.fromkeys(("tally", "held_difference"), sa.JSON()),
        **dict.fromkeys(("updated_at", "checked_at"), sa.Double()),
    }
    _create(
        "subscriptions",
        sa.Column("name", NAME, primary_key=True),
        *(_needed("location"), _needed("made_by"), _needed("hours", sa.Double()), _flag("ending")),
        *(
            _needed("validators", sa.JSON()),
            _needed("remarks", sa.JSON()),
            _needed("not_before", sa.Double()),
        ),
        *map(_counter, ("size", "held_changes", "left_out")),
        *(sa.Column(name, type) for name, type in optional.items()),
    )
    _create(
        "subscribed_blocks",
        sa.Column("version", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(sa.Column("first", NAME, primary_key=True), _needed("lines")),
    )


def _carry_over(part: str, content: dict[str, Any]) -> int:
    """Return the part's size. The first publication fills in `host` and `key`."""
    sparing, urls = set(content.get("sparing", ())), content.get("urls") or content.get("image_urls") or {}
    states = dict.fromkeys(urls, "image" if part == "overrides" else "mixed")
    for state in ("clean", "adult", "blocked_by_file", "blocked", "allowed"):
        states |= dict.fromkeys(content.get(state, ()), state)
    connection = op.get_bind()
    rows = [{"p": part, "n": name, "s": state, "spares": name in sparing} for name, state in states.items()]
    if rows:
        connection.execute(sa.text("INSERT INTO entries VALUES (:p, :n, :n, :s, :spares)"), rows)
    if hrefs := [{"p": part, "n": name, "h": href} for name in urls for href in urls[name]]:
        connection.execute(
            sa.text("INSERT INTO entry_urls (part, name, href, key) VALUES (:p, :n, :h, 0)"), hrefs
        )
    return sum(state not in ("clean", "allowed") for state in states.values())


def _create(table: str, *columns: sa.Column[Any], **indexes: list[str]) -> sa.Table:
    created = op.create_table(table, *columns)
    for by, indexed in indexes.items():
        op.create_index(f"{table}_by_{by}", table, indexed)
    return created


def _id(name: str) -> sa.Column[Any]:
    return sa.Column(name, ID, primary_key=True, autoincrement=False)


def _needed(name: str, type: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False)


def _flag(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)


def _counter(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.BigInteger(), server_default="0", nullable=False)
