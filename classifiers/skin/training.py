"""Fit a skin method to a user's images and masks."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from classifiers.datasets import MaskPair, mask_pairs, read_pair
from classifiers.skin import adaptive, chroma, histogram
from classifiers.skin.examples import Example
from classifiers.skin.fusion import fitting
from classifiers.skin.pixels import shrunk
from classifiers.skin.tables import Tables, save_tables

FITS: dict[str, Callable[[Sequence[Example]], Tables]] = {
    "histogram": histogram.fit,
    "chroma": chroma.fit,
    "adaptive": adaptive.fit,
    "best": fitting.fit,
}
EXAMPLE_SIDE = 864
MAX_EXAMPLES = 2000
"""The examples are held in memory, at about 2 MB each."""


def train(method: str, images: Path, masks: Path, out: Path) -> tuple[Path, int]:
    """Write `out/<method>.npz`. Returns it and how many pairs were used: a larger set is thinned evenly."""
    pairs = mask_pairs(images, masks)
    chosen = np.linspace(0, len(pairs) - 1, min(len(pairs), MAX_EXAMPLES)).round().astype(int)
    examples = [read_example(pairs[index]) for index in chosen]
    return save_tables(method, out, FITS[method](examples)), len(examples)


def read_example(pair: MaskPair) -> Example:
    rgb, skin = read_pair(pair)
    labels = shrunk(skin * np.uint8(255), EXAMPLE_SIDE) > 127
    return Example(shrunk(rgb, EXAMPLE_SIDE), labels.astype(np.int8))
