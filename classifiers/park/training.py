"""Fit Park's critical values to labelled images."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from classifiers.datasets import pictures
from classifiers.errors import ClassifierError
from classifiers.evaluation.metrics import Roc
from classifiers.park.critical import CriticalValues
from classifiers.park.pipeline import measure
from classifiers.stages.tables import write_tables

TEXTURE_KEEPS = 0.98
"""The share of skin-filled positives that the texture test lets through: it is only a veto."""


def train(
    positives: Sequence[Path], negatives: Sequence[Path], out: Path, skin_ratio: float | None = None
) -> Path:
    """Write `park.json` in the folder `out`, from image files or folders of them.

    The skin ratio is the ROC curve's critical value, unless one is given.
    """
    (ratios, smoothness), (other_ratios, _) = _measure(positives), _measure(negatives)
    if skin_ratio is None:
        skin_ratio = Roc.of(ratios, other_ratios).critical_value()
    passing = smoothness[(ratios >= skin_ratio) & (skin_ratio > 0)]
    if not passing.size:
        raise ClassifierError("The positives show no more skin than the negatives. Are they swapped?")
    least_smooth = np.quantile(passing, 1 - TEXTURE_KEEPS, method="lower")
    return write_tables("park", asdict(CriticalValues(_tidy(skin_ratio), _tidy(least_smooth))), out)


def _measure(paths: Sequence[Path]) -> NDArray[np.float64]:
    measured = (measure(picture.frames[0]) for picture in pictures(paths))
    return np.array([(found.skin_ratio, found.smoothness) for found in measured]).T


def _tidy(value: float) -> float:
    """Round down, so that the example which set a critical value still reaches it."""
    return min(max(math.floor(value * 100), 1), 99) / 100
