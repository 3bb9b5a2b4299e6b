"""Rulings that stay, in place of one override for each target, and a zone serial that cannot fall."""

from typing import Any
from urllib.parse import unquote

import sqlalchemy as sa
from alembic import op

from store.keys import key_of
from store.names.signed_urls import without_signature
from store.names.urls import MAX_URL_BYTES, parse_url

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    rulings = op.create_table(
        "rulings",
        sa.Column("id", ID, primary_key=True),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("target", NAME, nullable=False),
        sa.Column("host", NAME, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), server_default="", nullable=False),
        sa.Column("author", sa.Text(), server_default="", nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double()),
        *(
            sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
            for name in ("defers", "sparing", "removed", "lapsed")
        ),
    )
    old = op.get_bind().execute(sa.text("SELECT * FROM overrides ORDER BY created_at, key")).mappings()
    op.bulk_insert(rulings, [_carried_over(dict(row)) for row in old])
    op.drop_table("overrides")
    for column in ("key", "target", "host"):
        op.create_index(f"rulings_by_{column}", "rulings", [column])
    for name, columns, where in [
        ("rulings_by_expiry", ["lapsed", "expires_at"], sa.text("expires_at IS NOT NULL")),
        ("rulings_sparing", ["host"], sa.text("sparing")),
    ]:
        op.create_index(name, "rulings", columns, sqlite_where=where, postgresql_where=where)

    op.create_table(
        "brake_exemptions",
        sa.Column("id", ID, primary_key=True),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
    )
    op.execute("INSERT INTO brake_exemptions (part, name) SELECT part, name FROM excused")
    op.drop_table("excused")

    op.create_table(
        "zone_serial",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
    )
    # It goes on from the sum that zones have been given so far.
    op.execute(
        """INSERT INTO zone_serial SELECT 1, CAST(coalesce((SELECT max(since) FROM sources), 1) AS BIGINT)
        + coalesce((SELECT max(id) FROM audit), 0) + coalesce((SELECT sum(revision) FROM published), 0), ''"""
    )


def _carried_over(row: dict[str, Any]) -> dict[str, Any]:
    target = row["target"]
    if row["kind"] != "url":
        return row | {"host": target if row["kind"] == "domain" else ""}
    href = target if target.startswith(("http://", "https://")) else f"https://{target}"
    url = parse_url(href, max_bytes=max(len(href), MAX_URL_BYTES))
    host = url.host
    while host.startswith("www."):
        host = host.removeprefix("www.")
    if (unsigned := without_signature(url)) and unsigned != url:  # a signature is no part of a key
        place = host + unquote(unsigned.path, errors="backslashreplace")
        row["key"] = key_of(f"url {place if '?' in place else place.rstrip('/')}")
    return row | {"host": host}
