"""The digest as one page that needs no other file, no script and no server."""

from collections import Counter
from datetime import date, timedelta
from math import ceil
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pixsieve.dashboard.charts import stacked_bars
from reports.changes.digest import Digest
from reports.changes.kinds import ChangeKind

MAX_BARS = 31
SERIES = {ChangeKind.LISTED: "blocked", ChangeKind.RELEASED: "released", ChangeKind.REVIEW: "sent to review"}

_templates = Environment(
    loader=PackageLoader(__package__, ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def digest_page(digest: Digest) -> str:
    return _templates.get_template("digest.html").render(digest=digest, **changes_over_time(digest))


def changes_over_time(digest: Digest) -> dict[str, Any]:
    """The chart, the `names` of its bars, its series, and the `step` in days."""
    first, last = date.fromisoformat(digest.first_day), date.fromisoformat(digest.last_day)
    days = max(1, (last - first).days + 1)
    step = ceil(days / MAX_BARS)
    counts = [Counter[str]() for _ in range(0, days, step)]
    for day, kinds in digest.by_day.items():
        counts[min(max(0, (date.fromisoformat(day) - first).days) // step, len(counts) - 1)] += kinds
    names = [f"{first + timedelta(place * step):%d %b}" for place in range(len(counts))]
    bars = [
        (name, {word: count[kind] for kind, word in SERIES.items()})
        for name, count in zip(names, counts, strict=True)
    ]
    return {"chart": stacked_bars(bars), "names": names, "series": SERIES.values(), "step": step}
