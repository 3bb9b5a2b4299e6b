"""The skin rule of Garcia and Tziritas (1999): eight planes in YCbCr, as Park et al. (2010) use it."""

import numpy as np
from numpy.typing import NDArray

_LUMA = np.array([0.299, 0.587, 0.114])
# Rows: studio-range BT.601 Y - 16, Cb and Cr, with the chroma centred on zero.
_TO_YCBCR = np.array(
    [
        _LUMA * 219 / 255,
        ([0, 0, 1] - _LUMA) / 1.772 * 224 / 255,
        ([1, 0, 0] - _LUMA) / 1.402 * 224 / 255,
    ],
    dtype=np.float32,
)
# Small enough for the temporaries to stay in the processor's cache, whatever the image's size.
_CHUNK_PIXELS = 8192


def skin_mask(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Say which of the sRGB colours (..., 3) are skin (...)."""
    pixels = rgb.reshape(-1, 3)
    mask = np.empty(len(pixels), dtype=np.bool_)
    for start in range(0, len(pixels), _CHUNK_PIXELS):
        chunk = slice(start, start + _CHUNK_PIXELS)
        mask[chunk] = _inside_planes(pixels[chunk])
    return mask.reshape(rgb.shape[:-1])


def _inside_planes(pixels: NDArray[np.uint8]) -> NDArray[np.bool_]:
    y, cb, cr = _TO_YCBCR @ pixels.T.astype(np.float32, order="C")
    # The paper's two cases for the thetas meet at Y = 128, so each theta is one clipped line.
    level = (y + (16 - 128)) / 16
    bright, dark = level.clip(0, 8), level.clip(-8, 0)
    inside: NDArray[np.bool_] = (
        (cr >= -2 * (cb + 24))
        & (cr >= -17 - cb)
        & (cr >= -4 * (cb + 32))
        & (cr >= 2.5 * (cb + 6 - bright))
        & (cr >= 6 + dark / 2)
        & (cr >= (dark - 8 - cb) / 2)
        & (cr <= (220 - cb) / 6)
        & (cr <= 4 / 3 * (12 + bright - cb))
    )
    return inside
