"""What lets a store tell old from new, and keep waiting times, whatever the machine's clock does."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("results", "sightings"):
        op.add_column(table, sa.Column("newest_job_id", sa.BigInteger(), server_default="0", nullable=False))
    newest = "newest_job_id = coalesce((SELECT max(id) FROM jobs), job_id)"
    local = "source IN (SELECT name FROM sources WHERE kind IN ('folder', 'bucket'))"
    op.execute(f"UPDATE results SET {newest} WHERE {local}")
    op.execute(f"UPDATE sightings SET {newest} WHERE basis = 'sample' OR {local}")
    op.add_column("sources", sa.Column("valid_from", sa.Double()))
    lapsed = sa.text("valid_from IS NOT NULL")
    op.create_index(
        "sources_by_lapse", "sources", ["valid_from"], sqlite_where=lapsed, postgresql_where=lapsed
    )
    # These may have been judged by a clock that was ahead.
    op.execute("UPDATE sources SET changes = changes + 1 WHERE reason LIKE 'stale%'")
    op.create_table(
        "clock",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("correction", sa.Double(), nullable=False),
        sa.Column("latest", sa.Double(), nullable=False),
    )
