"""Crowley and Reignier (1995): a histogram of normalised (r, g), Bayes' rule and connected components."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers.skin.examples import Example, best_threshold, draw_colours
from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Floats, Mask, Rgb, map_colours
from classifiers.skin.regions import Regions, scaled_box
from classifiers.skin.tables import Tables, load_tables

BINS = 64
MIN_BASE = 30
"""Where R + G + B is lower, the normalised colour is noise."""
MIN_REGION_SHARE = 0.001
PATCH_THRESHOLD = 0.05
_TOO_DARK = BINS * BINS


class Histogram:
    def __init__(self, tables: Path | None = None) -> None:
        fitted = load_tables("histogram", tables, {"probability": (BINS, BINS), "threshold": ()})
        self._probability = np.append(fitted["probability"], np.float32(0))
        self._is_skin = self._probability >= fitted["threshold"]

    def likelihood(self, rgb: Rgb) -> Floats:
        return map_colours(lambda planes: self._probability.take(_bin(planes)), rgb, np.float32)

    def mask(self, rgb: Rgb) -> Mask:
        regions = self._regions(rgb)
        return regions.select(regions.areas >= MIN_REGION_SHARE * regions.labels.size)

    def faces(self, rgb: Rgb) -> list[FaceBox]:
        """One unconfirmed candidate: two standard deviations around the largest region's centroid."""
        regions = self._regions(rgb)
        largest = regions.areas.argmax()
        if regions.areas[largest] < MIN_REGION_SHARE * regions.labels.size:
            return []
        moments = cv2.moments((regions.labels == largest).view(np.uint8), binaryImage=True)
        x, y = (moments[name] / moments["m00"] + 0.5 for name in ("m10", "m01"))
        dx, dy = (max(2 * np.sqrt(moments[name] / moments["m00"]), 0.5) for name in ("mu20", "mu02"))
        return [scaled_box((x - dx, y - dy, x + dx, y + dy), rgb.shape, rgb.shape)]

    def _regions(self, rgb: Rgb) -> Regions:
        return Regions.of(map_colours(lambda planes: self._is_skin.take(_bin(planes)), rgb, np.bool_))


def fit(examples: Sequence[Example]) -> Tables:
    """P(skin | r, g); or, when nothing but skin is labelled, P(r, g | skin) scaled to a peak of 1."""
    colours, skin = draw_colours(examples)
    bins = map_colours(_bin, colours, np.intp)
    of_skin, of_all = (np.bincount(b, minlength=_TOO_DARK + 1) for b in (bins[skin], bins))
    of_skin[_TOO_DARK] = 0
    probability = (of_skin / np.maximum(of_skin.max() if skin.all() else of_all, 1)).astype(np.float32)
    threshold = np.array(PATCH_THRESHOLD) if skin.all() else best_threshold(probability[bins], skin)
    return {"probability": probability[:_TOO_DARK].reshape(BINS, BINS), "threshold": threshold}


def _bin(planes: Floats) -> NDArray[np.intp]:
    base = planes[0] + planes[1] + planes[2]
    r, g = np.floor(BINS * planes[:2] / base.clip(1, 765)).clip(0, BINS - 1)
    return np.where(base < MIN_BASE, _TOO_DARK, (r * BINS + g).astype(np.intp))
