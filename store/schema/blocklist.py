"""What people have ruled, and what filters were last given."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, Table, Text

from store.schema.columns import Id, Name, counter, flag, metadata, partial_index

rulings = (
    Table(  # every allow and block that was ever made; reports.blocklist.rulings says which are in force
        "rulings",
        metadata,
        Column("id", Id, primary_key=True),
        Column("key", BigInteger, nullable=False),  # the same for all spellings of a target
        Column("kind", Text, nullable=False),
        Column("target", Name, nullable=False),
        Column("host", Name, nullable=False),
        Column("action", Text, nullable=False),
        Column("note", Text, nullable=False, server_default=""),
        Column("author", Text, nullable=False, server_default=""),
        Column("created_at", Double, nullable=False),
        Column("expires_at", Double),
        flag("defers"),  # a block from a file, which gives way to any allow
        flag("sparing"),  # it leaves the names below it to their own verdicts
        flag("removed"),
        flag("lapsed"),  # image flags and the audit trail have followed its expiry
        Index("rulings_by_key", "key"),
        Index("rulings_by_target", "target"),
        Index("rulings_by_host", "host"),
        partial_index("rulings_by_expiry", "lapsed", "expires_at", where="expires_at IS NOT NULL"),
        partial_index("rulings_sparing", "host", where="sparing"),
    )
)

reviews = Table(  # sources that a person has left as they are
    "reviews",
    metadata,
    Column("source", Name, primary_key=True),
    Column("findings", Text, nullable=False),  # what was known against it then
    Column("note", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("at", Double, nullable=False),
)

unpublished = Table(  # names whose entry may have changed
    "unpublished",
    metadata,
    Column("id", Id, primary_key=True),
    Column("origin", Text, nullable=False),
    Column("name", Name, nullable=False),
    Column("at", Double, nullable=False),
    flag("asked"),  # by a person, so the brake lets it through
)

waiting_entries = Table(  # changes on their way to `entries`, and those that the brake holds
    "waiting_entries",
    metadata,
    Column("part", Text, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("state", Text),  # null takes the entry off
    flag("sparing"),
    Column("urls", Text, nullable=False),  # JSON
    Column("direction", Integer, nullable=False),  # 1 if it blocks more, -1 if less
    Column("growth", Integer, nullable=False),
    Column("at", Double, nullable=False),
    Column("status", Name, nullable=False),
    Column("traits", Text, nullable=False),
    flag("cleared"),
    Index("waiting_entries_by_status", "status", "part", "name"),
)

entries = Table(  # the list that filters get
    "entries",
    metadata,
    Column("part", Text, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("host", Name, nullable=False),  # empty for an image
    Column("state", Text, nullable=False),
    flag("sparing"),
    Index("entries_by_host", "host", "part"),
)

entry_urls = Table(
    "entry_urls",
    metadata,
    Column("id", Id, primary_key=True),
    Column("part", Text, nullable=False),
    Column("name", Name, nullable=False),
    Column("href", Text, nullable=False),
    Column("key", BigInteger, nullable=False),  # reports.blocklist.targets.url_key
    Index("entry_urls_by_name", "name", "part"),
    Index("entry_urls_by_key", "key", "part"),
)

subdomains = Table(  # the sources below each domain but the top-level ones
    "subdomains",
    metadata,
    Column("parent", Name, primary_key=True),
    Column("name", Name, primary_key=True),
)

list_parts = Table(  # see reports.blocklist.list_state, also for `publisher`
    "list_parts",
    metadata,
    Column("part", Text, primary_key=True),
    flag("given_out"),
    counter("size"),
    Column("tally", JSON, nullable=False),
    Column("held", JSON, nullable=False),
)

publisher = Table(
    "publisher",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    counter("revision"),
    Column("basis", Text, nullable=False),
    Column("upgraded_at", Double, nullable=False),
)

subscriptions = Table(
    "subscriptions",
    metadata,
    Column("name", Name, primary_key=True),
    Column("location", Text, nullable=False),  # it may hold secrets
    Column("made_by", Text, nullable=False),
    Column("hours", Double, nullable=False),
    Column("column", Text),
    flag("ending"),  # it is gone once the brake lets that through
    Column("version", BigInteger),  # the one that filters get
    Column("loading", BigInteger),  # the one that is being written
    counter("size"),
    Column("tally", JSON),  # when a day began, the size then, and how many were added and removed since
    Column("held", Text),  # why `held_version` waits
    Column("held_version", BigInteger),
    Column("held_difference", JSON),
    counter("held_changes"),
    Column("validators", JSON, nullable=False),
    counter("left_out"),
    Column("remarks", JSON, nullable=False),
    Column("problem", Text),
    Column("updated_at", Double),
    Column("checked_at", Double),
    Column("not_before", Double, nullable=False),  # by store.queue.clock
)

subscribed_blocks = Table(  # see reports.blocklist.name_set
    "subscribed_blocks",
    metadata,
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("first", Name, primary_key=True),
    Column("lines", Text, nullable=False),
)

exports = Table(  # the files that this store wrote
    "exports",
    metadata,
    Column("key", Id, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False),
)

reloads = Table(
    "reloads",
    metadata,
    Column("key", Id, primary_key=True, autoincrement=False),  # of a machine and its reload command
    Column("loaded", Text, nullable=False),  # the state of the files at the last reload that worked
    Column("problem", Text),
)
