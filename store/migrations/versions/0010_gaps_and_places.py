"""What went unseen of a picture, whether it is blurred, and where in a video each label scored highest."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for name in ("gap_reason", "gap_detail", "places"):
        op.add_column("pictures", sa.Column(name, sa.Text()))
    op.add_column("pictures", sa.Column("blurred", sa.Boolean(), server_default=sa.false(), nullable=False))
