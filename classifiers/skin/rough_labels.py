"""Labels by rule for public photos that come without masks. Doubtful pixels stay unknown.

They are good enough to learn from, not to measure against.
"""

import cv2
import numpy as np

from classifiers.skin.examples import OTHER, SKIN, UNKNOWN, Example
from classifiers.skin.face_colour import FaceColour
from classifiers.skin.pixels import Floats, Mask, Rgb, normalised, planes_of, resized
from classifiers.skin.regions import Regions

_CUT_SIDE = 112


def cheeks(shape: tuple[int, ...]) -> Mask:
    """Where the cheeks are in FairFace's aligned crops."""
    x, y = _unit_grid(shape)
    return np.asarray((np.abs(y - 0.48) < 0.06) & (np.abs(np.abs(x - 0.5) - 0.17) < 0.06))


def label_portrait(rgb: Rgb) -> Example:
    """For an aligned crop: skin is on the head and coloured like the middle of the face."""
    x, y = _unit_grid(rgb.shape)
    head = _head(rgb)
    middle = head & (cheeks(rgb.shape) | ((np.abs(x - 0.5) < 0.06) & (np.abs(y - 0.3) < 0.2)))
    smooth = np.asarray(cv2.blur(rgb, (3, 3)), dtype=np.uint8)
    model = FaceColour.of(smooth[middle])
    colours = normalised(planes_of(smooth))
    distance = model.squared_distance(colours).reshape(head.shape)
    brightness = (colours[2] / model.mean[2].clip(1)).reshape(head.shape)

    eyes = (np.abs(y - 0.26) < 0.09) & (np.abs(np.abs(x - 0.5) - 0.19) < 0.13)
    mouth = np.hypot((x - 0.5) / 0.19, (y - 0.71) / 0.09) < 1
    features = eyes | mouth
    rim = np.hypot((x - 0.5) / 0.33, (y - 0.45) / 0.45) > 1
    warm = smooth[..., 0] > smooth[..., 1]
    skin = (
        head & warm & np.where(features, distance < 5, distance < np.where(rim, 9, 14)) & (brightness > 0.45)
    )
    other = (
        (~head & rim & (distance > 12))
        | (features & ((distance > 16) | (brightness < 0.45)))
        | (rim & ((distance > 60) | (brightness < 0.3)))
    )
    return _example(rgb, skin, other)


def label_hand(rgb: Rgb) -> Example | None:
    """For a hand before a plain background: skin is the largest reddish region. None if that is in doubt."""
    lab = cv2.cvtColor(cv2.blur(rgb, (3, 3)) / np.float32(255), cv2.COLOR_RGB2Lab)
    lightness, a, b = lab.transpose(2, 0, 1)
    hue = np.degrees(np.arctan2(b, a))
    regions = Regions.of((a > 5) & (hue > -10) & (hue < 64) & (lightness > 18))
    skin = regions.labels == regions.areas.argmax()
    other = (a < 3) | (hue < -30) | (hue > 70) | (lightness < 6)
    plain = skin.mean() < 0.55 and np.mean(~skin & ~other) < 0.15
    return _example(rgb, skin, other) if plain else None


def _head(rgb: Rgb) -> Mask:
    """GrabCut, started from an oval."""
    x, y = _unit_grid((_CUT_SIDE, _CUT_SIDE))
    oval = np.hypot((x - 0.5) / 0.36, (y - 0.42) / 0.5) < 1
    states = np.where(oval, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    states[(np.abs(x - 0.5) < 0.1) & (np.abs(y - 0.44) < 0.08)] = cv2.GC_FGD
    cv2.setRNGSeed(0)
    background, foreground = np.zeros((2, 1, 65))
    small = resized(rgb, _CUT_SIDE, _CUT_SIDE)
    cv2.grabCut(small, states, (0, 0, 0, 0), background, foreground, 2, cv2.GC_INIT_WITH_MASK)
    return resized(np.isin(states, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.float32), *rgb.shape[:2]) > 0.5


def _unit_grid(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    y, x = ((np.arange(side, dtype=np.float32) + np.float32(0.5)) / side for side in shape[:2])
    return x[None, :], y[:, None]


def _example(rgb: Rgb, skin: Mask, other: Mask) -> Example:
    return Example(rgb, np.select([skin, other], [SKIN, OTHER], UNKNOWN).astype(np.int8))
