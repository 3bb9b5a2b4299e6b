"""Parts of a picture that need a look of their own, because the whole shrinks them too far."""

import itertools
import math

import cv2
import numpy as np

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
_SEAM_SHARE = 0.6
_GUTTER_LEVELS = 12
_CELL_TOLERANCE = 0.12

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
    """The spans between seams and flat gutters that run down the picture, if they are of like width."""
    width = grey.shape[1]
    steps = np.asarray(cv2.absdiff(grey[::2, 2:], grey[::2, :-2]), np.uint8)
    strength = steps.mean(axis=0, dtype=np.float32)
    seams = ((steps > _SEAM_LEVELS).mean(axis=0, dtype=np.float32) > _SEAM_SHARE) & (
        strength > 2 * np.sort(strength)[len(strength) // 2]
    )
    gutters = np.ptp(grey[len(grey) // 8 :, 1:-1], axis=0) <= _GUTTER_LEVELS  # below any title bar
    dividers = [0, *(np.flatnonzero(seams | gutters) + 1).tolist(), width]
    spans = [(a, b) for a, b in itertools.pairwise(dividers) if b - a > width / (_MAX_CELLS_ACROSS + 2)]
    lengths = [b - a for a, b in spans]
    for usual in lengths:
        alike = [length for length in lengths if abs(length - usual) <= _CELL_TOLERANCE * usual]
        if len(alike) >= 2 and sum(alike) >= width / 2:
            return [(a / width, b / width) for a, b in spans]
    return []
