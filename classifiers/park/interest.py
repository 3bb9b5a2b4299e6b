"""The image of interest: the colour cluster that best fills the middle of the picture."""

import numpy as np
from numpy.typing import NDArray

from classifiers.park.clusters import cluster_colours, luma_thousandths

WIDTH, HEIGHT = 192, 128
BINARISATION_LEVEL = 0.09
ACCEPTABLE_SHARE = 0.4
_RING_WEIGHTS = (1, 1, 0.7, 0.5, 0)
_CORNER_WEIGHT = -2


def weighting_mask() -> NDArray[np.float32]:
    """Pixel weights (128, 192): a 9x9 grid whose rings fade outwards and whose corners count against."""
    rows = np.abs(9 * np.arange(HEIGHT) // HEIGHT - 4)[:, None]
    columns = np.abs(9 * np.arange(WIDTH) // WIDTH - 4)[None, :]
    weights = np.array(_RING_WEIGHTS, dtype=np.float32)[np.maximum(rows, columns)]
    weights[np.minimum(rows, columns) == 4] = _CORNER_WEIGHT
    return weights


_WEIGHTS = weighting_mask().ravel()


def image_of_interest(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The mask of the best-scoring cluster of a (128, 192, 3) image; empty if the image is all dark."""
    masks = cluster_colours(rgb) & (luma_thousandths(rgb) > round(BINARISATION_LEVEL * 255_000))
    flat = masks.reshape(len(masks), -1)
    scores = np.where(flat.any(axis=1), flat.astype(np.float32) @ _WEIGHTS, -np.inf)
    best: NDArray[np.bool_] = masks[np.argmax(scores)]
    return best


def is_acceptable(interest: NDArray[np.bool_]) -> bool:
    return bool(np.count_nonzero(interest) >= ACCEPTABLE_SHARE * interest.size)
