"""Open each format, say what decoding it will cost, and hand over its rows."""

import importlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from classifiers.errors import RefusedImageError
from classifiers.formats import avif, gif, ico, jpeg, jxl, png, webp
from classifiers.formats.essence import Essence
from classifiers.formats.flatten import image_bands
from classifiers.formats.loading import DAMAGE, load, undrawn_share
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
class CodedFrame:
    size: tuple[int, int]
    """As stored, before the orientation is applied."""
    orientation: int
    factor: int
    """What is left to shrink by, after any reduction in the decoder."""
    bands: Callable[[int], Iterator[Image.Image]] | None
    """Decodes the frame in bands of so many rows. They stop where the data does. None for a lost frame."""
    missing: float = 0.0
    """The share of the picture that the bands only fill in."""
    scale: int = 1
    """The reduction in the decoder."""

    @property
    def rows(self) -> int:
        """Of the whole frame, once it has shrunk."""
        return self.size[1] // (self.scale * self.factor)


def read_frames(kind: str, blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    """Each frame must be used before the next is asked for."""
    if kind in _READERS:
        return _READERS[kind](blob, admit)
    return _read_with_pillow(kind, Essence(blob), admit)


def _spread(count: int) -> list[int]:
    return sorted({round(step * (count - 1) / (MAX_FRAMES - 1)) for step in range(MAX_FRAMES)})


def _open(kind: str, blob: bytes) -> ImageFile.ImageFile:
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


def _orientation(data: bytes) -> int:
    try:
        exif = Image.Exif()
        exif.load(data)
        return int(exif.get(ExifTags.Base.Orientation, 1))
    except Exception:  # Viewers show a picture whatever is wrong with its metadata.
        return 1


def _read_with_pillow(kind: str, file: Essence, admit: Admit) -> Iterator[CodedFrame]:
    image = _open(kind, file.blob)
    count = file.frames if kind == "GIF" else getattr(image, "n_frames", 1)
    count = min(count, file.frames) if kind == "PNG" else count
    cost = _BYTES_PER_PIXEL[kind] / (4 if image.mode in ("1", "L", "P") and kind != "TIFF" else 1)
    if kind == "AVIF" and image.mode == "RGBA":
        cost = _BYTES_PER_PIXEL["AVIF with alpha"]
    if count > 1 and kind != "TIFF":
        admit(*image.size, _ANIMATION_BYTES_PER_PIXEL, count)
    # Pillow turns a TIFF upright itself, and puts an AVIF's rotation in Exif of its own making.
    orientation = _orientation(image.info.get("exif", b"") if kind == "AVIF" else file.exif)
    shown = None
    for index in _spread(max(count, 1)):
        try:
            image.seek(index)
            size, factor = image.size, admit(*image.size, cost, 1)
            whole = load(image) and not (file.padded and count == 1)
        except DAMAGE:
            if shown is None:
                raise
            # A browser plays an animation up to the frame that is damaged.
            lost = (count - 1 - min(max(image.tell(), shown + 1), index)) / count
            yield CodedFrame(image.size, 1, 1, None, lost)
            return
        if whole or index:
            lost = 0 if whole else (count - 1 - index) / count
        else:
            lost = undrawn_share(image, partial(_open, kind, file.blob))
        yield CodedFrame(size, orientation, factor, partial(image_bands, image), max(lost, file.missing))
        shown = index


def _read_jpeg(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    file = jpeg.essence(blob)
    image = _open("JPEG", file.blob)
    width, height = image.size
    factor = admit(width, height, jpeg.coefficient_bytes_per_pixel(image), 1)
    scale = next(scale for scale in (8, 4, 2, 1) if scale <= min(factor, width, height))

    def reduced(image: ImageFile.ImageFile) -> ImageFile.ImageFile:
        image.draft(None, (width // scale, height // scale))
        return image

    if load(reduced(image)):
        lost = jpeg.filled_share(image, file.blob)
    else:
        lost = undrawn_share(image, lambda: reduced(_open("JPEG", file.blob)))
    bands = partial(image_bands, image)
    yield CodedFrame(
        (width, height), _orientation(file.exif), factor // scale, bands, max(lost, file.missing), scale
    )


def _read_png(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    file = png.essence(blob)
    blob = file.blob
    width, height = int.from_bytes(blob[16:20]), int.from_bytes(blob[20:24])
    if width * height > _LARGE_PIXELS:
        # Opening an animation already allocates a canvas.
        animated = b"acTL" in blob[: blob.find(b"IDAT")]
        factor = admit(width, height, _ANIMATION_BYTES_PER_PIXEL if animated else 0, 1)
        image = _open("PNG", blob)
        if png.can_stream(image, blob):
            yield CodedFrame(image.size, _orientation(file.exif), factor, partial(png.bands, image, blob))
            return
    yield from _read_with_pillow("PNG", file, admit)


def _read_gif(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    width, height, file = gif.survey(blob, MAX_ANIMATION_FRAMES)
    admit(width, height, _ANIMATION_BYTES_PER_PIXEL if file.frames > 1 else 2, file.frames)
    yield from _read_with_pillow("GIF", file, admit)


def _read_avif(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    return _read_with_pillow("AVIF", Essence(avif.without_metadata(blob)), admit)


def _read_ico(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    return read_frames(*ico.largest(blob), admit)


def _read_webp(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    file = webp.essence(blob)
    blob = file.blob
    image = _open("WEBP", blob)
    if image.width * image.height <= _LARGE_PIXELS or getattr(image, "is_animated", False):
        yield from _read_with_pillow("WEBP", file, admit)
        return
    factor = admit(*image.size, 6 if blob[12:16] == b"VP8 " else 9, 1)
    pixels = cv2.imdecode(np.frombuffer(blob, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixel data cannot be read")
    mode, order = ("RGB", "BGR") if pixels.shape[2] == 3 else ("RGBA", "BGRA")
    bands = partial(_buffer_bands, pixels.data.cast("B"), image.size, mode, order, pixels.strides[0])
    yield CodedFrame(image.size, _orientation(file.exif), factor, bands, file.missing)


def _read_heif(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    """The primary image, which libheif turns upright."""
    import pi_heif

    heif = pi_heif.open_heif(avif.without_metadata(blob), remove_stride=False)
    deep = heif.info["bit_depth"] > 8 or heif.info.get("chroma") == 444
    width, height = heif.size
    factor = admit(width, height, _BYTES_PER_PIXEL["HEIF"] * (2 if deep else 1), 1)
    data = memoryview(heif.data)
    yield CodedFrame(
        heif.size, 1, factor, partial(_buffer_bands, data, heif.size, heif.mode, heif.mode, heif.stride)
    )


def _read_jxl(blob: bytes, admit: Admit) -> Iterator[CodedFrame]:
    try:
        importlib.import_module("pillow_jxl")
    except ImportError:
        raise RefusedImageError(
            Refusal.UNSUPPORTED_IMAGE, "JPEG XL needs the `jxl` extra: pip install 'pixsieve[jxl]'"
        ) from None
    factor = admit(*jxl.read_size(blob), _BYTES_PER_PIXEL["JXL"], 1)
    image = _open("JXL", blob)
    yield CodedFrame(image.size, 1, factor, partial(image_bands, image))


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
    "AVIF": _read_avif,
    "ICO": _read_ico,
    "HEIF": _read_heif,
    "JXL": _read_jxl,
}
