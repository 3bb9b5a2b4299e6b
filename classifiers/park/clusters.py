"""Deterministic K-means on an image's colours."""

import numpy as np
from numpy.typing import NDArray

CLUSTERS = 3
MAX_ITERATIONS = 50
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
    members = _luma_thirds(luma_thousandths(rgb).ravel())
    centres = np.zeros((CLUSTERS, 3))
    for _ in range(MAX_ITERATIONS):
        totals = (members.astype(np.float32) @ points.T).astype(np.float64)
        np.divide(totals[:, :3], totals[:, 3:], out=centres, where=totals[:, 3:] > 0)
        previous, members = members, _nearest(points, centres)
        if np.array_equal(previous, members):
            break
    return members.reshape(CLUSTERS, *rgb.shape[:2])


def _luma_thirds(luma: NDArray[np.int32]) -> NDArray[np.bool_]:
    rank = luma.astype(np.int64) * luma.size + np.arange(luma.size)  # Position breaks ties.
    low, high = np.sort(rank)[[luma.size // 3, 2 * luma.size // 3]]
    return np.stack([rank < low, (rank >= low) & (rank < high), rank >= high])


def _nearest(points: NDArray[np.float32], centres: NDArray[np.float64]) -> NDArray[np.bool_]:
    planes = np.column_stack([-2 * centres, (centres**2).sum(axis=1)])
    # How much farther each point is from the second and the third centre than from the first.
    second, third = (planes[1:] - planes[0]).astype(np.float32) @ points
    in_third = (third < 0) & (third < second)
    in_second = (second < 0) & ~in_third
    return np.stack([~(in_second | in_third), in_second, in_third])
