"""Bytes to upright 8-bit RGB frames, no larger than the stages need."""

import importlib
import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageOps

from classifiers.errors import RefusedImageError
from classifiers.pixels import Pixels
from classifiers.results import ImageLimits, Refusal
from classifiers.sniff import VIDEO, file_kind, looks_like_svg

LONG_SIDE = 320
MAX_FRAMES = 8

# ImageLimits takes the place of Pillow's own limit.
Image.MAX_IMAGE_PIXELS = None


@dataclass(frozen=True)
class Picture:
    blob: bytes
    format: str
    width: int
    height: int
    """The upright size of the file's image; the frames are usually smaller."""
    frames: tuple[Pixels, ...]
    """Read-only RGB arrays of shape (rows, columns, 3): one, or up to eight spread over an animation."""


def decode(
    blob: bytes,
    limits: ImageLimits = ImageLimits(),  # noqa: B008 (frozen)
    *,
    long_side: int | None = LONG_SIDE,
    short_side: int = 0,
) -> Picture:
    """Decode by content, or raise RefusedImageError.

    Frames shrink by a whole factor while both sides stay at least as long as asked; they are never enlarged.
    A `long_side` of None keeps the full size.
    """
    kind = file_kind(blob)
    if kind == VIDEO:
        raise RefusedImageError(Refusal.VIDEO, "video is not classified")
    if kind is None:
        if looks_like_svg(blob):
            raise RefusedImageError(Refusal.SVG, "SVG drawings are not classified")
        raise RefusedImageError(Refusal.NOT_AN_IMAGE, "the content is in no known image format")
    _register(kind)
    try:
        with Image.open(io.BytesIO(blob), formats=[kind]) as image:
            width, height = image.size
            if width * height > limits.max_pixels:
                raise RefusedImageError(Refusal.TOO_MANY_PIXELS, f"over max_pixels ({limits.max_pixels:,})")
            if max(width, height) < limits.min_side:
                raise RefusedImageError(Refusal.TOO_SMALL, f"under min_side ({limits.min_side} px)")
            factor = max(1, max(width, height) // long_side) if long_side else 1
            if short_side:
                factor = max(1, min(factor, min(width, height) // short_side))
            image.draft(None, (max(1, width // factor), max(1, height // factor)))
            factor = max(1, factor * image.width // width)
            count = getattr(image, "n_frames", 1)
            frames = []
            for index in sorted({round(i * (count - 1) / (MAX_FRAMES - 1)) for i in range(MAX_FRAMES)}):
                image.seek(index)
                ImageOps.exif_transpose(image, in_place=True)
                frames.append(np.asarray(image.convert("RGB").reduce(factor)))
            return Picture(blob, kind, width, height, tuple(frames))
    except RefusedImageError:
        raise
    except Exception as error:
        raise RefusedImageError(Refusal.CORRUPT_IMAGE, f"damaged {kind}: {error}") from error


@cache
def _register(kind: str) -> None:
    if kind == "HEIF":
        importlib.import_module("pi_heif").register_heif_opener()
    elif kind == "JXL":
        try:
            importlib.import_module("pillow_jxl")
        except ImportError as error:
            raise RefusedImageError(Refusal.UNSUPPORTED_IMAGE, "JPEG XL needs pixsieve[jxl]") from error
