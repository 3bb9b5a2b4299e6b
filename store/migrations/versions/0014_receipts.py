"""What came of each form that the dashboard was sent, and the sources that were reviewed."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "receipts",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("token_id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("outcome", sa.JSON()),
    )
    op.create_table(
        "reviews",
        sa.Column("source", NAME, primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("findings", "note", "author")),
        sa.Column("at", sa.Double(), nullable=False),
    )
