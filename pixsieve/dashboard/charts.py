"""The geometry of the bar charts. Positions are percentages, so a chart fits any width."""

from collections.abc import Mapping, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

BAR_SHARE = 0.78
"""Of the room that each bar has."""


class Block(NamedTuple):
    series: str
    x: float
    y: float
    width: float
    height: float
    title: str


class Chart(NamedTuple):
    blocks: list[Block]
    top: int
    """The value at the upper edge."""


def stacked_bars(bars: Sequence[tuple[str, Mapping[str, int]]]) -> Chart:
    """Each bar has a name, and its values by series from the bottom up."""
    top = _round_up(max(sum(values.values()) for _, values in bars))
    room, blocks = 100 / len(bars), []
    for place, (name, values) in enumerate(bars):
        x, y = room * (place + (1 - BAR_SHARE) / 2), 100.0
        for series, value in values.items():
            height = 100 * value / top
            y -= height
            if value:
                shape = (round(number, 2) for number in (x, y, room * BAR_SHARE, height))
                blocks.append(Block._make((series, *shape, f"{name}: {value:,} {series}")))
    return Chart(blocks, top)


def _round_up(value: int) -> int:
    """To a round number whose half is whole too."""
    step = max(2, 10 ** floor(log10(max(value, 1))))
    return int(max(1, ceil(value / step)) * step)
