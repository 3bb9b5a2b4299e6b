"""Deterministic K-means on an image's colours."""

import numpy as np
from numpy.typing import NDArray

CLUSTERS = 3
MAX_ITERATIONS = 50
_LABELS = np.arange(CLUSTERS, dtype=np.uint8)[:, None]
_LUMA_THOUSANDTHS = np.array([299, 587, 114], dtype=np.float32)


def luma_thousandths(rgb: NDArray[np.uint8]) -> NDArray[np.int32]:
    """1000 times the luma of (..., 3) colours. Whole numbers keep greys off the wrong side of a level."""
    return (rgb.astype(np.float32) @ _LUMA_THOUSANDTHS).astype(np.int32)


def cluster_colours(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """One mask (3, H, W) per cluster of an (H, W, 3) image, starting from its dark, middle and light thirds.

    An empty cluster keeps its centre, and a tie goes to the earlier cluster.
    """
    # With a fourth coordinate of 1, one product gives distances and another gives sums and counts.
    # float32 adds 8-bit values exactly for up to 65,793 pixels.
    points = np.ones((4, rgb.shape[0] * rgb.shape[1]), dtype=np.float32)
    points[:3] = rgb.reshape(-1, 3).T
    labels = _luma_thirds(luma_thousandths(rgb).ravel())
    totals = _members(labels).astype(np.float32) @ points.T
    centres = np.zeros((CLUSTERS, 3))
    for _ in range(MAX_ITERATIONS):
        np.divide(totals[:, :3], totals[:, 3:], out=centres, where=totals[:, 3:] > 0, dtype=np.float64)
        previous, labels = labels, _nearest(points, centres)
        moved = np.flatnonzero(labels != previous)
        if not moved.size:
            break
        change = np.subtract(_members(labels[moved]), _members(previous[moved]), dtype=np.float32)
        totals += change @ points.take(moved, axis=1).T
    return _members(labels).reshape(CLUSTERS, *rgb.shape[:2])


def _members(labels: NDArray[np.uint8]) -> NDArray[np.bool_]:
    members: NDArray[np.bool_] = labels == _LABELS
    return members


def _luma_thirds(luma: NDArray[np.int32]) -> NDArray[np.uint8]:
    ordered = np.sort(luma)
    thirds = np.zeros(luma.size, dtype=np.uint8)
    for cut in (luma.size // 3, 2 * luma.size // 3):
        level = ordered[cut]
        thirds += luma > level
        thirds[np.flatnonzero(luma == level)[cut - np.searchsorted(ordered, level) :]] += (
            1  # Ties, by position.
        )
    return thirds


def _nearest(points: NDArray[np.float32], centres: NDArray[np.float64]) -> NDArray[np.uint8]:
    planes = np.empty((CLUSTERS, 4))
    planes[:, :3], planes[:, 3] = -2 * centres, (centres**2).sum(axis=1)
    # How much farther each point is from the second and the third centre than from the first.
    second, third = (planes[1:] - planes[0]).astype(np.float32) @ points
    in_third = (third < 0) & (third < second)
    labels: NDArray[np.uint8] = ((second < 0) | in_third).view(np.uint8) + in_third.view(np.uint8)
    return labels
