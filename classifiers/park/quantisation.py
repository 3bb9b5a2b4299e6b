"""Park's 64-colour quantisation, 1/15 compression and similarity of two images."""

import numpy as np
from numpy.typing import NDArray

_BLOCK_WIDTH, _BLOCK_HEIGHT = 5, 3


def quantise(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Move each channel to the centre of its quarter of the range."""
    return (rgb & np.uint8(0b1100_0000)) | np.uint8(32)


def compress(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The centre pixel of each complete block, 5 wide and 3 high."""
    height, width = rgb.shape[:2]
    whole = rgb[: height - height % _BLOCK_HEIGHT, : width - width % _BLOCK_WIDTH]
    return whole[_BLOCK_HEIGHT // 2 :: _BLOCK_HEIGHT, _BLOCK_WIDTH // 2 :: _BLOCK_WIDTH]


def similarity(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> float:
    """The share of channel values that are equal at equal positions in two images of one size."""
    return float(np.mean(first == second))
