"""What a chain says about one file, and the limits it works within."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

MAX_MISSING_SHARE = 0.1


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
    """Where only a single picture will do, as in training."""
    ARCHIVE = "archive"
    NO_PICTURES = "no_pictures"
    """A PDF of text alone, or a media file of sound alone."""
    CORRUPT_VIDEO = "corrupt_video"
    UNSUPPORTED_VIDEO = "unsupported_video"
    CORRUPT_DOCUMENT = "corrupt_document"
    ENCRYPTED = "encrypted"
    TOO_COSTLY = "too_costly"
    """A video or PDF is past a limit of time, memory, pages or transfer."""


class Gap(NamedTuple):
    """Why too much of a file went unseen for it to be clear. A flag on the rest still counts."""

    reason: Refusal
    detail: str


def gap_of(missing_share: float, reason: Refusal, detail: str) -> Gap | None:
    return Gap(reason, detail) if missing_share > MAX_MISSING_SHARE else None


def with_sum(scores: Mapping[str, float], labels: Sequence[str]) -> Mapping[str, float]:
    """One frame's scores, and under a name such as `porn+hentai` the sum of these labels of one softmax.

    Once frames are merged, nobody can tell any more which labels scored together.
    """
    if len(labels) < 2:
        return scores
    return {"+".join(labels): min(1.0, sum(scores[label] for label in labels)), **scores}


class Place(NamedTuple):
    """Where in a video or a PDF a frame is."""

    second: float | None = None
    page: int | None = None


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
    blurred: bool = False
    """Blurred or pixelated, like a preview that hides what it shows."""
    gap: Gap | None = None
    places: Mapping[str, Place] | None = None
    """Of a video or a PDF: for each label, the frame that scored highest."""


@dataclass(frozen=True)
class Refused:
    reason: Refusal
    detail: str
