"""Run the network on pixels, at one of a few fixed shapes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from classifiers.detector.boxes import Edges, box_at
from classifiers.detector.engine import compile_model, float_type, release_freed_memory, wants_int8
from classifiers.detector.graph import STRIDES, Floats, Graph
from classifiers.detector.labels import CLASSES, LABELS
from classifiers.detector.weights import CALIBRATION_PATH, network_version
from classifiers.pixels import Pixels
from classifiers.stages import Runtime

SIDE = 320
"""The long side that the network was trained at."""
_SHAPES = (
    (128, 128),
    (160, 192),
    (192, 160),
    (192, 192),
    (224, SIDE),
    (SIDE, 224),
    (256, SIDE),
    (SIDE, 256),
    (SIDE, SIDE),
)
"""Compiled on first use. A shape costs start-up time and memory; padding costs time on every picture."""

_FIRST_CLASS = [CLASSES.index(label) for label in LABELS]
_LAST_CLASS = [len(CLASSES) - 1 - CLASSES[::-1].index(label) for label in LABELS]


@dataclass(frozen=True)
class Sight:
    """What the network saw. It reads the network's own buffers, so the next look of that shape ends it."""

    logits: Floats
    """A row per entry of `LABELS` and a column per cell."""
    features: tuple[Floats, ...]

    def scores(self) -> Floats:
        return _sigmoid(self.logits.max(axis=1))

    def detections(self, label: int, least: float) -> Iterator[tuple[float, Edges]]:
        """Scores and boxes, best first. A cell within a better box is taken to show the same thing."""
        scores = _sigmoid(self.logits[label])
        cells = np.flatnonzero(scores >= least)
        found: list[Edges] = []
        for cell in cells[np.argsort(-scores[cells], kind="stable")].tolist():
            level, row, column = self._place(cell)
            x, y = (column + 0.5) * STRIDES[level], (row + 0.5) * STRIDES[level]
            if not any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in found):
                found.append(box_at(self.features[level], level, row, column))
                yield float(scores[cell]), found[-1]

    def _place(self, cell: int) -> tuple[int, int, int]:
        for level, (rows, columns, _) in enumerate(features.shape for features in self.features):
            if cell < rows * columns:
                return level, cell // columns, cell % columns
            cell -= rows * columns
        raise IndexError(cell)


class Network:
    def __init__(self, runtime: Runtime) -> None:
        self._int8 = wants_int8(runtime)
        self._runtime = runtime
        self._requests: dict[tuple[int, int], tuple[Any, Pixels]] = {}

    def look(self, rgb: Pixels) -> Sight:
        """Pads with black, to the right and below, to the smallest shape that holds the pixels."""
        rows, columns = rgb.shape[:2]
        shape = next(shape for shape in _SHAPES if rows <= shape[0] and columns <= shape[1])
        if shape not in self._requests:
            self._requests[shape] = self._compile(*shape)
            release_freed_memory()
        request, canvas = self._requests[shape]
        canvas[:rows, :columns] = rgb
        canvas[rows:] = 0
        canvas[:rows, columns:] = 0
        logits, *features = (output[0] for output in request.infer(share_outputs=True).to_tuple())
        return Sight(np.maximum(logits[_FIRST_CLASS], logits[_LAST_CLASS]), tuple(features))

    def _compile(self, rows: int, columns: int) -> tuple[Any, Pixels]:
        def build() -> Any:
            if not self._int8:
                return Graph(rows, columns).model()
            with np.load(CALIBRATION_PATH) as table:
                calibration = {name: table[name].astype(np.float32) for name in table}
            has_vnni = float_type(self._runtime) == "bf16"  # Every x86 CPU with bf16 has it.
            return Graph(rows, columns, calibration, 8 if has_vnni else 7).model()

        identity = f"{network_version()} int8={self._int8} {rows}x{columns}"
        request = compile_model(identity, build, self._runtime).create_infer_request()
        return request, request.get_input_tensor().data[0]


def square(rgb: Pixels) -> Pixels:
    rows, columns = rgb.shape[:2]
    return np.pad(rgb, ((0, max(0, columns - rows)), (0, max(0, rows - columns)), (0, 0)))


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-50))), np.float32)
