"""The nearer of two classes of byte distributions."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from classifiers.byte_stats.estimators import Estimator, estimate
from classifiers.byte_stats.stream import coded_bytes
from classifiers.decode import Picture
from classifiers.stages import Finding, PerPictureStage
from classifiers.stages.tables import Tables, not_tables

LABEL = "skin"
SHIPPED = Path(__file__).with_name("bytes.json")


class Distance(StrEnum):
    EUCLIDEAN = "euclidean"
    WEIGHTED = "weighted"


@dataclass(frozen=True)
class ByteClassifier(PerPictureStage):
    estimator: Estimator
    skin: NDArray[np.float64]
    other: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def from_tables(cls, tables: Tables, estimator: Estimator, distance: Distance) -> "ByteClassifier":
        try:
            rows = np.array([tables[name] for name in ("skin", "other", f"{estimator}_variance")], np.float64)
        except (KeyError, TypeError, ValueError) as error:
            raise not_tables("bytes", f"a row is missing or damaged ({error})") from error
        if rows.shape != (3, 256) or not ((rows >= 0) & (rows <= 1)).all():
            raise not_tables("bytes", "each row must hold 256 numbers from 0 to 1")
        skin, other, variance = rows
        if not variance.all() or np.array_equal(skin, other):
            raise not_tables("bytes", "a variance is 0, or the two classes are the same")
        return cls(estimator, skin, other, 1 / variance if distance is Distance.WEIGHTED else np.ones(256))

    def distances(self, data: bytes) -> tuple[float, float]:
        """To the skin class and to the other class."""
        vector = estimate(data, self.estimator)
        return self._between(vector, self.skin), self._between(vector, self.other)

    def score(self, to_skin: float, to_other: float) -> float:
        """Above 0.5 when skin is nearer. The distances differ by no more than the classes lie apart."""
        margin = (to_other - to_skin) / self._between(self.skin, self.other)
        return min(max(0.5 + margin / 2, 0.0), 1.0)

    def examine_one(self, picture: Picture, *, explain: bool = False) -> Finding:
        to_skin, to_other = max(map(self.distances, coded_bytes(picture)), key=lambda pair: self.score(*pair))
        note = f"{self.estimator.name} distance {to_skin:.3g} to skin, {to_other:.3g} to other images"
        return Finding({LABEL: self.score(to_skin, to_other)}, note)

    def _between(self, first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
        return float(np.sqrt(self.weights @ (first - second) ** 2))
