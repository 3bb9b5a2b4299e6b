"""Open each format, say what decoding it will cost, and hand over its rows."""

import importlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from classifiers.errors import RefusedImageError
from classifiers.formats import gif, jpeg, jxl, png
from classifiers.formats.flatten import image_bands
from classifiers.results import Refusal

MAX_FRAMES = 8
MAX_ANIMATION_FRAMES = 20_000

_LARGE_PIXELS = 4_000_000
"""From here on, a still PNG or WebP takes a path that needs less memory than Pillow's."""
_BYTES_PER_PIXEL = {
    "BMP": 4,
    "PNG": 4,
    "TIFF": 8,
    "GIF": 4,
    "AVIF": 10,
    "AVIF with alpha": 14,
    "WEBP": 16,
    "HEIF": 5,
    "JXL": 10,
}
"""The decoders' peak memory, rounded up."""
_ANIMATION_BYTES_PER_PIXEL = 18

# ImageLimits takes the place of Pillow's own limit.
Image.MAX_IMAGE_PIXELS = None
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

Admit = Callable[[int, int, float, int], int]
"""Given a width, a height, bytes of memory per pixel and a number of frames to decode: raises
RefusedImageError past a limit, or returns the whole factor by which the image may shrink."""


@dataclass(frozen=True)
class Frame:
    size: tuple[int, int]
    """As stored, before the orientation is applied."""
    orientation: int
    factor: int
    """What is left to shrink by, after any reduction in the decoder."""
    bands: Callable[[int], Iterator[Image.Image]]
    """Decodes the frame in bands of so many rows."""


def read_frames(kind: str, blob: bytes, admit: Admit) -> Iterator[Frame]:
    """Each frame must be used before the next is asked for."""
    return _READERS.get(kind, partial(_read_with_pillow, kind))(blob, admit)


def _spread(count: int) -> list[int]:
    return sorted({round(step * (count - 1) / (MAX_FRAMES - 1)) for step in range(MAX_FRAMES)})


def _open(kind: str, blob: bytes) -> Image.Image:
    _load_plugin(kind)
    try:
        return Image.open(io.BytesIO(blob), formats=[kind])
    except UnidentifiedImageError:
        if kind == "JPEG" and jpeg.has_deep_samples(blob):
            raise RefusedImageError(
                Refusal.UNSUPPORTED_IMAGE, "JPEG of over 8 bits is not supported"
            ) from None
        raise ValueError("its header cannot be read") from None


def _load_plugin(kind: str) -> None:
    """Only the one that is needed: left to itself, Pillow imports about fifty."""
    if kind not in Image.OPEN:
        name = "WebP" if kind == "WEBP" else kind.capitalize()
        importlib.import_module(f"PIL.{name}ImagePlugin")


def _orientation(image: Image.Image) -> int:
    try:
        exif = Image.Exif()
        exif.load(image.info.get("exif", b""))
        return int(exif.get(ExifTags.Base.Orientation, 1))
    except Exception:  # Viewers show a picture whatever is wrong with its metadata.
        return 1


def _read_with_pillow(kind: str, blob: bytes, admit: Admit) -> Iterator[Frame]:
    image = _open(kind, blob)
    count = getattr(image, "n_frames", 1)
    cost = _BYTES_PER_PIXEL[kind] / (4 if image.mode in ("1", "L", "P") else 1)
    if kind == "AVIF" and image.mode == "RGBA":
        cost = _BYTES_PER_PIXEL["AVIF with alpha"]
    if count > 1 and kind != "TIFF":
        admit(*image.size, _ANIMATION_BYTES_PER_PIXEL, count)
    for index in _spread(count):
        image.seek(index)
        if kind == "TIFF":  # Its pages differ in size, and Pillow turns them upright itself.
            yield Frame(
                image.size, 1, admit(*image.size, _BYTES_PER_PIXEL[kind], 1), partial(image_bands, image)
            )
        else:
            yield Frame(
                image.size, _orientation(image), admit(*image.size, cost, 1), partial(image_bands, image)
            )


def _read_jpeg(blob: bytes, admit: Admit) -> Iterator[Frame]:
    """Only the first image: any others are previews, depth or gain maps that no viewer shows."""
    image = _open("JPEG", blob)
    width, height = image.size
    factor = admit(width, height, jpeg.coefficient_bytes_per_pixel(image), 1)
    scale = next(scale for scale in (8, 4, 2, 1) if scale <= min(factor, width, height))
    image.draft(None, (width // scale, height // scale))
    yield Frame((width, height), _orientation(image), factor // scale, partial(image_bands, image))


def _read_png(blob: bytes, admit: Admit) -> Iterator[Frame]:
    png.check(blob)
    width, height = int.from_bytes(blob[16:20]), int.from_bytes(blob[20:24])
    if width * height > _LARGE_PIXELS:
        # Opening an animation already allocates a canvas.
        animated = b"acTL" in blob[: blob.find(b"IDAT")]
        factor = admit(width, height, _ANIMATION_BYTES_PER_PIXEL if animated else 0, 1)
        image = _open("PNG", blob)
        if png.can_stream(image, blob):
            yield Frame(image.size, _orientation(image), factor, partial(png.bands, image, blob))
            return
    yield from _read_with_pillow("PNG", blob, admit)


def _read_gif(blob: bytes, admit: Admit) -> Iterator[Frame]:
    width, height, count = gif.survey(blob, MAX_ANIMATION_FRAMES)
    admit(width, height, _ANIMATION_BYTES_PER_PIXEL if count > 1 else 2, count)
    yield from _read_with_pillow("GIF", blob, admit)


def _read_webp(blob: bytes, admit: Admit) -> Iterator[Frame]:
    image = _open("WEBP", blob)
    if image.width * image.height <= _LARGE_PIXELS or getattr(image, "is_animated", False):
        yield from _read_with_pillow("WEBP", blob, admit)
        return
    factor = admit(*image.size, 6 if blob[12:16] == b"VP8 " else 9, 1)
    pixels = cv2.imdecode(np.frombuffer(blob, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixel data cannot be read")
    mode, order = ("RGB", "BGR") if pixels.shape[2] == 3 else ("RGBA", "BGRA")
    bands = partial(_buffer_bands, pixels.data.cast("B"), image.size, mode, order, pixels.strides[0])
    yield Frame(image.size, _orientation(image), factor, bands)


def _read_heif(blob: bytes, admit: Admit) -> Iterator[Frame]:
    """The primary image, which libheif turns upright."""
    import pi_heif

    heif = pi_heif.open_heif(blob, remove_stride=False)
    deep = heif.info["bit_depth"] > 8 or heif.info.get("chroma") == 444
    width, height = heif.size
    factor = admit(width, height, _BYTES_PER_PIXEL["HEIF"] * (2 if deep else 1), 1)
    data = memoryview(heif.data)
    yield Frame(
        heif.size, 1, factor, partial(_buffer_bands, data, heif.size, heif.mode, heif.mode, heif.stride)
    )


def _read_jxl(blob: bytes, admit: Admit) -> Iterator[Frame]:
    try:
        importlib.import_module("pillow_jxl")
    except ImportError:
        raise RefusedImageError(
            Refusal.UNSUPPORTED_IMAGE, "JPEG XL needs the `jxl` extra: pip install 'pixsieve[jxl]'"
        ) from None
    factor = admit(*jxl.read_size(blob), _BYTES_PER_PIXEL["JXL"], 1)
    image = _open("JXL", blob)
    yield Frame(image.size, 1, factor, partial(image_bands, image))


def _buffer_bands(
    data: memoryview, size: tuple[int, int], mode: str, order: str, stride: int, rows: int
) -> Iterator[Image.Image]:
    width, height = size
    for top in range(0, height, rows):
        count = min(rows, height - top)
        band = bytes(data[top * stride : (top + count) * stride])
        yield Image.frombytes(mode, (width, count), band, "raw", order, stride)


_READERS = {
    "JPEG": _read_jpeg,
    "PNG": _read_png,
    "GIF": _read_gif,
    "WEBP": _read_webp,
    "HEIF": _read_heif,
    "JXL": _read_jxl,
}
