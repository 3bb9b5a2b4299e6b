"""Confusion counts and ROC curves. Throughout, a score flags when it is at or above the threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Confusion:
    """Counts that add up over images. A rate with nothing to count is 0."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0

    @classmethod
    def of(cls, predicted: ArrayLike, truth: ArrayLike) -> "Confusion":
        said, real = np.asarray(predicted, dtype=bool), np.asarray(truth, dtype=bool)
        hits = int(np.count_nonzero(said & real))
        false_alarms = int(np.count_nonzero(said)) - hits
        misses = int(np.count_nonzero(real)) - hits
        return cls(hits, false_alarms, misses, real.size - hits - false_alarms - misses)

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(
            self.true_positives + other.true_positives,
            self.false_positives + other.false_positives,
            self.false_negatives + other.false_negatives,
            self.true_negatives + other.true_negatives,
        )

    @property
    def positives(self) -> int:
        return self.true_positives + self.false_negatives

    @property
    def negatives(self) -> int:
        return self.false_positives + self.true_negatives

    @property
    def flagged(self) -> int:
        return self.true_positives + self.false_positives

    @property
    def precision(self) -> float:
        return self.true_positives / max(self.flagged, 1)

    @property
    def recall(self) -> float:
        return self.true_positives / max(self.positives, 1)

    @property
    def false_alarm_rate(self) -> float:
        return self.false_positives / max(self.negatives, 1)

    @property
    def f1(self) -> float:
        return 2 * self.true_positives / max(self.flagged + self.positives, 1)


@dataclass(frozen=True)
class Roc:
    """Cumulative counts at each threshold, from infinity (nothing flagged) down to the lowest score."""

    thresholds: NDArray[np.float64]
    hits: NDArray[np.int64]
    false_alarms: NDArray[np.int64]

    @classmethod
    def of(cls, positive_scores: ArrayLike, negative_scores: ArrayLike) -> "Roc":
        positives, negatives = np.ravel(positive_scores), np.ravel(negative_scores)
        levels, level = np.unique(np.concatenate([positives, negatives]), return_inverse=True)
        return cls.of_counts(
            levels,
            np.bincount(level[: positives.size], minlength=levels.size),
            np.bincount(level[positives.size :], minlength=levels.size),
        )

    @classmethod
    def of_counts(cls, levels: ArrayLike, positives: ArrayLike, negatives: ArrayLike) -> "Roc":
        """From rising score levels and how many positives and negatives scored each."""
        return cls(
            np.append(np.inf, np.flip(levels)),
            np.append(0, np.cumsum(np.flip(positives))),
            np.append(0, np.cumsum(np.flip(negatives))),
        )

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.hits / max(int(self.hits[-1]), 1)

    @property
    def false_alarm_rate(self) -> NDArray[np.float64]:
        return self.false_alarms / max(int(self.false_alarms[-1]), 1)

    @property
    def area(self) -> float:
        """The chance that a positive outscores a negative, ties counting half."""
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    def at(self, threshold: float) -> Confusion:
        point = np.count_nonzero(self.thresholds >= threshold) - 1
        hits, false_alarms = int(self.hits[point]), int(self.false_alarms[point])
        return Confusion(
            hits, false_alarms, int(self.hits[-1]) - hits, int(self.false_alarms[-1]) - false_alarms
        )

    def best_f1_threshold(self) -> float:
        f1 = 2 * self.hits / np.maximum(self.hits + self.false_alarms + self.hits[-1], 1)
        return float(self.thresholds[np.argmax(f1)])

    def critical_value(self) -> float:
        """The threshold with the largest recall minus false-alarm rate (Youden's index)."""
        return float(self.thresholds[1 + np.argmax((self.recall - self.false_alarm_rate)[1:])])
