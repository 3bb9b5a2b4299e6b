"""The record of changes, and its deliveries. It begins with the files that are flagged already."""

from hashlib import blake2b

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    changes = op.create_table(
        "changes",
        sa.Column("id", ID, primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("once", sa.BigInteger(), unique=True),
        sqlite_autoincrement=True,
    )
    op.create_index("changes_by_kind", "changes", ["kind", "id"])
    op.create_table(
        "deliveries",
        sa.Column("key", ID, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("not_before", sa.Double(), server_default="0", nullable=False),
        sa.Column("failures", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("problem", sa.Text()),
    )
    flagged = op.get_bind().exec_driver_sql(
        "SELECT url, sha256, seen_at FROM results "
        "WHERE outcome = 'flagged' AND substr(url, 1, 4) <> 'http' ORDER BY seen_at, url"
    )
    rows = [
        {
            "at": seen_at,
            "kind": "flagged",
            "name": url,
            "reason": f"its content is flagged (SHA-256 {sha256.hex()})",
            "once": int.from_bytes(
                blake2b(f"{sha256.hex()} {url}".encode(), digest_size=8).digest(), signed=True
            ),
        }
        for url, sha256, seen_at in flagged.all()
    ]
    op.bulk_insert(changes, rows)
