"""Array types, colour coordinates and resizing that the skin methods share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Scalar = TypeVar("Scalar", bound=np.generic)

# Small enough for the temporaries to stay in the processor's cache, whatever the image's size.
_CHUNK_PIXELS = 8192


def map_colours(function: Callable[[Floats], NDArray[Any]], rgb: Rgb, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Apply a function of colour planes (3, N) -> (N,) to colours (..., 3), in bounded memory."""
    pixels = rgb.reshape(-1, 3)
    result = np.empty(len(pixels), dtype=dtype)
    for start in range(0, len(pixels), _CHUNK_PIXELS):
        chunk = slice(start, start + _CHUNK_PIXELS)
        result[chunk] = function(planes_of(pixels[chunk]))
    return result.reshape(rgb.shape[:-1])


def planes_of(rgb: Rgb) -> Floats:
    """Colours (..., 3) as the rows R, G and B of a (3, N) array."""
    return rgb.reshape(-1, 3).T.astype(np.float32, order="C")


def normalised(planes: Floats) -> Floats:
    """Rows R, G, B -> rows r, g and base, where base = R + G + B. Black has r = g = 1/3."""
    base = planes[0] + planes[1] + planes[2]
    black = base == 0
    divisor = base + black * np.float32(3)
    return np.stack([(planes[0] + black) / divisor, (planes[1] + black) / divisor, base])


def resized(image: NDArray[Scalar], height: int, width: int) -> NDArray[Scalar]:
    """Area averaging on the way down, bilinear on the way up."""
    import cv2  # Late, because every scan imports this module for the `ycbcr` rule.

    shrinking = height * width < image.shape[0] * image.shape[1]
    how = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cast(NDArray[Scalar], cv2.resize(cast(Any, image), (width, height), interpolation=how))


def shrunk(image: NDArray[Scalar], longest_side: int) -> NDArray[Scalar]:
    """The image itself if it fits, otherwise a copy reduced until it does."""
    height, width = image.shape[:2]
    scale = longest_side / max(height, width)
    if scale >= 1:
        return image
    return resized(image, max(round(height * scale), 1), max(round(width * scale), 1))
