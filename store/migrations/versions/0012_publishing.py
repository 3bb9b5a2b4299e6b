"""The state of publishing, and what filters have reloaded."""

import sqlalchemy as sa
from alembic import op

from store.database import read_clock

revision = "0012"
down_revision = "0011"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "reloads",
        sa.Column("key", _ID, primary_key=True, autoincrement=False),
        sa.Column("loaded", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text()),
    )
    publisher = op.create_table(
        "publisher",
        sa.Column("id", _ID, primary_key=True, autoincrement=False),
        sa.Column("given_out", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("news_from", sa.Double(), server_default="0", nullable=False),
    )
    connection = op.get_bind()
    given_out = bool(connection.scalar(sa.text("SELECT count(*) FROM published")))
    op.bulk_insert(publisher, [{"id": 1, "given_out": given_out, "news_from": read_clock(connection)}])
