"""The evidence about each pixel that the networks weigh, as (H, W, cues) arrays."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np

from classifiers.skin.adaptive import MAX_FACES
from classifiers.skin.face_colour import CELLS, FaceColour, cell_centres
from classifiers.skin.fusion.perceptron import sigmoid
from classifiers.skin.methods import FaceBox, SkinMethod, load_method
from classifiers.skin.pixels import Floats, Rgb, normalised, planes_of, resized

APPEARANCE_CUES = 18
ADAPTATION_CUES = 17
_COLOUR_BINS = 32
_MIN_FACE_CELLS = 24


def appearance(rgb: Rgb) -> Floats:
    """Colour, the fixed methods' opinions of it, contrast with the surroundings, and texture."""
    lab = _lab(rgb)
    light = np.log(lab[..., 0] + np.float32(0.1))
    r, g, _ = normalised(planes_of(rgb)).reshape(3, *rgb.shape[:2])
    opinions = [method.likelihood(rgb) for method in _fixed_methods()]
    contrasts = [lab - _mean(lab, side) for side in (7, 25)]
    detail = np.abs(light - _mean(light, 3))
    textures = [np.log(_mean(detail, side) + np.float32(0.003)) for side in (3, 7, 17)]
    return np.dstack([lab, light, 10 * r - 4, 10 * g - 3, *opinions, *contrasts, *textures])


def adaptation(rgb: Rgb, logits: Sequence[Floats], faces: Sequence[FaceBox]) -> Floats:
    """Given first opinions of the image: how each pixel compares with its skin, faces and neighbours."""
    lab = _lab(rgb)
    skin = sigmoid(np.mean(logits, axis=0))
    neighbours = [_mean(skin, side) for side in (5, 15, 61)]
    along_edges = [_guided(skin, lab, side) for side in (9, 31)]
    sure = (skin**2)[..., None]
    departures = [lab - _mean(lab * sure, side) / (_mean(sure, side)[..., None] + 1e-4) for side in (21, 101)]
    return np.dstack(
        [
            np.mean(logits, axis=0).clip(-8, 8),
            np.ptp(sigmoid(np.array(logits)), axis=0),
            *neighbours,
            *along_edges,
            *departures,
            *_own_histogram(lab, skin),
            _likeness_to_faces(rgb, skin, faces),
            np.full_like(skin, bool(faces)),
        ]
    )


@cache
def _fixed_methods() -> list[SkinMethod]:
    return [load_method(name) for name in ("ycbcr", "histogram", "chroma")]


def _lab(rgb: Rgb) -> Floats:
    """Scaled so that a unit is about as telling on each axis: L / 50, a / 20 and b / 20."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32)
    return np.divide(lab - np.array([0, 128, 128], np.float32), [127.5, 20, 20], dtype=np.float32)


def _mean(image: Any, side: int) -> Floats:
    return np.asarray(cv2.blur(image, (side, side)), dtype=np.float32)


def _guided(skin: Floats, lab: Floats, side: int) -> Floats:
    """He, Sun and Tang's guided filter, averaged over the channels: smoothing that stops at edges."""
    mean_lab, mean_skin = _mean(lab, side), _mean(skin, side)[..., None]
    covariance = _mean(lab * skin[..., None], side) - mean_lab * mean_skin
    slope = covariance / (_mean(lab * lab, side) - mean_lab**2 + np.float32(0.005))
    filtered = _mean(slope, side) * lab + _mean(mean_skin - slope * mean_lab, side)
    return filtered @ np.full(3, 1 / 3, np.float32)


def _own_histogram(lab: Floats, skin: Floats) -> list[Floats]:
    """P(skin | colour) and P(colour | skin), counted in this image alone."""
    from scipy.ndimage import gaussian_filter

    cells = (lab * 8 + np.array([0, 8, 8], np.float32)).clip(0, _COLOUR_BINS - 1).astype(np.intp)
    index = (cells[..., 0] * _COLOUR_BINS + cells[..., 1]) * _COLOUR_BINS + cells[..., 2]
    of_skin, of_all = (
        gaussian_filter(
            np.bincount(index.ravel(), weights, _COLOUR_BINS**3).reshape((_COLOUR_BINS,) * 3), 0.7
        )
        for weights in (skin.ravel(), np.ones(skin.size))
    )
    tables = (of_skin / (of_all + 1e-3), np.sqrt(of_skin / (of_skin.max() + 1)))
    return [table.astype(np.float32).take(index) for table in tables]


def _likeness_to_faces(rgb: Rgb, skin: Floats, faces: Sequence[FaceBox]) -> Floats:
    """Wimmer and Radig's ellipsoid, sampled wherever a face looks like skin; 0 without a face."""
    colours = normalised(planes_of(rgb))
    likeness = np.zeros(skin.size, dtype=np.float32)
    for face in faces[:MAX_FACES]:
        cells = resized(skin[face.top : face.bottom, face.left : face.right], CELLS, CELLS) > 0.5
        if cells.sum() >= _MIN_FACE_CELLS:
            distance = FaceColour.of(cell_centres(rgb, face, cells)).squared_distance(colours)
            likeness = np.maximum(likeness, 1 / (1 + distance / 6))
    return likeness.reshape(skin.shape)
