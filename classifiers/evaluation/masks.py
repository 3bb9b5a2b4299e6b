"""Measure a skin method against masks, pixel by pixel."""

import time
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from classifiers.datasets import MaskPair, read_pair
from classifiers.evaluation.metrics import Confusion, Roc
from classifiers.evaluation.outcome import STEPS, Evaluation
from classifiers.skin.methods import SkinMethod


def evaluate_masks(method: SkinMethod, pairs: Iterable[MaskPair]) -> Evaluation:
    """The counts are those of the method's masks; the curve is that of its likelihood."""
    groups: dict[str, Confusion] = defaultdict(Confusion)
    skin, other = np.zeros((2, STEPS + 1), dtype=np.int64)
    images, seconds = 0, 0.0
    for pair in pairs:
        rgb, truth = read_pair(pair)
        started = time.process_time()
        mask = method.mask(rgb)
        seconds += time.process_time() - started
        images += 1
        groups[pair.group] += Confusion.of(mask, truth)
        levels = (method.likelihood(rgb) * STEPS).astype(np.uint16)
        skin += np.bincount(levels[truth], minlength=STEPS + 1)
        other += np.bincount(levels[~truth], minlength=STEPS + 1)
    return Evaluation(dict(groups), Roc.of_counts(np.arange(STEPS + 1) / STEPS, skin, other), images, seconds)
