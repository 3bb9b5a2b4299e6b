"""Cai, Goshtasby and Yu (1999): a chart of skin likelihood over CIE Lab (a, b), and the regions it picks."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers.skin import face_template
from classifiers.skin.examples import Example, best_threshold, draw_colours
from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Floats, Mask, Rgb, shrunk
from classifiers.skin.regions import Regions, fill_holes, scaled_box
from classifiers.skin.tables import Tables, load_tables

CHART_SIGMA = 2.0
MIN_REGION_SHARE = 0.001
PATCH_THRESHOLD = 0.1
MAX_FACE_REGIONS = 32


class Chroma:
    def __init__(self, tables: Path | None = None) -> None:
        fitted = load_tables("chroma", tables, {"chart": (256, 256), "threshold": (), **face_template.SHAPES})
        self._chart = fitted["chart"].ravel()
        weak = float(fitted["threshold"])
        self._strength = (self._chart >= weak).astype(np.uint8) + (self._chart >= (weak + 1) / 2)
        self._template = face_template.Template(fitted["template"], fitted["eyes"])

    def likelihood(self, rgb: Rgb) -> Floats:
        return self._chart[_chart_index(averaged_lab(rgb))]

    def mask(self, rgb: Rgb) -> Mask:
        """The large regions above the threshold that somewhere rise halfway from it to 1, holes filled."""
        strength = self._strength.take(_chart_index(averaged_lab(rgb)))
        regions = Regions.of(strength > 0)
        peaked = np.zeros(len(regions.areas), dtype=np.bool_)
        peaked[regions.labels[strength == 2]] = True
        return fill_holes(regions.select(peaked & (regions.areas >= MIN_REGION_SHARE * strength.size)))

    def faces(self, rgb: Rgb) -> list[FaceBox]:
        """At most one face in each skin region."""
        small = shrunk(rgb, face_template.SEARCH_SIDE)
        regions = Regions.of(self.mask(small))
        largest = np.argsort(-regions.areas, kind="stable")[: min(MAX_FACE_REGIONS, len(regions.areas) - 1)]
        lightness = face_template.lightness(small)
        matches = (self._template.search(lightness, regions.labels == label) for label in largest)
        return [scaled_box(match.edges, small.shape, rgb.shape) for match in matches if match]


def averaged_lab(rgb: Rgb) -> NDArray[np.uint8]:
    """L * 255 / 100, a + 128 and b + 128 (D65) of each pixel's 3x3 mean colour."""
    return np.asarray(cv2.cvtColor(cv2.blur(rgb, (3, 3)), cv2.COLOR_RGB2Lab), dtype=np.uint8)


def density(lab: NDArray[np.uint8]) -> Floats:
    """A sum of Gaussians, one at each sample's (a, b), indexed [a + 128, b + 128]."""
    counts = np.bincount(_chart_index(lab), minlength=256 * 256).reshape(256, 256)
    kernel = np.exp(-(np.subtract.outer(np.arange(256), np.arange(256)) ** 2) / (2 * CHART_SIGMA**2))
    return np.asarray(kernel @ counts @ kernel, dtype=np.float32)


def fit(examples: Sequence[Example]) -> Tables:
    return fit_chart(examples) | face_template.fit(examples)


def fit_chart(examples: Sequence[Example]) -> Tables:
    """The density of skin over that of all pixels; or, when nothing but skin is labelled, the first alone."""
    lab, skin = draw_colours(examples, averaged_lab)
    chart = density(lab[skin])
    if not skin.all():
        # The added term keeps a few stray samples of a rare colour from scoring as certain skin.
        chart /= density(lab) + 0.01 * chart.max()
    chart = (chart / chart.max()).astype(np.float16).astype(np.float32)
    threshold = (
        np.array(PATCH_THRESHOLD) if skin.all() else best_threshold(chart.take(_chart_index(lab)), skin)
    )
    return {"chart": chart.astype(np.float16), "threshold": threshold}


def _chart_index(lab: NDArray[np.uint8]) -> NDArray[np.uint16]:
    return np.asarray((lab[..., 1].astype(np.uint16) << 8) | lab[..., 2], np.uint16)
