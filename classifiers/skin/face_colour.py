"""The colour of one face's skin, as a Gaussian in (r, g, base)."""

from dataclasses import dataclass

import numpy as np

from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Floats, Mask, Rgb, normalised, planes_of

CELLS = 24
_VARIANCE_FLOOR = np.diag([0.003**2, 0.003**2, 5.0**2])
"""Keeps the covariance invertible on a flat or grey face."""


def cell_centres(rgb: Rgb, face: FaceBox, cells: Mask) -> Rgb:
    """The colours (N, 3) at the centres of the chosen cells of a face box's 24x24 grid."""
    rows, columns = ((index + 0.5) / CELLS for index in np.nonzero(cells))
    y = face.top + (rows * (face.bottom - face.top)).astype(int)
    x = face.left + (columns * (face.right - face.left)).astype(int)
    return np.asarray(rgb[y, x])


@dataclass(frozen=True)
class FaceColour:
    """The methods take normalised colours: rows r, g and base (3, N)."""

    mean: Floats
    deviation: Floats
    whitening: Floats

    @classmethod
    def of(cls, samples: Rgb) -> "FaceColour":
        colours = normalised(planes_of(samples))
        covariance = np.cov(colours, bias=True) + _VARIANCE_FLOOR
        return cls(
            colours.mean(axis=1, keepdims=True),
            np.sqrt(np.diag(covariance))[:, None].astype(np.float32),
            np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32),
        )

    def standard_scores(self, colours: Floats) -> Floats:
        return (colours - self.mean) / self.deviation

    def squared_distance(self, colours: Floats) -> Floats:
        """Mahalanobis."""
        distance: Floats = np.square(self.whitening @ (colours - self.mean)).sum(axis=0)
        return distance
