"""What is judged and how, and what is known. It outlives the jobs that found it."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, LargeBinary, Table, Text, text

from store.schema.columns import Id, Name, counter, flag, metadata, partial_index, result_columns

chains = Table(
    "chains",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Text, nullable=False, unique=True),
    Column("spec", Text, nullable=False),
    # Each chain keeps the rule last set for it, so its old scores stand after a change of chain.
    Column("flags", JSON, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("softmaxes", JSON, nullable=False, server_default="[]"),
)

model_files = Table(
    "model_files",
    metadata,
    Column("sha256", Text, primary_key=True),  # of the whole model
    Column("file", Text, primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

policy = Table(
    "policy",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("chain_id", Integer, nullable=False),
    Column("rules", JSON, nullable=False),
)

pictures = Table(
    "pictures",
    metadata,
    Column("sha256", LargeBinary, primary_key=True),
    Column("chain_id", Integer, primary_key=True, autoincrement=False),
    Column("scores", Text, nullable=False),  # JSON, by label
    Column("phash", BigInteger, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("skin", Double, nullable=False),
    flag("graphic"),
    flag("blurred"),
    Column("gap_reason", Text),  # set when too much went unseen: the picture is then flagged or failed
    Column("gap_detail", Text),
    Column("places", Text),  # JSON, by label: the second and the page of the frame that scored highest
    flag("flagged"),  # derived from the chain's rule and the overrides: see reports.verdicts.flags
    partial_index("pictures_flagged", "sha256", "chain_id", where="flagged"),
)

results = Table(  # the last result for each URL
    "results",
    metadata,
    Column("key", Id, primary_key=True, autoincrement=False),
    Column("url", Name, nullable=False),
    Column("job_id", BigInteger, nullable=False),
    Column("outcome", Text, nullable=False),
    *result_columns(),
    Column("final_url", Text),
    Column("etag", Text),
    Column("last_modified", Text),
    counter("newest_job_id"),  # when it was recorded: any job with a higher id began afterwards
    Index("results_by_source", "source", "key"),
    partial_index("results_by_outcome", "outcome", "key", where="outcome <> 'clear'"),
    partial_index("results_by_content", "sha256", where="sha256 IS NOT NULL"),
)

sightings = Table(
    "sightings",
    metadata,
    Column("source", Name, primary_key=True),
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("basis", Text, nullable=False),
    Column("crawl_id", BigInteger),
    Column("job_id", BigInteger, nullable=False),
    Column("page", Text),
    Column("url", Text, nullable=False),
    Column("final_url", Text),  # null when no redirect was followed
    Column("via", Text, nullable=False),
    Column("sha256", LargeBinary, nullable=False),
    Column("chain_id", Integer, nullable=False),
    Column("seen_at", Double, nullable=False),
    counter("newest_job_id"),  # as in `results`
    Index("sightings_by_content", "sha256"),
)

samples = Table(
    "samples",
    metadata,
    Column("source", Name, primary_key=True),
    Column("design", Text, nullable=False),  # JSON: reports.verdicts.sample.Sample
)

sources = Table(
    "sources",
    metadata,
    Column("name", Name, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("verdict", Text, nullable=False, server_default="unknown"),
    Column("cause", Text, nullable=False, server_default=""),  # store.codes.Cause
    Column("reason", Text, nullable=False, server_default=""),  # the same, for a person
    *map(counter, ["images", "flagged"]),
    Column("lower", Double, nullable=False, server_default="0"),
    Column("upper", Double, nullable=False, server_default="1"),
    flag("review"),
    flag("fairly_clean"),  # a fair sample alone makes it clean
    Column("since", Double),  # when the verdict last changed
    Column("last_seen", Double, nullable=False),  # when it was last tried
    Column("evidence_at", Double),  # when the newest evidence that counts was seen
    Column("expires_at", Double),
    Column("crawl_id", BigInteger),  # the crawl whose sample counts
    Column("crawled_at", Double),
    Column("crawl_tried_at", Double),  # when the last crawl ended, whether or not its sample counts
    Column("start_url", Text),
    Column("signs", Text, nullable=False, server_default=""),
    Column("title", Text, nullable=False, server_default=""),  # of its front page, for whoever reviews it
    Column("description", Text, nullable=False, server_default=""),
    flag("ignore_robots"),  # its crawl did, and so will its rechecks
    flag("doubted"),  # a recheck that could not replace its sample found something for a person to see
    Column("problem", Text),  # what stood in the way at the last try
    *map(counter, ["changes", "judged"]),  # the verdict is behind while changes > judged
    Column("valid_from", Double),  # when the newest evidence that was left out as too old expired
    counter("visits"),  # a copy from `visited_hosts`, which an index can sort by
    partial_index("sources_by_lapse", "valid_from", where="valid_from IS NOT NULL"),
    Index("sources_by_verdict", "verdict", "name"),
    partial_index("sources_behind", "name", where="changes > judged"),
    partial_index("sources_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
)
for _order in ("lower", "images", "flagged", "last_seen"):
    Index(f"sources_by_{_order}", sources.c.verdict, sources.c[_order].desc(), sources.c.name)
_WORST = (sources.c.lower.desc(), sources.c.name)
_TO_REVIEW: dict[str, Any] = {"sqlite_where": text("review = 1"), "postgresql_where": text("review")}
Index("sources_by_visits", sources.c.verdict, sources.c.visits.desc(), *_WORST)
Index("sources_to_review", *_WORST, **_TO_REVIEW)
Index("sources_to_review_by_visits", sources.c.visits.desc(), *_WORST, **_TO_REVIEW)
