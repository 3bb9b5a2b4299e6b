"""The network (YOLOv8n) rebuilt from its weights, without its box branch, in floating point or int8.

Rebuilding lets each channel have its own 8-bit scale, folded into the weights of the next convolution.
The first two layers stay in floating point: their wide ranges cause most of the error of a plain int8 model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifiers.detector.engine import core, op, ov
from classifiers.detector.weights import weights_path

Floats = NDArray[np.float32]
Calibration = Mapping[str, Floats]
"""For each layer's output, two rows with a column per channel: the highest and the mean value seen."""

STRIDES = (8, 16, 32)

_FLOAT_LAYERS = ("0", "1")
_ZERO_POINT = 10
_SILU_FLOOR = 0.2785
"""How far below zero the activation function reaches."""
_OWN_RANGE_WEIGHT = 0.6
"""A channel's range leans on its layer's widest, as photos unlike the calibration set may excite it more."""
_HEADROOM = 2
"""Clipping loses findings, and the calibration has seen no adult image. With this much room, a table made
from photos without people scores people as well as the shipped one does."""


@cache
def read_weights() -> dict[str, Floats]:
    constants = [
        node for node in core().read_model(weights_path()).get_ops() if node.get_type_name() == "Constant"
    ]
    return {
        name.removeprefix("model."): node.get_data().copy()
        for node in constants
        for name in node.output(0).get_names()
        if name.startswith("model.")
    }


@dataclass(frozen=True)
class _Map:
    """A feature map. With a `step`, the node holds whole numbers of that size, one size for each channel."""

    node: Any
    step: Floats | None = None
    mean: Floats | None = None

    def real(self) -> Any:
        return self.node if self.step is None else op.multiply(self.node, _per_channel(self.step))


class Graph:
    """Takes RGB bytes of shape (1, rows, columns, 3).

    Gives the logits, of shape (1, classes, cells), then for each stride the features that boxes come from.
    """

    def __init__(
        self, rows: int, columns: int, calibration: Calibration | None = None, weight_bits: int = 7
    ) -> None:
        """With eight `weight_bits`, the sums overflow on a CPU without VNNI."""
        self._weight_levels = 2 ** (weight_bits - 1) - 1
        self._weights = read_weights()
        self._calibration = calibration
        self.layers: dict[str, Any] = {}
        self.input = op.parameter([1, rows, columns, 3], np.uint8)
        pixels = op.convert(op.transpose(self.input, np.array([0, 3, 1, 2])), "f32")
        self._features = self._neck(*self._backbone(_Map(pixels)))
        self._logits = op.concat([self._head(level, x) for level, x in enumerate(self._features)], 2)

    def model(self) -> Any:
        features = [op.transpose(x.real(), np.array([0, 2, 3, 1])) for x in self._features]
        return ov.Model([self._logits, *features], [self.input])

    def _backbone(self, pixels: _Map) -> tuple[_Map, _Map, _Map]:
        x = self._c2f("2", self._conv("1", self._conv("0", pixels, 2), 2), residual=True)
        fine = self._c2f("4", self._conv("3", x, 2), depth=2, residual=True)
        middle = self._c2f("6", self._conv("5", fine, 2), depth=2, residual=True)
        pools = [self._conv("9.cv1", self._c2f("8", self._conv("7", middle, 2), residual=True))]
        for index in range(3):
            pools.append(self._pool(f"9.pool.{index}", pools[-1]))
        return fine, middle, self._conv("9.cv2", _join(pools))

    def _neck(self, fine: _Map, middle: _Map, coarse: _Map) -> tuple[_Map, _Map, _Map]:
        merged = self._c2f("12", _join([_enlarge(coarse), middle]))
        fine = self._c2f("15", _join([_enlarge(merged), fine]))
        middle = self._c2f("18", _join([self._conv("16", fine, 2), merged]))
        return fine, middle, self._c2f("21", _join([self._conv("19", middle, 2), coarse]))

    def _head(self, level: int, x: _Map) -> Any:
        name = f"22.cv3.{level}"
        logits = self._linear(f"{name}.2", self._conv(f"{name}.1", self._conv(f"{name}.0", x)))
        return op.reshape(logits, np.array([0, 0, -1]), special_zero=True)

    def _c2f(self, name: str, x: _Map, depth: int = 1, residual: bool = False) -> _Map:
        half = len(self._weights[f"{name}.cv1.conv.bias"]) // 2
        parts = [
            self._keep(f"{name}.cv1.{index}", op.swish(self._linear(f"{name}.cv1.conv", x, outputs=outputs)))
            for index, outputs in enumerate((slice(half), slice(half, None)))
        ]
        for index in range(depth):
            block = f"{name}.m.{index}"
            y = op.swish(self._linear(f"{block}.cv2.conv", self._conv(f"{block}.cv1", parts[-1])))
            if residual:
                parts.append(self._keep(block, op.add(y, parts[-1].real()), terms=index + 2))
            else:
                parts.append(self._keep(block, y))
        return self._conv(f"{name}.cv2", _join(parts))

    def _conv(self, name: str, x: _Map, stride: int = 1) -> _Map:
        return self._keep(name, op.swish(self._linear(f"{name}.conv", x, stride)))

    def _pool(self, name: str, x: _Map) -> _Map:
        self.layers[name] = node = op.max_pool(x.node, [1, 1], [1, 1], [2, 2], [2, 2], [5, 5]).output(0)
        return _Map(node, x.step, None if self._calibration is None else self._calibration[name][1])

    def _linear(self, name: str, x: _Map, stride: int = 1, outputs: slice = slice(None)) -> Any:
        kernel, bias = self._weights[f"{name}.weight"][outputs], self._weights[f"{name}.bias"][outputs]
        if name == "0.conv":
            kernel = kernel / np.float32(255)
        if x.step is None or x.mean is None:
            weights = _constant(kernel)
        else:
            kernel = kernel * x.step[:, None, None]
            step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) / self._weight_levels
            whole = np.rint(kernel / step)
            # What rounding takes from the average output goes back in through the bias.
            bias = bias + (kernel - whole * step).sum(axis=(2, 3)) @ (x.mean / x.step)
            weights = op.multiply(op.convert(op.constant(whole.astype(np.int8)), "f32"), _constant(step))
        pad = [kernel.shape[2] // 2] * 2
        return op.add(op.convolution(x.node, weights, [stride] * 2, pad, pad, [1, 1]), _per_channel(bias))

    def _keep(self, name: str, node: Any, terms: int = 1) -> _Map:
        """A layer's output, which is the sum of `terms` activations."""
        self.layers[name] = node
        if self._calibration is None or name in _FLOAT_LAYERS:
            return _Map(node)
        highest, mean = self._calibration[name]
        reach = highest.clip(0) ** _OWN_RANGE_WEIGHT * highest.max() ** (1 - _OWN_RANGE_WEIGHT)
        low, high = -_ZERO_POINT, 255 - _ZERO_POINT
        step = np.maximum(_HEADROOM * reach / high, terms * _SILU_FLOOR / _ZERO_POINT)
        limits = _per_channel(low * step), _per_channel(high * step), _constant(low), _constant(high)
        return _Map(op.fake_quantize(node, *limits, 256), step, mean)


def _constant(values: Any) -> Any:
    return op.constant(np.asarray(values, np.float32))


def _per_channel(values: Any) -> Any:
    return _constant(np.reshape(values, (1, -1, 1, 1)))


def _join(maps: Sequence[_Map]) -> _Map:
    node = op.concat([x.node for x in maps], 1)
    if maps[0].step is None:
        return _Map(node)
    return _Map(node, np.concatenate([x.step for x in maps]), np.concatenate([x.mean for x in maps]))


def _enlarge(x: _Map) -> _Map:
    doubling = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return _Map(
        op.interpolate(x.node, _constant([1, 1, 2, 2]), "nearest", "scales", **doubling), x.step, x.mean
    )
