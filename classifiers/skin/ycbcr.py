"""The skin rule of Garcia and Tziritas (1999): eight planes in YCbCr, as Park et al. (2010) use it."""

from pathlib import Path

import numpy as np

from classifiers.errors import ClassifierError
from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Floats, Mask, Rgb, map_colours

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


def skin_mask(rgb: Rgb) -> Mask:
    """Say which of the sRGB colours (..., 3) are skin (...)."""
    return map_colours(_inside_planes, rgb, np.bool_)


class YCbCr:
    def __init__(self, tables: Path | None = None) -> None:
        if tables is not None:
            raise ClassifierError("The ycbcr method is a fixed rule and takes no tables.")

    def likelihood(self, rgb: Rgb) -> Floats:
        return skin_mask(rgb).astype(np.float32)

    def mask(self, rgb: Rgb) -> Mask:
        return skin_mask(rgb)

    def faces(self, rgb: Rgb) -> list[FaceBox]:
        return []


def _inside_planes(planes: Floats) -> Mask:
    y, cb, cr = _TO_YCBCR @ planes
    # The paper's two cases for the thetas meet at Y = 128, so each theta is one clipped line.
    level = (y + (16 - 128)) / 16
    bright, dark = level.clip(0, 8), level.clip(-8, 0)
    inside: Mask = (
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
