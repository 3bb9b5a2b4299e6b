"""Whether a fair sample alone makes a source clean."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "sources", sa.Column("fairly_clean", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    # Only a subdomain can be an exception. Each is judged again before the next list is built.
    op.execute("UPDATE sources SET changes = changes + 1 WHERE verdict = 'clean' AND name LIKE '%.%.%'")
