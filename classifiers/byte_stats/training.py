"""Fit the two classes' byte distributions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from classifiers.byte_stats.estimators import Estimator, estimate
from classifiers.byte_stats.stream import coded_bytes
from classifiers.datasets import pictures
from classifiers.errors import ClassifierError
from classifiers.stages.tables import Tables, write_tables

VARIANCE_FLOOR = 1e-12


def train(positives: Sequence[Path], negatives: Sequence[Path], out: Path) -> Path:
    """Write `bytes.json` in the folder `out`, from image files or folders of them."""
    skin, other = (
        (coded_bytes(picture)[0] for picture in pictures(paths)) for paths in (positives, negatives)
    )
    return write_tables("bytes", fit(skin, other), out)


def fit(skin: Iterable[bytes], other: Iterable[bytes]) -> Tables:
    """Each class's pooled distribution, and each estimator's pooled within-class variance."""
    (skin_pooled, skin_spread), (other_pooled, other_spread) = _summarise(skin), _summarise(other)
    if np.allclose(skin_pooled, other_pooled, rtol=0, atol=1e-7):
        raise ClassifierError("The positives and the negatives have the same bytes. Are they the same files?")
    spread = np.concatenate([skin_spread, other_spread])
    variances = ((spread**2).sum(axis=0) / max(len(spread) - 2, 1)).clip(VARIANCE_FLOOR)
    rows = {"skin": skin_pooled, "other": other_pooled}
    rows |= {f"{estimator}_variance": row for estimator, row in zip(Estimator, variances, strict=True)}
    return {name: [float(f"{value:.6g}") for value in row] for name, row in rows.items()}


def _summarise(streams: Iterable[bytes]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The pooled distribution (256), and each file's offsets from the mean (files, estimators, 256)."""
    sizes, estimates = [], []
    for data in streams:
        sizes.append(len(data))
        estimates.append([estimate(data, estimator) for estimator in Estimator])
    vectors = np.array(estimates)
    shares = vectors[:, list(Estimator).index(Estimator.MLE)]
    return np.average(shares, axis=0, weights=sizes), vectors - vectors.mean(axis=0)
