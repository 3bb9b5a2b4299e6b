"""The network's box branch, worked out for one cell when its box is wanted rather than for all of them."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from classifiers.detector.graph import STRIDES, Floats, read_weights

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_BINS = 16


def box_at(features: Floats, level: int, row: int, column: int) -> Edges:
    """The box, in the network's pixels, for a cell of a (rows, columns, channels) feature map."""
    rows, columns = np.arange(row - 2, row + 3), np.arange(column - 2, column + 3)
    inside = np.outer(
        (rows >= 0) & (rows < features.shape[0]), (columns >= 0) & (columns < features.shape[1])
    )
    patch = features[np.ix_(rows % features.shape[0], columns % features.shape[1])] * inside[..., None]
    patch = _silu(_convolve(patch, f"22.cv2.{level}.0.conv")) * inside[1:-1, 1:-1, None]
    patch = _silu(_convolve(patch, f"22.cv2.{level}.1.conv"))
    logits = _convolve(patch, f"22.cv2.{level}.2").reshape(4, _BINS)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    left, top, right, bottom = (odds @ np.arange(_BINS) / odds.sum(axis=1)).tolist()
    x, y, stride = column + 0.5, row + 0.5, STRIDES[level]
    return (x - left) * stride, (y - top) * stride, (x + right) * stride, (y + bottom) * stride


@cache
def _layer(name: str) -> tuple[int, Floats, Floats]:
    kernel = read_weights()[f"{name}.weight"]
    return kernel.shape[2], kernel.reshape(len(kernel), -1), read_weights()[f"{name}.bias"]


def _convolve(patch: Floats, name: str) -> Floats:
    size, kernel, bias = _layer(name)
    windows = sliding_window_view(patch, (size, size), axis=(0, 1))
    # einsum keeps to this thread; a matrix product would wake the BLAS pool.
    return np.asarray(np.einsum("yxk,ok->yxo", windows.reshape(*windows.shape[:2], -1), kernel) + bias)


def _silu(x: Floats) -> Floats:
    return np.asarray(x * (1 + np.tanh(x / 2)) / 2, np.float32)
