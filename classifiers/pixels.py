"""Arrays of 8-bit pixels, and resizing them."""

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

# Work is spread over processes; OpenCV's own pool would only spin beside them.
cv2.setNumThreads(0)


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Bilinear, halving first where that would skip pixels: near area averaging at a fraction of its cost."""
    while True:
        rows, columns = pixels.shape[:2]
        step = max(width, (columns + 1) // 2), max(height, (rows + 1) // 2)
        if step != (columns, rows):
            pixels = np.asarray(cv2.resize(pixels, step, interpolation=cv2.INTER_LINEAR), np.uint8)
        if step == (width, height):
            return pixels


def fit(pixels: Pixels, long_side: int) -> Pixels:
    """Resize so that the longer side has this length."""
    rows, columns = pixels.shape[:2]
    scale = long_side / max(rows, columns)
    return resize(pixels, max(1, round(columns * scale)), max(1, round(rows * scale)))
