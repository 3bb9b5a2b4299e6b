"""Cheap facts about a frame that every chain records."""

import cv2
import numpy as np

from classifiers.pixels import Pixels
from classifiers.skin.ycbcr import skin_mask

_SAMPLE_SIDE = 64
_BLANK_RANGE = 4
"""Levels out of 255: the ripple that compression leaves on a flat colour."""
_GRAPHIC_COLOURS = 8
_GRAPHIC_SHARE = 0.9
_DETAIL_SIDE = 96
_BLURRED_DETAIL = 0.42
"""The sharpest detail, in standard deviations of the whole picture's brightness."""
_FLAT_LINES = 0.6
_MOSAIC_LINES = 6


def is_blank(rgb: Pixels) -> bool:
    if np.ptp(rgb[::16, ::16, 1]) > _BLANK_RANGE:
        return False
    return all(np.ptp(rgb[..., channel]) <= _BLANK_RANGE for channel in range(3))


def skin_share(rgb: Pixels) -> float:
    mask = skin_mask(_sample(rgb))
    return float(np.count_nonzero(mask) / mask.size)


def is_graphic(rgb: Pixels) -> bool:
    """Whether a few flat shades cover nearly everything, as in a logo, an icon or a placeholder."""
    grey = cv2.cvtColor(_sample(rgb), cv2.COLOR_RGB2GRAY)
    counts = np.sort(np.bincount(grey.ravel(), minlength=256))
    return bool(counts[-_GRAPHIC_COLOURS:].sum() >= _GRAPHIC_SHARE * grey.size)


def is_blurred(rgb: Pixels) -> bool:
    """Whether nothing at all is sharp, or it is a mosaic, as in a preview that hides what it shows."""
    small = cv2.resize(rgb, (_DETAIL_SIDE, _DETAIL_SIDE), interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    detail = np.abs(cv2.Laplacian(grey, cv2.CV_16S)[1:-1, 1:-1]).ravel()
    if np.partition(detail, -_DETAIL_SIDE)[-_DETAIL_SIDE] < _BLURRED_DETAIL * cv2.meanStdDev(grey)[1].item():
        return True
    steps = cv2.absdiff(grey[1:], grey[:-1]).sum(axis=1), cv2.absdiff(grey[:, 1:], grey[:, :-1]).sum(axis=0)
    return all(np.mean(step < 0.2 * np.sort(step)[-_MOSAIC_LINES]) > _FLAT_LINES for step in steps)


def _sample(rgb: Pixels) -> Pixels:
    """An even grid of the frame's own pixels: averaging would invent colours."""
    return np.asarray(
        cv2.resize(rgb, (_SAMPLE_SIDE, _SAMPLE_SIDE), interpolation=cv2.INTER_NEAREST), np.uint8
    )
