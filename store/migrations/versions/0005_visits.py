"""Crawls are planned from their visits, and a verdict's reason has a code."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.drop_table("leads")
    for name in (
        "pages_asked",
        "pages_read",
        "pages_failed",
        "images_asked",
        "images_failed",
        "signs",
        "problem",
    ):
        op.drop_column("crawls", name)
    op.add_column("crawls", sa.Column("round", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("crawls", sa.Column("styles", sa.Text()))
    op.add_column("crawls", sa.Column("replaces", sa.BigInteger()))
    # A crawl under way has no visits, so it begins again. So does one that was about to release its site.
    op.execute(
        "UPDATE crawls SET state = 'open', recheck = NULL, "
        "replaces = (SELECT crawl_id FROM sources WHERE name = crawls.source) WHERE state <> 'closed'"
    )
    op.create_table(
        "visits",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("crawl_id", sa.BigInteger()),
        sa.Column("unread", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
    )
    op.create_index("visits_by_crawl", "visits", ["crawl_id"])
    unread = sa.text("unread")
    op.create_index("visits_unread", "visits", ["job_id", "id"], sqlite_where=unread, postgresql_where=unread)
    op.add_column("sources", sa.Column("cause", sa.Text(), server_default="", nullable=False))
    op.execute("UPDATE sources SET cause = 'expired' WHERE reason LIKE 'stale%'")
