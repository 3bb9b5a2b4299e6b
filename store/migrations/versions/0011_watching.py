"""Watches, the traffic that their logs show, and each source's visits."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "watches",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("position", sa.JSON()),
        sa.Column("holder", sa.Text()),
        sa.Column("held_until", sa.Double(), server_default="0", nullable=False),
        sa.Column("caught_up_at", sa.Double(), nullable=False),
        sa.Column("checked_at", sa.Double(), nullable=False),
        sa.Column("last_line_at", sa.Double()),
        *map(_counter, ["lines", "unreadable"]),
        sa.Column("problem", sa.Text()),
    )
    op.create_table(
        "traffic",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("day", sa.Integer(), primary_key=True, autoincrement=False),
        _counter("visits"),
    )
    op.create_index("traffic_by_day", "traffic", ["day"])
    op.create_table(
        "visited_hosts",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("domain", NAME, nullable=False),
        sa.Column("first_day", sa.Integer(), nullable=False),
        sa.Column("last_day", sa.Integer(), nullable=False),
        *map(_counter, ["visits", "demand"]),
        sa.Column("not_before", sa.Double(), server_default="0", nullable=False),
        sa.Column("job_id", sa.BigInteger()),
        sa.Column("queued_at", sa.Double()),
        _counter("outages"),
    )
    op.create_index("visited_hosts_by_arrival", "visited_hosts", ["first_day", "domain"])
    for name, column, where in [
        ("wanted", "demand", "demand > 0"),
        ("queued", "name", "queued_at IS NOT NULL"),
    ]:
        op.create_index(
            f"visited_hosts_{name}",
            "visited_hosts",
            [column],
            sqlite_where=sa.text(where),
            postgresql_where=sa.text(where),
        )
    op.create_table(
        "contacts",
        sa.Column("host", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.add_column("sources", _counter("visits"))
    order = list(map(sa.text, ["visits DESC", "lower DESC", "name"]))
    op.create_index("sources_by_visits", "sources", ["verdict", *order])
    op.create_index(
        "sources_to_review_by_visits",
        "sources",
        order,
        sqlite_where=sa.text("review = 1"),
        postgresql_where=sa.text("review"),
    )


def _counter(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), server_default="0", nullable=False)
