"""The public data sets as examples. Each set of photos is split in two by `is_held_out`."""

from pathlib import Path

import numpy as np

from classifiers.datasets import image_files, is_held_out, mask_pairs, read_picture
from classifiers.skin.examples import OTHER, SKIN, Example
from classifiers.skin.fusion.backbone import look
from classifiers.skin.pixels import Rgb, resized, shrunk
from classifiers.skin.rough_labels import label_hand, label_portrait
from classifiers.skin.training import read_example

SKIN_FREE = ("photos/food", "photos/objects", "photos/scenes")
_PHOTO_SIDE = 512
_MAX_BODY_PART_SCORE = 0.15


def fashion(data: Path, *, held_out: bool) -> list[Example]:
    pairs = mask_pairs(data / "skin/fashion/images", data / "skin/fashion/masks")
    return [read_example(pair) for pair in pairs if is_held_out(pair.image) == held_out]


def head_and_shoulders(full_length: Example) -> Example:
    """A 220x260 crop around the topmost skin, framed like a portrait."""
    y, x = np.nonzero(full_length.labels == SKIN)
    top, left = max(y.min() - 40, 0), max(int(np.median(x[y < y.min() + 60])) - 110, 0)
    window = np.s_[top : top + 260, left : left + 220]
    return Example(full_length.rgb[window].copy(), full_length.labels[window].copy())


def photos(folder: Path, *, held_out: bool) -> list[Rgb]:
    paths = [path for path in image_files(folder) if is_held_out(path) == held_out]
    return [shrunk(read_picture(path, _PHOTO_SIDE).frames[0], _PHOTO_SIDE) for path in paths]


def portraits(data: Path) -> list[Example]:
    return [label_portrait(rgb) for rgb in photos(data / "faces/portraits", held_out=False)]


def hands(data: Path) -> list[Example]:
    return [example for rgb in photos(data / "photos/hands", held_out=False) if (example := label_hand(rgb))]


def without_people(candidates: list[Rgb]) -> list[Example]:
    """The photos in which the detector sees no hint of a person, taken to hold no skin."""
    return [
        Example(rgb, np.full(rgb.shape[:2], OTHER, dtype=np.int8))
        for rgb in candidates
        if look(resized(rgb, 320, 320)).top_score < _MAX_BODY_PART_SCORE
    ]


def swatches(data: Path) -> list[Example]:
    """The SFA patches and the distinct UCI colours, as strips of a hundred 7x7 squares."""
    table = np.unique(np.loadtxt(data / "skin/Skin_NonSkin.txt", dtype=np.uint8), axis=0)
    table = np.random.default_rng(0).permutation(table)[::16]
    squares = np.broadcast_to(table[:, None, None, 2::-1], (len(table), 7, 7, 3))
    with np.load(data / "skin/patches.npz") as sfa:
        sets = [(sfa["skin"], SKIN), (sfa["other"], OTHER)]
    sets += [(squares[table[:, 3] == 1], SKIN), (squares[table[:, 3] != 1], OTHER)]
    strips = [(np.hstack(p[i : i + 100]), label) for p, label in sets for i in range(0, len(p), 100)]
    return [Example(strip, np.full(strip.shape[:2], label, dtype=np.int8)) for strip, label in strips]
