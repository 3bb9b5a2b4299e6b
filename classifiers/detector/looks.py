"""Which looks the detector takes at a picture. No step here knows one label from another."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial

import cv2
import numpy as np

from classifiers.decode import Picture, decode
from classifiers.detector.boxes import Edges
from classifiers.detector.engine import float_type, wants_int8
from classifiers.detector.graph import Floats
from classifiers.detector.labels import LABELS
from classifiers.detector.network import SIDE, Network, Sight, square
from classifiers.detector.tiles import crop, tiles
from classifiers.pixels import Pixels, fit
from classifiers.stages import Box, Finding, PerPictureStage, Runtime

REDUCED_BORDERLINE = (0.36, 0.51)
ROUNDED_BORDERLINE = (0.43, 0.51)
"""Scores that decoding at a reduced size, or int8 and less padding, could have carried across the default
threshold. The bands reach further down than up, since the veto checks what lies above."""

_WHOLE = (0.0, 0.0, 1.0, 1.0)
_DETAIL_SIDE = 4 * SIDE
_LEAST_BOX_SCORE = 0.25
_GLANCE_SIDE = 192
_GLANCE_GATE = 0.1
_VETO_SIDE = 128
_VETO_FROM = 0.5
_VETO_UP_TO = 0.8
_VETO_BELOW = 0.005
_VETO_BOX_SHARES = (0.65, 0.35)
_VETO_MAX_BOXES = 4


@dataclass
class _Notes:
    """What one examination has gathered."""

    explain: bool
    looks: Counter[str] = field(default_factory=Counter)
    boxes: list[Box] = field(default_factory=list)


@dataclass(frozen=True)
class _View:
    """A frame, or a tile of it."""

    frame: int
    edges: Edges
    pixels: Pixels
    """Shrunk or enlarged to `SIDE`."""
    detail: Callable[[], Pixels]
    reduced: bool = False
    """Whether `pixels` come from less than `detail` holds."""


class Detector(PerPictureStage):
    def __init__(self, runtime: Runtime, *, second_look: bool, tile: bool, glance: bool, veto: bool) -> None:
        self._careful = Network(replace(runtime, precision="f32"))
        self._quick = Network(runtime) if wants_int8(runtime) else self._careful
        self._arithmetic = f"int8 and {float_type(runtime)}" if wants_int8(runtime) else "f32"
        self._second_look, self._tile, self._glance, self._veto = second_look, tile, glance, veto

    def examine_one(self, picture: Picture, *, explain: bool = False) -> Finding:
        notes = _Notes(explain)
        scores = np.max([self._score(view, notes) for view in self._views(picture)], axis=0)
        looks = ", ".join(f"{kind} x{count}" for kind, count in notes.looks.items())
        by_label = dict(zip(LABELS, scores.tolist(), strict=True))
        return Finding(by_label, f"{looks} ({self._arithmetic})", tuple(notes.boxes))

    def _views(self, picture: Picture) -> Iterator[_View]:
        reduced = len(picture.frames) == 1 and picture.frames[0].shape[:2] != (picture.height, picture.width)

        @cache
        def detailed() -> tuple[Pixels, ...]:
            if not reduced:
                return picture.frames
            long_side = max(_DETAIL_SIDE, *picture.frames[0].shape)
            return decode(picture.blob, picture.limits, long_side=long_side).frames

        def detail(index: int, edges: Edges) -> Pixels:
            return crop(detailed()[index], edges)

        for index, frame in enumerate(picture.frames):
            overview = _as_trained(frame) if max(frame.shape) < 2 * SIDE else fit(frame, SIDE)
            yield _View(index, _WHOLE, overview, partial(detail, index, _WHOLE), reduced)
            for edges in tiles(overview, picture.width, picture.height) if self._tile else ():
                yield _View(index, edges, fit(detail(index, edges), SIDE), partial(detail, index, edges))

    def _score(self, view: _View, notes: _Notes) -> Floats:
        if self._glance:
            notes.looks["glance"] += 1
            scores = self._quick.look(fit(view.pixels, _GLANCE_SIDE)).scores()
            if scores.max() < _GLANCE_GATE:
                return scores
        notes.looks["look" if view.edges == _WHOLE else "tile"] += 1
        sight = self._quick.look(view.pixels)
        if self._second_look and view.edges == _WHOLE:
            sight = self._look_again(sight, view, notes)
        scores = sight.scores()
        if notes.explain:
            notes.boxes += _boxes(sight, view)
        # Tiles multiply the chances of a false alarm, and a veto there loses nothing that the whole shows.
        if self._veto or view.edges != _WHOLE:
            ceiling = _VETO_UP_TO if view.edges == _WHOLE else 1
            for label in np.flatnonzero((scores >= _VETO_FROM) & (scores <= ceiling)).tolist():
                scores[label] = self._after_veto(sight, view, label, notes)
        return scores

    def _look_again(self, sight: Sight, view: _View, notes: _Notes) -> Sight:
        """Undo each shortcut in turn, for as long as a score is too near the threshold to trust."""
        if view.reduced and _has_score_in(sight, REDUCED_BORDERLINE):
            notes.looks["look in detail"] += 1
            sight = self._quick.look(_as_trained(view.detail()))
        if _has_score_in(sight, ROUNDED_BORDERLINE):
            notes.looks["look in f32"] += 1
            sight = self._careful.look(_as_trained(view.detail(), padded=True))
        return sight

    def _after_veto(self, sight: Sight, view: _View, label: int, notes: _Notes) -> float:
        """Halve each finding of which no trace is left when its box is seen at other sizes."""
        score = 0.0
        for rank, (found, edges) in enumerate(sight.detections(label, _VETO_FROM)):
            arounds = (_around(view.pixels, edges, share) for share in _VETO_BOX_SHARES)
            if rank == _VETO_MAX_BOXES or any(
                self._quick.look(rgb).scores()[label] >= _VETO_BELOW for rgb in arounds
            ):
                return max(score, found)
            notes.looks["veto"] += 1
            score = max(score, found / 2)
        return score


def _has_score_in(sight: Sight, band: tuple[float, float]) -> bool:
    scores = sight.scores()
    return bool(np.any((scores >= band[0]) & (scores < band[1])))


def _as_trained(rgb: Pixels, *, padded: bool = False) -> Pixels:
    """NudeNet's own preparation: padding to a square, which costs time, then one bilinear step."""
    short, long = sorted(rgb.shape[:2])
    if long > min(2 * _DETAIL_SIDE, short * SIDE):  # Its square would not fit in memory, or it would vanish.
        return fit(rgb, SIDE)
    scale = SIDE / long
    return np.asarray(cv2.resize(square(rgb) if padded else rgb, None, fx=scale, fy=scale), np.uint8)


def _around(rgb: Pixels, edges: Edges, box_share: float) -> Pixels:
    """The box and its surroundings, at a size where the box fills that share of the veto's small canvas."""
    left, top, right, bottom = edges
    rows, columns = rgb.shape[:2]
    x, y = min(max((left + right) / 2, 0), columns - 1), min(max((top + bottom) / 2, 0), rows - 1)
    reach = max(right - left, bottom - top, 1) / box_share / 2
    part = crop(rgb, ((x - reach) / columns, (y - reach) / rows, (x + reach) / columns, (y + reach) / rows))
    return fit(part, min(_VETO_SIDE, max(1, round(max(part.shape[:2]) * _VETO_SIDE / (2 * reach)))))


def _boxes(sight: Sight, view: _View) -> Iterator[Box]:
    rows, columns = view.pixels.shape[:2]
    start, end = np.tile(view.edges[:2], 2), np.tile(view.edges[2:], 2)
    for index, label in enumerate(LABELS):
        for score, edges in sight.detections(index, _LEAST_BOX_SCORE):
            within = np.clip(np.divide(edges, (columns, rows, columns, rows)), 0, 1)
            left, top, right, bottom = (start + within * (end - start)).tolist()
            yield Box(label, score, left, top, right, bottom, view.frame)
