"""What people have ruled, and what filters were last given."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, LargeBinary, Table, Text

from store.schema.columns import Id, Name, flag, metadata, partial_index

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

published = Table(
    "published",
    metadata,
    Column("part", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("tally", JSON, nullable=False),
    Column("held", Text),  # why a newer list waits
)

brake_exemptions = Table(  # names whose next change a person has asked for
    "brake_exemptions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("part", Text, nullable=False),
    Column("name", Text, nullable=False),
)

zone_serial = Table(
    "zone_serial",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("serial", BigInteger, nullable=False),
    Column("stamp", Text, nullable=False),  # the state of the store that it was given to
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

publisher = Table(
    "publisher",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    flag("given_out"),  # a file, a feed or a helper has had the list, so the brake has something to guard
    Column("news_from", Double, nullable=False, server_default="0"),  # older blocks are not announced
)
