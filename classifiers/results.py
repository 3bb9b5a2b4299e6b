"""What a chain says about one file, and the limits it works within."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Refusal(StrEnum):
    """Why a file got no scores. The values are the reason codes that reports show."""

    NOT_AN_IMAGE = "not_an_image"
    CORRUPT_IMAGE = "corrupt_image"
    UNSUPPORTED_IMAGE = "unsupported_image"
    TOO_MANY_PIXELS = "too_many_pixels"
    TOO_SMALL = "too_small"
    BLANK = "blank"
    SVG = "svg"
    VIDEO = "video"


@dataclass(frozen=True)
class ImageLimits:
    max_pixels: int = 120_000_000
    min_side: int = 64
    """An image is skipped when both of its sides are shorter than this many pixels."""
    max_decode_bytes: int = 240 * 2**20
    """The memory that one decoder may need. Ordinary JPEG and PNG need little at any size."""


@dataclass(frozen=True)
class Scored:
    scores: Mapping[str, float]
    """Every label of the chain, from 0 to 1. For an animation, the highest over the frames seen."""
    phash: int
    """A 64-bit perceptual hash, signed so that it fits a database's BIGINT."""
    width: int
    height: int
    skin: float
    """The share of pixels that look like skin."""
    graphic: bool = False
    """A logo, icon or placeholder rather than a picture: being clear says nothing about its site."""


@dataclass(frozen=True)
class Refused:
    reason: Refusal
    detail: str
