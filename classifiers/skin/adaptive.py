"""Wimmer and Radig (2005): learn each image's skin colour from its faces, then classify every pixel."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from classifiers.errors import ClassifierError
from classifiers.skin import rule_tree
from classifiers.skin.cascade import find_faces
from classifiers.skin.examples import SKIN, UNKNOWN, Example, best_threshold, draw_pixels
from classifiers.skin.face_colour import CELLS, FaceColour, cell_centres
from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Floats, Mask, Rgb, map_colours, normalised, planes_of, resized
from classifiers.skin.tables import Tables, load_tables
from classifiers.skin.ycbcr import skin_mask

PURE_CELL = 0.8
MIN_CELLS = 24
TYPICAL_SHARE = 0.6
_LEAST_SPREAD = np.array([[0.002], [0.002], [3]])
CUBOID_DEVIATIONS = 2
ELLIPSOID_SQUARED_RADIUS = 11.34
"""The 99% point of chi-squared with three degrees of freedom."""
MAX_FACES = 16
"""Each face costs one pass over the image."""
_MIN_FACE_SKIN = 0.3
_DRAWS_PER_FACE = 4000


class Adaptive(ABC):
    _threshold = 0.5

    def __init__(self, tables: Path | None = None) -> None:
        shapes = {"face_mask": (CELLS, CELLS), "threshold": (), **rule_tree.SHAPES}
        self._tables = load_tables("adaptive", tables, shapes)
        self._cells = pure_cells(self._tables["face_mask"])

    def faces(self, rgb: Rgb) -> list[FaceBox]:
        """The cascade's boxes, less those whose colour no skin has under any usual light."""
        return [face for face in find_faces(rgb) if _warm(cell_centres(rgb, face, self._cells))]

    def likelihood(self, rgb: Rgb) -> Floats:
        return self.likelihood_given(rgb, self.faces(rgb))

    def likelihood_given(self, rgb: Rgb, faces: Sequence[FaceBox]) -> Floats:
        """The highest likelihood under any face's colour; without a face, the fixed `ycbcr` rule."""
        models = [_face_colour(rgb, face, self._cells) for face in faces[:MAX_FACES]]
        if not models:
            return skin_mask(rgb).astype(np.float32)

        def united(planes: Floats) -> Floats:
            colours = normalised(planes)
            return np.asarray(np.max([self._classify(model, colours) for model in models], axis=0))

        return map_colours(united, rgb, np.float32)

    def mask(self, rgb: Rgb) -> Mask:
        return self.mask_given(rgb, self.faces(rgb))

    def mask_given(self, rgb: Rgb, faces: Sequence[FaceBox]) -> Mask:
        return self.likelihood_given(rgb, faces) >= self._threshold

    @abstractmethod
    def _classify(self, model: FaceColour, colours: Floats) -> Floats: ...


class Ellipsoid(Adaptive):
    def _classify(self, model: FaceColour, colours: Floats) -> Floats:
        return np.asarray(1 / (1 + model.squared_distance(colours) / ELLIPSOID_SQUARED_RADIUS), np.float32)


class Cuboid(Adaptive):
    def _classify(self, model: FaceColour, colours: Floats) -> Floats:
        furthest: Floats = np.abs(model.standard_scores(colours)).max(axis=0)
        return np.asarray(1 / (1 + furthest / CUBOID_DEVIATIONS), np.float32)


class AdaptiveRules(Adaptive):
    def __init__(self, tables: Path | None = None) -> None:
        super().__init__(tables)
        self._threshold = float(self._tables["threshold"])

    def _classify(self, model: FaceColour, colours: Floats) -> Floats:
        return rule_tree.predict(self._tables, _rule_features(model, colours))


def pure_cells(face_mask: Floats) -> Mask:
    """The cells that are nearly always skin, or failing that the purest few."""
    return np.asarray(face_mask >= min(PURE_CELL, np.sort(face_mask, axis=None)[-MIN_CELLS]))


def skin_shares(skin: Mask, face: FaceBox) -> Floats:
    """The share of skin in each of a face box's 24x24 cells."""
    return resized(skin[face.top : face.bottom, face.left : face.right].astype(np.float32), CELLS, CELLS)


def fit(examples: Sequence[Example]) -> Tables:
    """The face mask and the rules, from the fully labelled examples in which the cascade finds a face."""
    labelled = [e for e in examples if SKIN in e.labels and UNKNOWN not in e.labels]
    found = [(e, face, skin_shares(e.labels == SKIN, face)) for e in labelled for face in find_faces(e.rgb)]
    found = [(example, face, shares) for example, face, shares in found if shares.mean() >= _MIN_FACE_SKIN]
    if not found:
        raise ClassifierError(
            "No image shows a frontal face that its mask marks as skin; adaptive needs one."
        )
    face_mask = np.mean([shares for _, _, shares in found], axis=0)

    random = np.random.default_rng(0)
    drawn, labels = [], []
    for example, face, _ in found:
        model = _face_colour(example.rgb, face, pure_cells(face_mask))
        positions = draw_pixels(example, _DRAWS_PER_FACE, random)
        drawn.append(_rule_features(model, normalised(planes_of(example.rgb.reshape(-1, 3)[positions]))))
        labels.append(example.labels.ravel()[positions] == SKIN)
    features, skin = np.hstack(drawn), np.concatenate(labels)
    tree = rule_tree.grow(features, skin)
    threshold = best_threshold(rule_tree.predict(tree, features), skin)
    return {"face_mask": face_mask, "threshold": threshold, **tree}


def _face_colour(rgb: Rgb, face: FaceBox, cells: Mask) -> FaceColour:
    """From the samples nearest their median: glasses, a fringe or teeth would stretch the model."""
    samples = cell_centres(rgb, face, cells)
    colours = normalised(planes_of(samples))
    offsets = np.abs(colours - np.median(colours, axis=1, keepdims=True))
    oddness = (offsets / (np.median(offsets, axis=1, keepdims=True) + _LEAST_SPREAD)).max(axis=0)
    return FaceColour.of(samples[oddness <= np.quantile(oddness, TYPICAL_SHARE)])


def _rule_features(model: FaceColour, colours: Floats) -> Floats:
    return np.vstack([colours, model.standard_scores(colours), model.squared_distance(colours)])


def _warm(samples: Rgb) -> bool:
    red, green, blue = samples.mean(axis=0)
    return bool(red >= green and red >= 0.9 * blue)
