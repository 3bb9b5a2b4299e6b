"""A job's own pace, its warning apart from its errors, and its failures by reason."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

WITH_REASON = sa.text("reason IS NOT NULL")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("warning", sa.Text()))
    op.add_column("jobs", sa.Column("pace", sa.JSON()))
    op.add_column("tallies", sa.Column("standing", sa.BigInteger(), server_default="0", nullable=False))
    op.create_index(
        "items_by_reason",
        "items",
        ["job_id", "reason", "outcome", "source"],
        sqlite_where=WITH_REASON,
        postgresql_where=WITH_REASON,
    )
    op.execute("UPDATE jobs SET warning = message, message = NULL WHERE message LIKE 'No site was released%'")
    op.execute(
        "UPDATE tallies SET standing = (SELECT count(*) FROM items WHERE items.job_id = tallies.job_id"
        " AND items.reason = tallies.reason AND items.outcome = tallies.outcome) WHERE reason <> ''"
    )
