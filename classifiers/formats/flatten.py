"""Any Pillow mode to the 8-bit RGB that a person sees on a white page."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from classifiers.pixels import Pixels

_BAND_PIXELS = 1 << 20


def band_rows(width: int, factor: int) -> int:
    """Large images are converted a band at a time, so that no second full-size copy exists."""
    return factor * max(1, _BAND_PIXELS // (width * factor))


def image_bands(image: Image.Image, rows: int) -> Iterator[Image.Image]:
    if rows >= image.height:
        yield image
        return
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def flatten(bands: Iterable[Image.Image], factor: int) -> Pixels:
    """Join bands of rows into one RGB array, `factor` times smaller each way."""
    parts = [np.asarray(rgb.reduce(factor) if factor > 1 else rgb) for rgb in map(_as_rgb, bands)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _eight_bit_grey(image)
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(layer, mask=layer)
        return page
    return image if image.mode == "RGB" else image.convert("RGB")


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit picture white."""
    levels = np.asarray(image)
    white = 1 if image.mode == "F" else 65535
    grey = np.rint(np.nan_to_num(levels / white).clip(0, 1) * 255).astype(np.uint8)
    if (transparent := image.info.get("transparency")) is not None:
        grey[levels == transparent] = 255
    return Image.fromarray(grey)
