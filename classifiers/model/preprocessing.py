"""Turn a frame into the tensor that a model was trained on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MAX_SIDE = 2048


@dataclass(frozen=True)
class Preprocessing:
    """Resize, keep the middle, then normalise. Sizes are (width, height)."""

    size: tuple[int, int]
    resized: tuple[int, int]
    keep_shape: bool
    """Whether the frame is scaled evenly until it covers `resized`, rather than stretched to it."""
    resample: Image.Resampling
    rescale: float
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    bgr: bool = False
    round_margin: bool = False
    """timm rounds half of an odd margin to even; transformers rounds it down."""

    def __post_init__(self) -> None:
        for side, before_crop in zip(self.size, self.resized, strict=True):
            if not isinstance(side, int) or not 0 < side <= before_crop <= MAX_SIDE:
                raise ValueError(f"sizes must be from 1 to {MAX_SIDE}, with the crop inside the image")
        if not all(self.std):
            raise ValueError("a standard deviation is 0")

    def tensor(self, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(height, width, 3). Only the part that is kept is resized, so a thin strip costs no more."""
        whole = np.array([rgb.shape[1], rgb.shape[0]])
        resized = np.array(self.resized)
        if self.keep_shape:
            resized = np.maximum(resized, (whole * (resized / whole).max() + 1e-6).astype(int))
        corner = (np.round if self.round_margin else np.floor)((resized - self.size) / 2)
        left, top = corner * whole / resized
        right, bottom = (corner + self.size) * whole / resized
        image = Image.fromarray(rgb).resize(self.size, self.resample, box=(left, top, right, bottom))
        values = (np.asarray(image) * self.rescale - self.mean) / self.std
        tensor: NDArray[np.float32] = values[..., :: -1 if self.bgr else 1].astype(np.float32)
        return tensor
