"""Smoothness from grey-level co-occurrence matrices, one per 16x16 block."""

import numpy as np
from numpy.typing import NDArray

from classifiers.park.clusters import luma_thousandths

BLOCK = 16
LEVELS = 8
_LEFT, _RIGHT = np.divmod(np.arange(LEVELS**2, dtype=np.float64), LEVELS)


def cooccurrence(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(rows, columns, 64): in each block, how often level i has level j to its right, at index 8i + j."""
    rows, columns = rgb.shape[0] // BLOCK, rgb.shape[1] // BLOCK
    levels = (luma_thousandths(rgb) // (256_000 // LEVELS)).reshape(rows, BLOCK, columns, BLOCK)
    block = np.arange(rows * columns).reshape(rows, 1, columns, 1)
    pairs = block * LEVELS**2 + levels[..., :-1] * LEVELS + levels[..., 1:]
    counts = np.bincount(pairs.ravel(), minlength=block.size * LEVELS**2)
    return counts.reshape(rows, columns, -1) / (BLOCK * (BLOCK - 1))


def block_smoothness(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """From 0 (coarse) to 1 (flat) for each block of an image whose sides are multiples of 16."""
    p = cooccurrence(rgb)
    contrast = p @ (_LEFT - _RIGHT) ** 2
    energy = (p**2).sum(axis=-1)
    homogeneity = p @ (1 / (1 + np.abs(_LEFT - _RIGHT)))
    left, right = p @ _LEFT, p @ _RIGHT
    variances = (p @ _LEFT**2 - left**2) * (p @ _RIGHT**2 - right**2)
    covariance = p @ (_LEFT * _RIGHT) - left * right
    correlation = np.where(variances > 0, covariance / np.sqrt(variances.clip(1e-12)), 1)
    smoothness: NDArray[np.float64] = (
        0.5 * correlation.clip(0) + 0.17 * (1 / (1 + contrast) + energy + homogeneity)
    ) / 1.01
    return smoothness


def region_smoothness(rgb: NDArray[np.uint8], region: NDArray[np.bool_]) -> float:
    """The mean over a region that is not empty, each pixel taking its block's value."""
    blocks = block_smoothness(rgb)
    pixels = region.reshape(blocks.shape[0], BLOCK, blocks.shape[1], BLOCK).sum(axis=(1, 3))
    return float(np.average(blocks, weights=pixels))
