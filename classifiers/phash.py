"""A perceptual hash, for counting resized and recompressed copies of a picture once."""

import cv2
import numpy as np

from classifiers.pixels import Pixels, resize

_SIDE = 32
_FREQUENCIES = 8


def perceptual_hash(rgb: Pixels) -> int:
    """Which of the 8x8 lowest DCT terms of the brightness exceed their median, as a signed 64-bit number."""
    grey = resize(np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8), 4 * _SIDE, 4 * _SIDE)
    small = cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    terms = np.asarray(cv2.dct(small), np.float32)[:_FREQUENCIES, :_FREQUENCIES].ravel()
    median = np.sort(terms)[len(terms) // 2 - 1]
    return int.from_bytes(np.packbits(terms > median).tobytes(), signed=True)
