"""The report of the patterns that split buckets and folders."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from reports.verdicts.tenants import load_splits, sources_within
from store.codes import Verdict

COLUMNS = ("pattern", "tenants", *(verdict.value for verdict in Verdict))


def list_splits(connection: Connection) -> Iterator[dict[str, Any]]:
    for pattern in sorted(load_splits(connection).patterns, key=lambda pattern: pattern.text):
        counts = Counter(row.verdict for row in sources_within(connection, pattern))
        values = pattern.text, counts.total(), *(counts[verdict] for verdict in Verdict)
        yield dict(zip(COLUMNS, values, strict=True))
