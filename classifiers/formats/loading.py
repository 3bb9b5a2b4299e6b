"""Load as much of a frame as decodes, as a browser does, and measure what did not."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from PIL import Image, ImageFile

_SAMPLE_COLUMNS = 15
"""Of every row: a sample of the rows could miss a whole pass of an interlaced picture."""
DAMAGE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError)


def load(image: ImageFile.ImageFile) -> bool:
    """Whether the decoder met no fault. If it did, the image holds what was drawn up to there."""
    drawn_in_place = bool(image.tile) and image.tile[0].codec_name in ("jpeg", "zip", "gif", "raw")
    try:
        image.load()
    except DAMAGE:
        if not drawn_in_place or image.format in ("WEBP", "AVIF"):
            raise
        if image.tile:
            image.tile = []
            with suppress(*DAMAGE):
                image.load_end()  # lays an animation's frame over those before it
        return False
    return True


def undrawn_share(image: Image.Image, reopen: Callable[[], ImageFile.ImageFile]) -> float:
    """Of a first frame whose `load` met a fault: decoded over another background, only that part differs."""
    seen = _sample(image)
    again = reopen()
    again.load_prepare()
    again.im = Image.frombytes(again.mode, (1, 1), b"\xa5" * 4).resize(again.size).im
    again.load_prepare = lambda: None  # type: ignore[method-assign]
    load(again)
    return float(np.atleast_3d(seen != _sample(again)).any(axis=2).mean())


def _sample(image: Image.Image) -> np.ndarray:
    return np.asarray(image.resize((_SAMPLE_COLUMNS, image.height), Image.Resampling.NEAREST))
