"""Labelled pictures on disk: folders of examples, and images paired with their masks."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from classifiers.decode import LONG_SIDE, Picture, decode
from classifiers.errors import ClassifierError, RefusedImageError
from classifiers.results import ImageLimits
from classifiers.sniff import HEAD_BYTES, IMAGE_KINDS, file_kind


@dataclass(frozen=True)
class MaskPair:
    image: Path
    mask: Path
    group: str
    """The image's subfolder, for breakdowns."""


def image_files(folder: Path) -> list[Path]:
    """The images in a folder and below it, sorted. Hidden files and folders are left out."""
    if not folder.is_dir():
        raise ClassifierError(f"{folder} is not a folder.")
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and _is_image(path)
    )
    if not files:
        raise ClassifierError(f"{folder} holds no images.")
    return files


def _is_image(path: Path) -> bool:
    """By its name too, so that a damaged example is reported and not passed over."""
    named = Image.registered_extensions().get(path.suffix.lower())
    return named in IMAGE_KINDS or file_kind(read_file(path, HEAD_BYTES)) in IMAGE_KINDS


def subfolder(path: Path, root: Path) -> str:
    """The first folder below `root` on the way to `path`, or "." for a file directly in it."""
    parts = path.relative_to(root).parts
    return parts[0] if len(parts) > 1 else "."


def is_held_out(path: Path) -> bool:
    """Whether a file belongs to the half kept from fitting. Adding files moves no other file."""
    return zlib.crc32(path.stem.encode(errors="surrogateescape")) % 1000 >= 500


def mask_pairs(images: Path, masks: Path) -> list[MaskPair]:
    """Pair each image with the mask that has the same relative path, whatever its extension."""
    mask_by_name = {mask.relative_to(masks).with_suffix(""): mask for mask in image_files(masks)}
    pairs = []
    for image in image_files(images):
        name = image.relative_to(images).with_suffix("")
        if name not in mask_by_name:
            raise ClassifierError(f"{image} has no mask: expected {masks / name}.png.")
        pairs.append(MaskPair(image, mask_by_name[name], subfolder(image, images)))
    return pairs


def read_pair(pair: MaskPair) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """The upright image (H, W, 3) and its mask (H, W), true for skin: white, or 1 in a mask of 0s and 1s."""
    rgb, drawn = (read_picture(path, long_side=None).frames[0] for path in (pair.image, pair.mask))
    if drawn.shape != rgb.shape:
        sizes = [f"{pixels.shape[1]}x{pixels.shape[0]}" for pixels in (drawn, rgb)]
        raise ClassifierError(f"The mask {pair.mask} is {sizes[0]}, but its image is {sizes[1]}.")
    level = np.maximum(np.maximum(drawn[..., 0], drawn[..., 1]), drawn[..., 2])
    return rgb, level > (0 if level.max() == 1 else 127)


def read_file(path: Path, max_bytes: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(max_bytes)
    except OSError as error:
        raise ClassifierError(f"{path} cannot be read: {error.strerror}.") from error


def read_picture(path: Path, long_side: int | None = LONG_SIDE) -> Picture:
    """Decode a file however small it is, naming it in any error."""
    try:
        picture = decode(read_file(path), ImageLimits(min_side=1), long_side=long_side)
    except RefusedImageError as error:
        raise ClassifierError(f"{path} cannot be used: {error}.") from error
    if picture.gap:
        raise ClassifierError(f"{path} cannot be used: {picture.gap.detail}.")
    return picture


def pictures(paths: Sequence[Path]) -> Iterator[Picture]:
    """Each of these files, and each image in these folders, as a chain would see it."""
    if not paths:
        raise ClassifierError("Training needs at least one image of each kind.")
    for path in paths:
        yield from map(read_picture, [path] if path.is_file() else image_files(path))
