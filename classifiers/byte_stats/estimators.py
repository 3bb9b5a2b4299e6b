"""Two estimates of the distribution of a file's byte values."""

import math
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

FORGETTING = 0.999
_UNIFORM = np.full(256, 1 / 256)
_NEGLIGIBLE_WEIGHT = 1e-18
# bincount widens its input to 64 bits, so a large file is counted in pieces.
_CHUNK_BYTES = 1 << 20


class Estimator(StrEnum):
    MLE = "mle"
    SLWE = "slwe"


def mle(data: bytes) -> NDArray[np.float64]:
    """The maximum-likelihood estimate: each byte value's share of the file."""
    if not data:
        return _UNIFORM.copy()
    values = np.frombuffer(data, dtype=np.uint8)
    counts = np.zeros(256)
    for start in range(0, values.size, _CHUNK_BYTES):
        counts += np.bincount(values[start : start + _CHUNK_BYTES], minlength=256)
    return counts / values.size


def slwe(
    data: bytes, forgetting: float = FORGETTING, previous: NDArray[np.float64] = _UNIFORM
) -> NDArray[np.float64]:
    """The stochastic-learning weak estimate, in closed form. To go on along a stream, pass `previous`."""
    remembered = math.ceil(math.log(_NEGLIGIBLE_WEIGHT, forgetting))
    values = np.frombuffer(data, dtype=np.uint8)[-remembered:]
    weights = (1 - forgetting) * np.exp(math.log(forgetting) * np.arange(values.size - 1, -1, -1))
    return forgetting ** len(data) * previous + np.bincount(values, weights, minlength=256)


def estimate(data: bytes, estimator: Estimator) -> NDArray[np.float64]:
    return mle(data) if estimator is Estimator.MLE else slwe(data)
