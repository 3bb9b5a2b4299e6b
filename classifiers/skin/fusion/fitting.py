"""Fit the two networks of the `best` method."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from classifiers.skin.examples import SKIN, Example, draw_colours, draw_pixels
from classifiers.skin.fusion import cues, perceptron
from classifiers.skin.fusion.augment import skin_tones, varied
from classifiers.skin.fusion.backbone import look
from classifiers.skin.fusion.method import FINE_SIDE, second_inputs
from classifiers.skin.fusion.perceptron import Perceptron
from classifiers.skin.pixels import Floats, Mask
from classifiers.skin.tables import Tables

Samples = tuple[NDArray[np.float16], Mask]

_FIRST_FRAME = (288, 288)
_SECOND_FRAME = (FINE_SIDE, 384)
_CONTEXT_NOISE = 0.5


def fit(examples: Sequence[Example], tones: Floats | None = None) -> Tables:
    """`tones` (N, 3) are the colours that skin is repainted in; by default, those of the examples."""
    draw_colours(examples)  # Refuses masks without skin before the long part.
    tones = skin_tones(examples) if tones is None else tones
    first = fit_first(examples, tones, min(12 * len(examples), 6000))
    second = fit_second(first, examples, tones, min(2 * len(examples), 600))
    return first.tables("first") | second.tables("second")


def fit_first(examples: Sequence[Example], tones: Floats, frames: int) -> Perceptron:
    inputs, truth = first_samples(examples, tones, frames)
    noise = np.where(np.arange(inputs.shape[1]) < cues.APPEARANCE_CUES, 0, _CONTEXT_NOISE).astype(np.float32)
    return perceptron.train(inputs, truth, 300 + 2 * frames, noise)


def fit_second(first: Perceptron, examples: Sequence[Example], tones: Floats, frames: int) -> Perceptron:
    return perceptron.train(*second_samples(first, examples, tones, frames), 300 + 10 * frames)


def first_samples(examples: Sequence[Example], tones: Floats, frames: int) -> Samples:
    random = np.random.default_rng(1)
    inputs, truth = [], []
    for frame in _frames(examples, tones, frames, _FIRST_FRAME, random):
        positions = draw_pixels(frame, 250, random)
        y, x = np.divmod(positions, _FIRST_FRAME[1])
        context = [enlarged_at(layer, y, x, frame.labels.shape) for layer in look(frame.rgb).maps]
        inputs.append(np.hstack([cues.appearance(frame.rgb)[y, x], *context]).astype(np.float16))
        truth.append(frame.labels[y, x] == SKIN)
    return np.concatenate(inputs), np.concatenate(truth)


def second_samples(first: Perceptron, examples: Sequence[Example], tones: Floats, frames: int) -> Samples:
    random = np.random.default_rng(2)
    inputs, truth = [], []
    for frame in _frames(examples, tones, frames, _SECOND_FRAME, random):
        y, x = np.divmod(draw_pixels(frame, 2000, random), _SECOND_FRAME[1])
        inputs.append(second_inputs(first, frame.rgb)[y, x].astype(np.float16))
        truth.append(frame.labels[y, x] == SKIN)
    return np.concatenate(inputs), np.concatenate(truth)


def _frames(
    examples: Sequence[Example],
    tones: Floats,
    count: int,
    shape: tuple[int, int],
    random: np.random.Generator,
) -> Iterator[Example]:
    for index in np.resize(random.permutation(len(examples)), count).tolist():
        yield varied(examples[index], shape, tones, random)


def enlarged_at(layer: Floats, y: NDArray[np.intp], x: NDArray[np.intp], shape: tuple[int, ...]) -> Floats:
    """The values (N, channels) that `layer` would have at these pixels if it were enlarged to `shape`."""
    last = np.array(layer.shape[:2])[:, None] - 1
    points = ((np.stack([y, x]) + 0.5) * layer.shape[0] / shape[0] - 0.5).clip(0, last)
    (top, left), (bottom, right) = np.floor(points).astype(int), np.ceil(points).astype(int)
    down, across = (points % 1).astype(np.float32)[..., None]
    upper = layer[top, left] * (1 - across) + layer[top, right] * across
    lower = layer[bottom, left] * (1 - across) + layer[bottom, right] * across
    return np.asarray(upper * (1 - down) + lower * down)
