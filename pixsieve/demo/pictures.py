"""The demo's pictures: parts of scikit-image's sample photos, and drawn test cards."""

import io
import random
from collections.abc import Iterator
from itertools import product

from PIL import Image, ImageDraw, ImageFont
from skimage import data

SAMPLES = ("astronaut", "camera", "chelsea", "coffee", "rocket")
CROP_SHARE = 0.55
CARD_PIXELS = 256
CARD_CELLS = 8


def sample_photos() -> Iterator[bytes]:
    """Nine parts of each sample, since one site needs about thirty pictures to be cleared."""
    for name in SAMPLES:
        photo = Image.fromarray(getattr(data, name)())
        width, height = int(photo.width * CROP_SHARE), int(photo.height * CROP_SHARE)
        for column, row in product(range(3), repeat=2):
            left, top = column * (photo.width - width) // 2, row * (photo.height - height) // 2
            yield _jpeg(photo.crop((left, top, left + width, top + height)))


def card(number: int) -> bytes:
    """Coloured squares and a caption. Each number gives a different pattern."""
    chance = random.Random(number)
    cells = Image.frombytes("RGB", (CARD_CELLS, CARD_CELLS), chance.randbytes(3 * CARD_CELLS**2))
    picture = cells.resize((CARD_PIXELS, CARD_PIXELS), Image.Resampling.NEAREST)
    ImageDraw.Draw(picture).text(
        (8, 8),
        f"TEST CARD {number}",
        "white",
        ImageFont.load_default(24),
        stroke_width=2,
        stroke_fill="black",
    )
    return _jpeg(picture)


def _jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()
