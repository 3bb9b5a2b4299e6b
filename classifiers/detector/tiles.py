"""Parts of a picture that need a look of their own, because the whole shrinks them too far."""

import itertools
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers.decode import STRIP_ASPECT
from classifiers.detector.boxes import Edges
from classifiers.detector.network import SIDE
from classifiers.pixels import Pixels

MAX_TILES = 36
MIN_TILED_SIDE = 480
"""A smaller picture is seen at nearly its full size anyway."""

_TILE_ASPECT = SIDE / 224
_TILE_STEP = 0.6
"""Of a tile's length, so that anything up to 40% of that length is whole in some tile."""
_MAX_CELLS_ACROSS = 10
_SEAM_LEVELS = 10
_SEAM_SHARE = 0.65
_GUTTER_LEVELS = 12
_SEAM_CONTRAST = 2.2
_TITLE_SHARE = 0.15
_CUT_PIXELS = 3
_EMPTY_SHARE = 0.7

Span = tuple[float, float]


def tiles(overview: Pixels, width: int, height: int) -> list[Edges]:
    """Edges as fractions of the picture. `overview` is the picture, of that size, shrunk to `SIDE`."""
    short, long = sorted((width, height))
    if long < MIN_TILED_SIDE:
        return []
    if long > STRIP_ASPECT * short:
        along, whole = _overlapping(max(SIDE, _TILE_ASPECT * short) / long), [(0.0, 1.0)]
        across, down = (along, whole) if width > height else (whole, along)
    else:
        across, down = _sheet_cells(overview)
    return [(left, top, right, bottom) for top, bottom in down for left, right in across]


def crop(rgb: Pixels, edges: Edges) -> Pixels:
    rows, columns = rgb.shape[:2]
    left, top, right, bottom = np.clip(edges, 0, 1).tolist()
    return rgb[int(top * rows) : math.ceil(bottom * rows), int(left * columns) : math.ceil(right * columns)]


def _overlapping(length: float) -> list[Span]:
    length = max(length, 1 / (1 + _TILE_STEP * (MAX_TILES - 1)))
    count = min(MAX_TILES, 1 + math.ceil((1 - length) / (_TILE_STEP * length)))
    return [(start, start + length) for start in np.linspace(0, 1 - length, count).tolist()]


def _sheet_cells(overview: Pixels) -> tuple[list[Span], list[Span]]:
    """The columns and rows of a contact sheet, in pairs if there are too many; none for a plain picture."""
    grey = np.asarray(cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY), np.uint8)
    if not (across := _columns(grey)) or not (down := _columns(np.ascontiguousarray(grey.T))):
        return [], []
    if len(across) * len(down) > MAX_TILES:
        return _in_pairs(across), _in_pairs(down)
    return across, down


def _in_pairs(spans: list[Span]) -> list[Span]:
    return [(first[0], last[1]) for first, last in zip(spans[::2], [*spans[1::2], spans[-1]], strict=False)]


def _columns(grey: Pixels) -> list[Span]:
    """The most equal columns, after any title bar, that dividers part and that all hold something."""
    dividers = _dividers(grey)
    width = len(dividers)
    if not dividers[width // 4 : -width // 4].any():
        return []
    before = np.concatenate([[0], np.cumsum(dividers)])
    starts = np.array([0, *np.flatnonzero(dividers[: int(_TITLE_SHARE * width)])])[:, None]
    lines = int(np.count_nonzero(dividers[1:] > dividers[:-1]))
    for count in range(min(_MAX_CELLS_ACROSS, lines + 1 + lines // 3), 1, -1):
        cuts = starts + (width - starts) * np.arange(count + 1) // count
        near = (
            before[np.minimum(cuts[:, 1:-1] + _CUT_PIXELS, width)]
            - before[(cuts[:, 1:-1] - _CUT_PIXELS).clip(0)]
        )
        missed = (near == 0).sum(axis=1)
        filled = (np.diff(before[cuts]) < _EMPTY_SHARE * np.diff(cuts)).all(axis=1)
        if len(fitting := np.flatnonzero(filled & (missed <= count // 5))):
            best = fitting[missed[fitting].argmin()]
            return list(itertools.pairwise((cuts[best] / width).tolist()))
    return []


def _dividers(grey: Pixels) -> NDArray[np.bool_]:
    """For each column of pixels, whether a seam or a flat gutter runs down it."""
    steps = np.asarray(cv2.absdiff(grey[::2, 2:], grey[::2, :-2]), np.uint8)
    strength = steps.mean(axis=0, dtype=np.float32)
    sharp = (steps > _SEAM_LEVELS).mean(axis=0, dtype=np.float32) > _SEAM_SHARE
    seams = sharp & (strength > _SEAM_CONTRAST * np.sort(strength)[len(strength) // 2])
    gutters = np.ptp(grey[int(_TITLE_SHARE * len(grey)) :, 1:-1], axis=0) <= _GUTTER_LEVELS
    return np.concatenate([[False], seams | gutters, [False]])
