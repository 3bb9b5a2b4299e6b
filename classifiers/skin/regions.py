"""Connected regions of a mask."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Mask


@dataclass(frozen=True)
class Regions:
    labels: NDArray[np.int32]
    """(H, W): each pixel's region, 8-connected; 0 is the background."""
    areas: NDArray[np.intp]
    """Pixels by label; the background counts as 0."""

    @classmethod
    def of(cls, mask: Mask) -> "Regions":
        count, found = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
        labels = np.asarray(found, dtype=np.int32)
        return cls(labels, np.bincount(labels[mask], minlength=count))

    def select(self, chosen: Mask) -> Mask:
        """The pixels of the regions chosen by label."""
        return chosen.take(self.labels)


def fill_holes(mask: Mask) -> Mask:
    """Add the background that no 4-connected path joins to the border."""
    framed = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    outside = 2
    cv2.floodFill(framed, None, (0, 0), outside)
    return np.asarray(framed[1:-1, 1:-1] != outside)


def scaled_box(
    edges: tuple[float, float, float, float], found_in: tuple[int, ...], shape: tuple[int, ...]
) -> FaceBox:
    """Carry left, top, right and bottom from an image of one shape to one of another, clipped to it."""
    size = np.array([shape[1], shape[0]] * 2)
    scaled = np.array(edges) * size / ([found_in[1], found_in[0]] * 2)
    return FaceBox(*np.rint(scaled).clip(0, size).astype(int).tolist())
