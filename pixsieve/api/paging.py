"""Pages of the small tables. reports.queries.pages has those of the large ones."""

from collections.abc import Iterable
from typing import Any


def page_by(field: str, rows: Iterable[dict[str, Any]], limit: int) -> dict[str, Any]:
    """`rows` were asked for with one more than the limit, to tell whether a page follows."""
    found = list(rows)
    return {"items": found[:limit], "next": str(found[limit - 1][field]) if len(found) > limit else None}
