"""The two numbers that Park's method learns."""

from dataclasses import dataclass
from pathlib import Path

from classifiers.stages.tables import Tables, not_tables

LABEL = "adult"
SHIPPED = Path(__file__).with_name("park.json")
PAPER_SKIN_RATIO = 0.8


@dataclass(frozen=True)
class CriticalValues:
    """An image is flagged when it reaches both. Each lies strictly between 0 and 1."""

    skin_ratio: float
    smoothness: float

    @classmethod
    def from_tables(cls, tables: Tables) -> "CriticalValues":
        values = [tables.get("skin_ratio"), tables.get("smoothness")]
        numbers = [value for value in values if isinstance(value, float) and 0 < value < 1]
        if numbers != values:
            raise not_tables("park", f"skin_ratio and smoothness must lie between 0 and 1, not {values}")
        return cls(*numbers)
