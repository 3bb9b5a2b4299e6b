"""Bytes to upright 8-bit RGB frames, no larger than the stages need."""

import math
import warnings
from dataclasses import dataclass, field

import numpy as np

from classifiers.errors import RefusedImageError
from classifiers.evidence import is_blank
from classifiers.formats.flatten import band_rows, flatten
from classifiers.formats.readers import MAX_ANIMATION_FRAMES, MAX_FRAMES, read_frames
from classifiers.pixels import Pixels
from classifiers.results import Gap, ImageLimits, Refusal, gap_of
from classifiers.sniff import ARCHIVE, PDF, PLAYLIST, VIDEO, file_kind, looks_like_svg

LONG_SIDE = 320
STRIP_ASPECT = 2
"""A picture more elongated than this is a strip, and keeps enough of its short side to be tiled."""
_STRIP_SHORT_SIDE = 240
_MAX_FRAME_PIXELS = 4_000_000
_MAX_SIDE = 1 << 20
_QUARTER_TURNS = {3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}
_MIRRORED = (2, 4, 5, 7)

# Odd metadata is everywhere on the web, and is no concern of whoever reads a scan's output.
warnings.filterwarnings("ignore", module=r"PIL\.|pillow_jxl\.")


@dataclass(frozen=True)
class Picture:
    blob: bytes = field(repr=False)
    format: str
    width: int
    height: int
    """The upright size of the file's image; the frames are usually smaller."""
    frames: tuple[Pixels, ...]
    """Read-only RGB arrays of shape (rows, columns, 3): one, or up to eight spread over an animation."""
    limits: ImageLimits = field(default_factory=ImageLimits)
    """What it was decoded under, for a stage that decodes it again in more detail."""
    gap: Gap | None = None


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
    kind = _image_kind(blob)

    def admit(width: int, height: int, bytes_per_pixel: float, frames: int) -> int:
        _check_cost(kind, width, height, bytes_per_pixel, frames, limits)
        return 1 if long_side is None else _shrink_factor(width, height, long_side, short_side)

    frames, sizes, missing = [], [], 0.0
    try:
        for frame in read_frames(kind, blob, admit):
            missing = max(missing, frame.missing)
            if frame.bands is None:
                continue
            pixels = flatten(frame.bands(band_rows(frame.size[0], frame.factor)), frame.factor)
            if (short := frame.rows - len(pixels)) > 0:
                missing = max(missing, short / frame.rows)
                pixels = np.pad(pixels, ((0, short), (0, 0), (0, 0)))
            frames.append(_upright(pixels, frame.orientation))
            sizes.append(frame.size[::-1] if _QUARTER_TURNS.get(frame.orientation, 0) % 2 else frame.size)
        width, height = max(sizes, key=max)
    except RefusedImageError:
        raise
    except Exception as error:  # The decoders raise nearly every built-in type on damaged input.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise RefusedImageError(Refusal.CORRUPT_IMAGE, f"damaged {kind}: {cause}") from error
    if max(width, height) < limits.min_side:
        raise RefusedImageError(
            Refusal.TOO_SMALL, f"{width}x{height} is under min_side ({limits.min_side} px)"
        )
    gap = gap_of(missing, Refusal.CORRUPT_IMAGE, f"damaged {kind}: {missing:.0%} of the picture is missing")
    if gap and all(map(is_blank, frames)):
        raise RefusedImageError(*gap)
    return Picture(blob, kind, width, height, tuple(frames), limits, gap)


def _image_kind(blob: bytes) -> str:
    kind = file_kind(blob)
    if kind in (VIDEO, PLAYLIST):
        raise RefusedImageError(Refusal.VIDEO, "a video is not a single picture")
    if kind == PDF:
        raise RefusedImageError(Refusal.NOT_AN_IMAGE, "a PDF is not a single picture")
    if kind == ARCHIVE:
        raise RefusedImageError(Refusal.ARCHIVE, "archives are not opened")
    if kind is not None:
        return kind
    if looks_like_svg(blob):
        raise RefusedImageError(Refusal.SVG, "an SVG drawing is not a single picture")
    detail = "the content is in no known image format" if blob else "the file is empty"
    raise RefusedImageError(Refusal.NOT_AN_IMAGE, detail)


def _check_cost(
    kind: str, width: int, height: int, bytes_per_pixel: float, frames: int, limits: ImageLimits
) -> None:
    pixels = width * height
    if pixels > limits.max_pixels:
        excess = f"is over max_pixels ({limits.max_pixels:,})"
    elif max(width, height) > _MAX_SIDE:
        excess = f"has a side over {_MAX_SIDE:,} px"
    elif pixels * bytes_per_pixel > limits.max_decode_bytes:
        excess = f"needs more memory than max_decode_bytes ({limits.max_decode_bytes:,})"
    elif frames > MAX_ANIMATION_FRAMES:
        excess = f"has over {MAX_ANIMATION_FRAMES:,} frames"
    elif pixels * frames > MAX_FRAMES * limits.max_pixels:  # A frame is drawn over all those before it.
        excess = f"in {frames:,} frames is over {MAX_FRAMES} times max_pixels ({limits.max_pixels:,})"
    else:
        return
    raise RefusedImageError(Refusal.TOO_MANY_PIXELS, f"a {width}x{height} {kind} {excess}")


def _shrink_factor(width: int, height: int, long_side: int, short_side: int) -> int:
    short, long = sorted((width, height))
    if long > STRIP_ASPECT * short:
        short_side = max(short_side, _STRIP_SHORT_SIDE)
    factor = min(long // long_side, short // short_side) if short_side else long // long_side
    return max(1, factor, math.ceil(math.sqrt(width * height / _MAX_FRAME_PIXELS)))


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    """Apply an EXIF orientation."""
    if orientation in _MIRRORED:
        pixels = pixels[:, ::-1]
    if orientation in _QUARTER_TURNS:
        pixels = np.rot90(pixels, _QUARTER_TURNS[orientation])
    pixels = np.ascontiguousarray(pixels)
    pixels.flags.writeable = False
    return pixels
