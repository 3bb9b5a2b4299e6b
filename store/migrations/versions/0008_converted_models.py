"""Converted models, and the labels whose scores add up."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("chains", sa.Column("softmaxes", sa.JSON(), server_default="[]", nullable=False))
    op.create_table(
        "model_files",
        sa.Column("sha256", sa.Text(), primary_key=True),
        sa.Column("file", sa.Text(), primary_key=True),
        sa.Column("part", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
