"""Where in a video or a PDF the worst frame is, under today's labels."""

from collections.abc import Mapping, Sequence
from typing import Any

from reports.verdicts.policy import FlagRule


def worst_place(
    places: Mapping[str, Sequence[float | None]], scores: Mapping[str, float], rule: FlagRule
) -> dict[str, Any]:
    """`places` holds a second and a page for each label, and nothing for a plain picture."""
    second, page = places.get(rule.highest_label(scores), (None, None))
    return {"frame_time": second, "pdf_page": page}


def place_in_words(row: Mapping[str, Any]) -> str | None:
    if (second := row["frame_time"]) is not None:
        minutes, seconds = divmod(int(second), 60)
        return f"worst frame at {minutes}:{seconds:02}"
    return f"worst picture on page {row['pdf_page']}" if row["pdf_page"] else None
