"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def count(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), server_default="0", nullable=False)


def partial_index(name: str, table: str, columns: list[Any], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("span", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("start", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("slot", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        count("number"),
        sa.PrimaryKeyConstraint("span", "start", "slot", "outcome", "reason"),
    )
    op.create_table(
        "audit",
        sa.Column("id", ID, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("target", NAME, nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "batches",
        sa.Column("id", ID, nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("process_id", sa.Text(), nullable=False),
        sa.Column("load", sa.Integer(), nullable=False),
        sa.Column("alone", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("started", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("published_at", sa.Double(), nullable=False),
        sa.Column("lease_until", sa.Double(), nullable=False),
        sa.Column("allowances", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chains",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("flags", sa.JSON(), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("version"),
    )
    op.create_table(
        "crawls",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("source", NAME, nullable=False),
        sa.Column("state", sa.Text(), server_default="open", nullable=False),
        count("open_items"),
        count("pages_asked"),
        count("pages_read"),
        count("pages_failed"),
        count("images_asked"),
        count("images_failed"),
        sa.Column("signs", sa.Text(), server_default="", nullable=False),
        sa.Column("start_url", sa.Text(), nullable=False),
        sa.Column("cookies", sa.Text()),
        sa.Column("problem", sa.Text()),
        sa.Column("front_page", sa.BigInteger()),
        sa.Column("recheck", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("crawls_by_job", "crawls", ["job_id", "state", "open_items"])
    op.create_index("crawls_by_source", "crawls", ["job_id", "source"])
    op.create_table(
        "excused",
        sa.Column("id", ID, nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "exports",
        sa.Column("key", ID, autoincrement=False, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "grants",
        sa.Column("batch_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("connections", sa.Integer(), nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("batch_id", "host"),
    )
    op.create_index("grants_by_host", "grants", ["host"])
    op.create_table(
        "hosts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "items",
        sa.Column("id", ID, nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("lane_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("url", NAME, nullable=False),
        sa.Column("context", sa.Text()),
        sa.Column("crawl_id", sa.BigInteger()),
        sa.Column("outcome", sa.Text(), server_default="waiting", nullable=False),
        sa.Column("not_before", sa.Double(), server_default="0", nullable=False),
        sa.Column("batch_id", sa.BigInteger()),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("strikes", sa.Integer(), server_default="0", nullable=False),
        sa.Column("source", NAME),
        sa.Column("is_image", sa.Boolean()),
        sa.Column("reason", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.Column("sha256", sa.LargeBinary()),
        sa.Column("chain_id", sa.Integer()),
        sa.Column("seen_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
    )
    partial_index("items_by_batch", "items", ["batch_id"], "batch_id IS NOT NULL")
    partial_index("items_by_content", "items", ["sha256"], "sha256 IS NOT NULL")
    partial_index("items_by_source", "items", ["job_id", "source"], "source IS NOT NULL")
    op.create_index("items_once", "items", ["job_id", "key"], unique=True)
    partial_index("items_suspect", "items", ["job_id"], "outcome = 'suspect'")
    partial_index("items_waiting", "items", ["lane_id", "not_before", "id"], "outcome = 'waiting'")
    op.create_table(
        "jobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), server_default="0", nullable=False),
        sa.Column("inputs", sa.JSON(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("chain_id", sa.Integer(), nullable=False),
        sa.Column("idempotency_key", sa.Text()),
        sa.Column("sealed", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("message", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("served_at", sa.Double(), server_default="0", nullable=False),
        sa.Column("finished_at", sa.Double()),
        count("total"),
        count("flagged"),
        count("clear"),
        count("skipped"),
        count("failed"),
        count("read"),
        count("bad_lines"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_by_state", "jobs", ["state"])
    op.create_table(
        "lanes",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("ready_at", sa.Double()),
        sa.Column("answered", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("opened", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("robots", sa.Text()),
        sa.Column("robots_at", sa.Double()),
        sa.Column("crawl_delay", sa.Double()),
        count("failures"),
        sa.Column("down_since", sa.Double()),
        sa.Column("down_reason", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("lanes_by_turn", "lanes", ["job_id", "ready_at"])
    op.create_table(
        "leads",
        sa.Column("crawl_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("page", sa.Text()),
        sa.Column("via", sa.Text()),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("taken", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "key"),
    )
    op.create_table(
        "overrides",
        sa.Column("key", ID, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("target", NAME, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), server_default="", nullable=False),
        sa.Column("author", sa.Text(), server_default="", nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double()),
        sa.PrimaryKeyConstraint("key"),
    )
    partial_index("overrides_by_expiry", "overrides", ["expires_at"], "expires_at IS NOT NULL")
    op.create_index("overrides_by_target", "overrides", ["target"])
    op.create_table(
        "pictures",
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("chain_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("scores", sa.Text(), nullable=False),
        sa.Column("phash", sa.BigInteger(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("skin", sa.Double(), nullable=False),
        sa.Column("graphic", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("flagged", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", "chain_id"),
    )
    partial_index("pictures_flagged", "pictures", ["sha256", "chain_id"], "flagged")
    op.create_table(
        "policy",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("chain_id", sa.Integer(), nullable=False),
        sa.Column("rules", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "processes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("draining", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("refused", sa.JSON(), nullable=False),
        count("items"),
        sa.Column("rate", sa.Double(), server_default="0", nullable=False),
        sa.Column("stage_seconds", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "published",
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("tally", sa.JSON(), nullable=False),
        sa.Column("held", sa.Text()),
        sa.PrimaryKeyConstraint("part"),
    )
    op.create_table(
        "results",
        sa.Column("key", ID, autoincrement=False, nullable=False),
        sa.Column("url", NAME, nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("source", NAME),
        sa.Column("is_image", sa.Boolean()),
        sa.Column("reason", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.Column("sha256", sa.LargeBinary()),
        sa.Column("chain_id", sa.Integer()),
        sa.Column("seen_at", sa.Double()),
        sa.Column("final_url", sa.Text()),
        sa.Column("etag", sa.Text()),
        sa.Column("last_modified", sa.Text()),
        sa.PrimaryKeyConstraint("key"),
    )
    partial_index("results_by_content", "results", ["sha256"], "sha256 IS NOT NULL")
    partial_index("results_by_outcome", "results", ["outcome", "key"], "outcome <> 'clear'")
    op.create_index("results_by_source", "results", ["source", "key"])
    op.create_table(
        "sessions",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("token_id", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "sightings",
        sa.Column("source", NAME, nullable=False),
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("crawl_id", sa.BigInteger()),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("page", sa.Text()),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("final_url", sa.Text()),
        sa.Column("via", sa.Text(), nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("chain_id", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("source", "key"),
    )
    op.create_index("sightings_by_content", "sightings", ["sha256"])
    op.create_table("source_names", sa.Column("name", NAME, nullable=False), sa.PrimaryKeyConstraint("name"))
    op.create_table(
        "sources",
        sa.Column("name", NAME, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), server_default="unknown", nullable=False),
        sa.Column("reason", sa.Text(), server_default="", nullable=False),
        count("images"),
        count("flagged"),
        sa.Column("lower", sa.Double(), server_default="0", nullable=False),
        sa.Column("upper", sa.Double(), server_default="1", nullable=False),
        sa.Column("review", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("since", sa.Double()),
        sa.Column("last_seen", sa.Double(), nullable=False),
        sa.Column("evidence_at", sa.Double()),
        sa.Column("expires_at", sa.Double()),
        sa.Column("crawl_id", sa.BigInteger()),
        sa.Column("crawled_at", sa.Double()),
        sa.Column("crawl_tried_at", sa.Double()),
        sa.Column("start_url", sa.Text()),
        sa.Column("signs", sa.Text(), server_default="", nullable=False),
        sa.Column("problem", sa.Text()),
        count("changes"),
        count("judged"),
        sa.PrimaryKeyConstraint("name"),
    )
    partial_index("sources_behind", "sources", ["name"], "changes > judged")
    partial_index("sources_by_expiry", "sources", ["expires_at"], "expires_at IS NOT NULL")
    op.create_index("sources_by_flagged", "sources", ["verdict", sa.literal_column("flagged DESC"), "name"])
    op.create_index("sources_by_images", "sources", ["verdict", sa.literal_column("images DESC"), "name"])
    op.create_index(
        "sources_by_last_seen", "sources", ["verdict", sa.literal_column("last_seen DESC"), "name"]
    )
    op.create_index("sources_by_lower", "sources", ["verdict", sa.literal_column("lower DESC"), "name"])
    op.create_index("sources_by_verdict", "sources", ["verdict", "name"])
    op.create_index(
        "sources_to_review",
        "sources",
        [sa.literal_column("lower DESC"), "name"],
        sqlite_where=sa.text("review = 1"),
        postgresql_where=sa.text("review"),
    )
    op.create_table(
        "tallies",
        sa.Column("job_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        count("number"),
        sa.PrimaryKeyConstraint("job_id", "outcome", "reason"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "verdict_moves",
        sa.Column("id", ID, nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        count("number"),
        sa.PrimaryKeyConstraint("id"),
    )
