"""A job's `--mixed` and `--stale` move from its inputs to its options."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

OPTIONS = {"--mixed": "recheck_mixed", "--stale": "recheck_stale"}


def upgrade() -> None:
    jobs = sa.table("jobs", sa.column("id"), sa.column("inputs", sa.JSON()), sa.column("options", sa.JSON()))
    connection = op.get_bind()
    for job in connection.execute(jobs.select().where(sa.cast(jobs.c.inputs, sa.Text).like('%"--%'))).all():
        inputs = [text for text in job.inputs if text not in OPTIONS]
        options = job.options | {name: flag in job.inputs for flag, name in OPTIONS.items()}
        connection.execute(jobs.update().where(jobs.c.id == job.id).values(inputs=inputs, options=options))
