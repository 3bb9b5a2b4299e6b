"""How each crawl's sample was drawn, and what a reviewer and a recheck need to know of its site.

The evidence that is there already has no row in `samples`, and goes on being judged as it was.
"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "samples", sa.Column("source", name, primary_key=True), sa.Column("design", sa.Text(), nullable=False)
    )
    for column in ("title", "description"):
        op.add_column("sources", sa.Column(column, sa.Text(), server_default="", nullable=False))
    for column in ("ignore_robots", "doubted"):
        op.add_column("sources", sa.Column(column, sa.Boolean(), server_default=sa.false(), nullable=False))
    op.execute(
        "UPDATE sources SET ignore_robots = true WHERE crawl_id IN (SELECT crawls.id FROM crawls JOIN jobs "
        """ON jobs.id = job_id WHERE CAST(options AS text) LIKE '%"ignore_robots": true%')"""
    )
