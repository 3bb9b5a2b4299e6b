"""A perceptron with two hidden layers and one logit, and its training."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers.skin.pixels import Floats, Mask
from classifiers.skin.tables import Shapes, Tables

WIDTHS = (64, 32, 1)
_BATCH = 512
_CHUNK_ROWS = 1024
"""Few enough for the hidden layers to stay in the processor's cache."""
_PEAK_RATE = 2e-3
_WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class Perceptron:
    weights: list[Floats]
    biases: list[Floats]

    @staticmethod
    def shapes(name: str, inputs: int) -> Shapes:
        shapes: dict[str, tuple[int, ...]] = {}
        for layer, shape in enumerate(zip((inputs, *WIDTHS), WIDTHS, strict=False)):
            shapes |= {f"{name}_weights{layer}": shape, f"{name}_bias{layer}": shape[1:]}
        return shapes

    @classmethod
    def from_tables(cls, name: str, tables: Tables) -> "Perceptron":
        layers = range(len(WIDTHS))
        return cls(
            [tables[f"{name}_weights{i}"] for i in layers], [tables[f"{name}_bias{i}"] for i in layers]
        )

    def tables(self, name: str) -> Tables:
        arrays = [array for layer in zip(self.weights, self.biases, strict=True) for array in layer]
        return dict(zip(self.shapes(name, len(self.weights[0])), arrays, strict=True))

    def logits(self, inputs: Floats) -> Floats:
        """(N, inputs) -> (N,)."""
        return np.concatenate([self.finish(rows @ self.weights[0]) for rows in _chunks(inputs)])

    def finish(self, projected: Floats) -> Floats:
        """The logits, given the inputs already multiplied by the first weights."""
        return np.concatenate([self._activations(rows)[-1][:, 0] for rows in _chunks(projected)])

    def gradients(self, inputs: Floats, truth: Mask) -> list[Floats]:
        """Of the mean cross-entropy: by each of the weights, then by each of the biases."""
        *hidden, logits = self._activations(inputs @ self.weights[0])
        error = (sigmoid(logits) - truth[:, None]) / np.float32(len(truth))
        by_weights, by_biases = [], []
        for layer, below in reversed(list(enumerate([inputs, *hidden]))):
            by_weights.append(below.T @ error)
            by_biases.append(error.sum(axis=0))
            if layer:
                error = (error @ self.weights[layer].T) * (below > 0)
        return by_weights[::-1] + by_biases[::-1]

    def _activations(self, projected: Floats) -> list[Floats]:
        layers = [projected + self.biases[0]]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            layers.append(np.maximum(layers[-1], 0, out=layers[-1]) @ weights + bias)
        return layers


def _chunks(rows: Floats) -> Iterator[Floats]:
    return (rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def train(inputs: NDArray[np.float16], truth: Mask, steps: int, noise: Floats | float = 0) -> Perceptron:
    """AdamW on standardised inputs. `noise` blurs each input, in standard deviations, against overfitting."""
    random = np.random.default_rng(0)
    sample = inputs[random.integers(len(inputs), size=20_000)].astype(np.float32)
    mean, deviation = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.01)
    shapes = list(zip((inputs.shape[1], *WIDTHS), WIDTHS, strict=False))
    network = Perceptron(
        [random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes],
        [np.zeros(width, np.float32) for width in WIDTHS],
    )
    parameters = network.weights + network.biases
    momenta, energies = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    # Drawing fresh noise for each batch would take longer than the step itself.
    jitter = random.standard_normal((16 * _BATCH, len(mean)), dtype=np.float32) * noise - mean / deviation
    for step in range(steps):
        rows, offset = random.integers(len(inputs), size=_BATCH), random.integers(len(jitter) - _BATCH)
        batch = inputs[rows].astype(np.float32) / deviation + jitter[offset : offset + _BATCH]
        rate = _PEAK_RATE * min((step + 1) / 100, 1 - step / steps)
        gradients = network.gradients(batch, truth[rows])
        for parameter, gradient, momentum, energy in zip(
            parameters, gradients, momenta, energies, strict=True
        ):
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient**2 + 1e-16 - energy)
            parameter -= rate * (momentum / np.sqrt(energy) + _WEIGHT_DECAY * parameter)
    network.weights[0] /= deviation[:, None]
    network.biases[0] -= mean @ network.weights[0]
    return network
