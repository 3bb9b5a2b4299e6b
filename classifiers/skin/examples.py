"""What the skin methods are fitted to: pictures with some or all of their pixels labelled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers.errors import ClassifierError
from classifiers.evaluation.metrics import Roc
from classifiers.skin.pixels import Floats, Mask, Rgb

SKIN, OTHER, UNKNOWN = 1, 0, -1
_DRAWS_PER_EXAMPLE = 4000


@dataclass(frozen=True)
class Example:
    rgb: Rgb
    labels: NDArray[np.int8]
    """(H, W): SKIN, OTHER or UNKNOWN."""


def draw_pixels(example: Example, count: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Flat positions of the labelled pixels among `count` random ones."""
    positions = random.integers(example.labels.size, size=count)
    return np.compress(example.labels.ravel()[positions] != UNKNOWN, positions)


def draw_colours(examples: Sequence[Example], prepare: Callable[[Rgb], Rgb] = np.asarray) -> tuple[Rgb, Mask]:
    """Colours (N, 3) and which of them are skin. A large picture counts no more than a small one."""
    random = np.random.default_rng(0)
    colours, labels = [], []
    for example in examples:
        positions = draw_pixels(example, _DRAWS_PER_EXAMPLE, random)
        colours.append(prepare(example.rgb).reshape(-1, 3)[positions])
        labels.append(example.labels.ravel()[positions])
    skin = np.concatenate(labels) == SKIN
    if not skin.any():
        raise ClassifierError("The masks mark too little skin to learn from. Skin must be white.")
    return np.concatenate(colours), skin


def best_threshold(likelihood: Floats, skin: Mask) -> Floats:
    """The threshold with the highest F1."""
    return np.array(Roc.of(likelihood[skin], likelihood[~skin]).best_f1_threshold(), dtype=np.float32)
