"""The orders in which sources can be listed."""

from enum import StrEnum


class SourceOrder(StrEnum):
    """By name from A to Z; the others put the highest first."""

    WORST = "worst"
    SOURCE = "source"
    IMAGES = "images"
    FLAGGED = "flagged"
    LAST_SEEN = "last_seen"
    VISITS = "visits"
    """Among equals, the worst first."""


def usual_order(*, review: bool) -> SourceOrder:
    return SourceOrder.VISITS if review else SourceOrder.WORST
