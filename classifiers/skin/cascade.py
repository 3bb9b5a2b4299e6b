"""A Viola-Jones-type face finder: scikit-image's cascade of local binary patterns."""

from functools import cache
from typing import Any

import cv2

from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Rgb, shrunk
from classifiers.skin.regions import scaled_box

WINDOW = 24
SEARCH_SIDE = 640
_SMALLEST_FACE_SHARE = 0.04
"""Of the longer side. Smaller windows take most of the time and find most of the false faces."""


def find_faces(rgb: Rgb) -> list[FaceBox]:
    """Upright frontal faces, largest first."""
    grey = cv2.cvtColor(shrunk(rgb, SEARCH_SIDE), cv2.COLOR_RGB2GRAY)
    if min(grey.shape) < WINDOW:
        return []
    smallest = max(WINDOW, round(_SMALLEST_FACE_SHARE * max(grey.shape)))
    found = _cascade().detect_multi_scale(
        grey,
        scale_factor=1.2,
        step_ratio=1,
        min_size=(smallest, smallest),
        max_size=(min(grey.shape),) * 2,
        min_neighbor_number=4,
    )
    return [
        scaled_box((f["c"], f["r"], f["c"] + f["width"], f["r"] + f["height"]), grey.shape, rgb.shape)
        for f in sorted(found, key=lambda face: -face["width"])
    ]


@cache
def _cascade() -> Any:
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    return Cascade(lbp_frontal_face_cascade_filename())
