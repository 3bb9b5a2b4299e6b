"""The patterns that split buckets and folders into tenants, and what their watches have seen."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "splits",
        sa.Column("pattern", NAME, primary_key=True),
        sa.Column("settled", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.create_table(
        "objects",
        sa.Column("watch", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("key", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("url", "version")),
        *(
            sa.Column(name, sa.BigInteger(), nullable=False)
            for name in ("folder", "mount", "job_id", "item_key")
        ),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("tries", sa.BigInteger(), server_default="0", nullable=False),
    )
    op.create_index("objects_by_folder", "objects", ["watch", "folder"])
    op.create_table(
        "object_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("watch", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("object_events_by_watch", "object_events", ["watch", "id"])
