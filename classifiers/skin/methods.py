"""The skin methods by name. Importing this module loads none of them."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from classifiers.errors import ClassifierError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_CLASSES = {
    "best": "fusion.method.Best",
    "ycbcr": "ycbcr.YCbCr",
    "histogram": "histogram.Histogram",
    "chroma": "chroma.Chroma",
    "adaptive": "adaptive.Ellipsoid",
    "adaptive-cuboid": "adaptive.Cuboid",
    "adaptive-rules": "adaptive.AdaptiveRules",
}
METHODS = tuple(_CLASSES)
TRAINABLE = ("best", "histogram", "chroma", "adaptive")
"""The adaptive variants share one set of tables."""
DEFAULT_METHOD = "best"


class FaceBox(NamedTuple):
    """In pixels; `right` and `bottom` are just outside."""

    left: int
    top: int
    right: int
    bottom: int


class SkinMethod(Protocol):
    """Every call takes one sRGB image (H, W, 3)."""

    def likelihood(self, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(H, W), from 0 to 1. Only the order is comparable between methods."""

    def mask(self, rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """(H, W), true for skin."""

    def faces(self, rgb: NDArray[np.uint8]) -> list[FaceBox]:
        """Empty when the method finds none, or does not look for faces."""


def load_method(name: str, tables: Path | None = None) -> SkinMethod:
    """`tables` is a folder written by `pixsieve train`; without it the shipped tables are used."""
    if name not in _CLASSES:
        raise ClassifierError(f"There is no skin method {name!r}. Choose from: {', '.join(METHODS)}.")
    module, attribute = _CLASSES[name].rsplit(".", 1)
    method: SkinMethod = getattr(import_module(f"classifiers.skin.{module}"), attribute)(tables)
    return method
