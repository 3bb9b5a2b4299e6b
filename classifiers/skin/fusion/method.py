"""Run the `best` method: a first opinion at two sizes, then a second that adapts to the image."""

from pathlib import Path
from typing import Any

import numpy as np

from classifiers.skin.fusion import cues
from classifiers.skin.fusion.backbone import LAYERS, STRIDE, View, look
from classifiers.skin.fusion.perceptron import Perceptron, sigmoid
from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Floats, Mask, Rgb, resized
from classifiers.skin.regions import scaled_box
from classifiers.skin.tables import load_tables

FINE_SIDE, COARSE_SIDE = 576, 288
"""The longer side at which an image is looked at, whatever its own size."""
FIRST_INPUTS = cues.APPEARANCE_CUES + sum(LAYERS.values())
SECOND_INPUTS = cues.APPEARANCE_CUES + cues.ADAPTATION_CUES
SHAPES = {**Perceptron.shapes("first", FIRST_INPUTS), **Perceptron.shapes("second", SECOND_INPUTS)}
THRESHOLD = 0.35
"""Below a half, because the usual error on large faces and limbs is a missed patch."""


class Best:
    def __init__(self, tables: Path | None = None) -> None:
        fitted = load_tables("best", tables, SHAPES)
        self._first, self._second = (Perceptron.from_tables(name, fitted) for name in ("first", "second"))

    def likelihood(self, rgb: Rgb) -> Floats:
        return resized(probability(self._first, self._second, rgb), *rgb.shape[:2])

    def mask(self, rgb: Rgb) -> Mask:
        return self.likelihood(rgb) >= THRESHOLD

    def faces(self, rgb: Rgb) -> list[FaceBox]:
        small = at_side(rgb, FINE_SIDE)
        return [scaled_box(face, small.shape, rgb.shape) for face in look(small).faces]


def at_side(rgb: Rgb, side: int) -> Rgb:
    """Resized so that the longer side is `side` and the other the nearest multiple of the stride."""
    height, width = (max(round(n * side / max(rgb.shape[:2]) / STRIDE), 1) * STRIDE for n in rgb.shape[:2])
    return resized(rgb, height, width)


def probability(first: Perceptron, second: Perceptron, rgb: Rgb) -> Floats:
    """At the fine size."""
    inputs = second_inputs(first, rgb)
    return sigmoid(second.logits(inputs.reshape(-1, SECOND_INPUTS))).reshape(inputs.shape[:2])


def second_inputs(first: Perceptron, rgb: Rgb) -> Floats:
    """(H, W, SECOND_INPUTS) at the fine size."""
    fine = at_side(rgb, FINE_SIDE)
    coarse = at_side(fine, COARSE_SIDE)
    fine_view, coarse_view, appearance = look(fine), look(coarse), cues.appearance(fine)
    logits = [
        first_logits(first, appearance, fine_view),
        resized(first_logits(first, cues.appearance(coarse), coarse_view), *fine.shape[:2]),
    ]
    faces = fine_view.faces or [scaled_box(face, coarse.shape, fine.shape) for face in coarse_view.faces]
    return np.dstack([appearance, cues.adaptation(fine, logits, faces)])


def first_logits(first: Perceptron, appearance: Floats, view: View) -> Floats:
    """The first layer is linear, so each feature map is projected while small and enlarged afterwards."""
    height, width, _ = appearance.shape
    layers = [appearance, *view.maps]
    weights = np.split(first.weights[0], np.cumsum([layer.shape[2] for layer in layers[:-1]]))
    by_size: dict[tuple[int, ...], Any] = {}
    for layer, block in zip(layers, weights, strict=True):
        by_size[layer.shape[:2]] = layer @ block + by_size.get(layer.shape[:2], 0)
    projected = by_size.pop((height, width))
    for small in by_size.values():
        projected += resized(small, height, width)
    return first.finish(projected.reshape(height * width, -1)).reshape(height, width)
