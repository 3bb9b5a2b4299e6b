"""Which processes have a browser, and the hosts that their pages borrow."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("processes", sa.Column("browser", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.create_table(
        "loans",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("batch_id", sa.BigInteger(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("terms", sa.JSON()),
        sqlite_autoincrement=True,
    )
    op.create_index("loans_by_host", "loans", ["host"])
