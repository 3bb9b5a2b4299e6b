"""Cai, Goshtasby and Yu's face check: pairs of dark spots propose eyes, and a mean face confirms them.

Points are complex numbers x + iy, so that a similarity transform is one multiplication and one addition.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers.skin.cascade import find_faces
from classifiers.skin.examples import SKIN, Example
from classifiers.skin.pixels import Floats, Mask, Rgb, resized
from classifiers.skin.tables import Tables, load_tables

Points = NDArray[np.complex128]

SIDE = 25
SHAPES = {"template": (SIDE, SIDE), "eyes": (2, 2)}
SEARCH_SIDE = 640
MAX_SPOTS = 30
MIN_EYE_DISTANCE = 10
MAX_ROLL = np.radians(35)
MIN_INSIDE = 0.6
MIN_CORRELATION = 0.55
_MIN_FACES_TO_FIT = 10
_COMPARED = np.s_[3:23, 4:21]
"""The template's rim is hair and background."""


@dataclass(frozen=True)
class Match:
    correlation: float
    edges: tuple[float, float, float, float]


class Template:
    def __init__(self, face: Floats, eyes: Floats) -> None:
        """`eyes` holds (x, y) of the eye on the picture's left, then of the other."""
        left, right = eyes[:, 0] + 1j * eyes[:, 1]
        y, x = np.mgrid[:SIDE, :SIDE]
        grid = (x + 1j * y - left) / (right - left)
        self._offsets = grid[_COMPARED].ravel()
        self._centre = grid.mean()
        self._half_side = SIDE / 2 / abs(right - left)
        self._pattern = _standardised(face[_COMPARED].ravel())

    def search(self, lightness: Floats, region: Mask) -> Match | None:
        """The best face in a region, if it is good enough."""
        smooth, left, right = _hypotheses(lightness, region)
        if not len(left):
            return None
        correlations = self.correlations(smooth, region, left, right)
        best = correlations.argmax()
        if correlations[best] < MIN_CORRELATION:
            return None
        span = right[best] - left[best]
        centre, half = left[best] + self._centre * span, self._half_side * abs(span)
        x, y = centre.real + 0.5, centre.imag + 0.5
        return Match(float(correlations[best]), (x - half, y - half, x + half, y + half))

    def correlations(self, smooth: Floats, region: Mask, left: Points, right: Points) -> Floats:
        """Pearson's r of the template laid on each pair of eyes; -1 where too little is in the region."""
        points = left[:, None] + self._offsets * (right - left)[:, None]
        x, y = np.rint(points.real).astype(int), np.rint(points.imag).astype(int)
        rows, columns = y.clip(0, region.shape[0] - 1), x.clip(0, region.shape[1] - 1)
        inside = (region[rows, columns] & (rows == y) & (columns == x)).mean(axis=1)
        return np.where(inside >= MIN_INSIDE, _standardised(smooth[rows, columns]) @ self._pattern, -1)


def lightness(rgb: Rgb) -> Floats:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)[..., 0].astype(np.float32)


def fit(examples: Sequence[Example]) -> Tables:
    """The mean of the faces that the cascade finds on skin. With too few of them, the shipped template."""
    faces = []
    for example in (example for example in examples if SKIN in example.labels):
        for left, top, right, bottom in find_faces(example.rgb):
            if np.mean(example.labels[top:bottom, left:right] == SKIN) > 0.05:
                faces.append(lightness(example.rgb[top:bottom, left:right]))
    if len(faces) < _MIN_FACES_TO_FIT:
        return load_tables("chroma", None, SHAPES)
    mean = _standardised(np.array([resized(face, SIDE, SIDE).ravel() for face in faces])).mean(axis=0)
    mean = mean.reshape(SIDE, SIDE)
    template = (mean + mean[:, ::-1]) / 2
    return {"template": template, "eyes": _eyes(template, faces)}


def _eyes(template: Floats, faces: Sequence[Floats]) -> Floats:
    """Where the eyes must be for these faces to match best: a pixel's error loses most matches."""
    trials = [(whole := np.ones(face.shape, np.bool_), *_hypotheses(face, whole)) for face in faces]

    def agreement(eyes: Floats) -> float:
        match = Template(template, eyes).correlations
        return sum(match(smooth, whole, left, right).max(initial=0) for whole, smooth, left, right in trials)

    places = product(np.arange(5.5, 9, 0.5), np.arange(7, 10, 0.5))
    return max((np.array([[x, y], [SIDE - 1 - x, y]], np.float32) for x, y in places), key=agreement)


def _hypotheses(lightness: Floats, region: Mask) -> tuple[Floats, Points, Points]:
    """The smoothed lightness, and the left and right eyes of every plausible pair of dark spots."""
    # Eyes grow with the region; a fixed blur would split a large eye and erase a small one.
    sigma = float(np.clip(np.sqrt(np.count_nonzero(region)) / 50, 1, 4))
    smooth, surround = (cv2.GaussianBlur(lightness, (0, 0), s).astype(np.float32) for s in (sigma, 4 * sigma))
    hull = np.zeros(region.shape, dtype=np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(region.view(np.uint8))), 1)
    y, x = np.nonzero((smooth == cv2.erode(smooth, np.ones((5, 5), np.uint8))) & (hull > 0))
    spots = (x + 1j * y)[np.argsort(smooth[y, x] - surround[y, x], kind="stable")[:MAX_SPOTS]]
    spans = spots - spots[:, None]
    left, right = np.nonzero((np.abs(spans) >= MIN_EYE_DISTANCE) & (np.abs(np.angle(spans)) <= MAX_ROLL))
    return smooth, spots[left], spots[right]


def _standardised(values: Floats) -> Floats:
    """Zero mean and unit length along the last axis; a flat row becomes zeros."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-2))
