"""How fast a job goes, from marks of how many of its items had ended when. Pure functions.

The first mark is set when the first items end, so the time that workers take to start does not count.
"""

from collections.abc import Sequence
from typing import NamedTuple

MARK_SECONDS = 1.0
WINDOW_SECONDS = 30.0
SHORTEST_SECONDS = 3.0
STEADY_RATIO = 3.0
"""A pace is steady unless it has grown so many times from the first half of the marks' span to the second."""

Marks = Sequence[Sequence[float]]
"""Each holds a time and a number of items. The oldest comes first."""


class Pace(NamedTuple):
    rate: float = 0.0
    """Items a second."""
    is_steady: bool = False
    """It can be trusted for a forecast."""


def with_mark(marks: Marks, time: float, done: int) -> Marks:
    if marks and time - marks[-1][0] < MARK_SECONDS:
        return marks
    # Of the older ones the last stays, so that a job that ends an item only now and then has a pace too.
    older = sum(at < time - WINDOW_SECONDS for at, _ in marks)
    return [*marks[max(0, older - 1) :], (time, done)]


def pace_of(marks: Marks, time: float, done: int) -> Pace:
    if not marks or time - marks[-1][0] > WINDOW_SECONDS or time - marks[0][0] < SHORTEST_SECONDS:
        return Pace()
    start, at_start = marks[0]
    halfway = max(count for at, count in marks if at <= (start + time) / 2)
    earlier, later = halfway - at_start, done - halfway
    return Pace((done - at_start) / (time - start), earlier > 0 and later <= STEADY_RATIO * earlier)
