"""From a picture to Park's two measurements, and from those to a score."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers.decode import Picture
from classifiers.park.critical import LABEL, CriticalValues
from classifiers.park.interest import HEIGHT, WIDTH, image_of_interest, is_acceptable
from classifiers.park.quantisation import compress, quantise, similarity
from classifiers.park.texture import region_smoothness
from classifiers.pixels import Pixels, resize
from classifiers.skin.ycbcr import skin_mask
from classifiers.stages import Finding, PerPictureStage


@dataclass(frozen=True)
class Measurement:
    interest: NDArray[np.bool_]
    acceptable: bool
    """Whether the other two figures describe the image of interest rather than the whole picture."""
    skin_ratio: float
    smoothness: float


def normalise(rgb: Pixels) -> Pixels:
    return resize(rgb, WIDTH, HEIGHT)


def measure(rgb: Pixels, quantised: bool = False) -> Measurement:
    """`quantised` follows the paper in judging a whole picture by its 64 colours, which loses skin tones."""
    small = normalise(rgb)
    interest = image_of_interest(small)
    acceptable = is_acceptable(interest)
    if acceptable:
        region, skin = interest, skin_mask(small)[interest]
    else:
        sample = compress(small)
        region, skin = np.ones_like(interest), skin_mask(quantise(sample) if quantised else sample)
    return Measurement(interest, acceptable, float(skin.mean()), region_smoothness(small, region))


def score(found: Measurement, critical: CriticalValues) -> float:
    """From 0 to 1, and at least 0.5 exactly when both measurements reach their critical values."""
    pairs = (found.skin_ratio, critical.skin_ratio), (found.smoothness, critical.smoothness)
    return min(float(np.interp(value, (0, middle, 1), (0, 0.5, 1))) for value, middle in pairs)


def similarities(first: Pixels, second: Pixels) -> dict[str, float]:
    """How alike two pictures are after each of the paper's steps. It plays no part in the score."""
    one, other = normalise(first), normalise(second)
    return {
        "raw": similarity(one, other),
        "quantised": similarity(quantise(one), quantise(other)),
        "compressed": similarity(compress(quantise(one)), compress(quantise(other))),
    }


@dataclass(frozen=True)
class Park(PerPictureStage):
    critical: CriticalValues
    quantised: bool = False

    def examine_one(self, picture: Picture, *, explain: bool = False) -> Finding:
        measured = (measure(frame, self.quantised) for frame in picture.frames)
        found = max(measured, key=lambda each: score(each, self.critical))
        region = "image of interest" if found.acceptable else "whole picture"
        note = (
            f"{region}: skin ratio {found.skin_ratio:.2f} (critical {self.critical.skin_ratio:.2f}), "
            f"smoothness {found.smoothness:.2f} (critical {self.critical.smoothness:.2f})"
        )
        return Finding({LABEL: score(found, self.critical)}, note)
