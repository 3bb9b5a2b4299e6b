"""What an evaluation found, and the threshold that it suggests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from classifiers.evaluation.metrics import Confusion, Roc

STEPS = 1000
"""Suggested thresholds are whole thousandths, so the figure as printed does what is promised."""


@dataclass(frozen=True)
class Evaluation:
    groups: Mapping[str, Confusion]
    roc: Roc
    images: int
    cpu_seconds: float
    unjudged: Mapping[Path, str] = field(default_factory=dict)
    """Files that got no score, and why. No rate counts them."""

    @property
    def total(self) -> Confusion:
        return sum(self.groups.values(), Confusion())


def suggest_threshold(roc: Roc, false_alarm_rate: float) -> float | None:
    """The most hits within that rate, then the fewest false alarms, then the middle of what is left.

    Without positives, the lowest threshold within the rate. None without negatives, or if none qualifies.
    """
    counts = {step / STEPS: roc.at(step / STEPS) for step in range(1, STEPS + 1)}
    allowed = {t: c for t, c in counts.items() if c.negatives and c.false_alarm_rate <= false_alarm_rate}
    if not allowed:
        return None
    if not roc.hits[-1]:
        return min(allowed)
    best = max(allowed.values(), key=lambda each: (each.true_positives, -each.false_positives))
    if not best.true_positives:
        return None
    return float(np.quantile([t for t, each in allowed.items() if each == best], 0.5, method="lower"))
