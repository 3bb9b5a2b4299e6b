"""The tables. A change here needs a migration in store/migrations/versions.

Times are seconds since the epoch, by the database's clock. A `key` is a 64-bit hash (store.keys), because
a URL may be longer than an index entry can be.
"""

from store.schema import access, blocklist, changes, crawls, evidence, objects, queue, summaries, watching
from store.schema.columns import metadata

__all__ = [
    "REVISION",
    "access",
    "blocklist",
    "changes",
    "crawls",
    "evidence",
    "metadata",
    "objects",
    "queue",
    "summaries",
    "watching",
]

REVISION = "0016"
"""The newest migration."""
