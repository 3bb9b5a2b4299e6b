"""Labelled pictures on disk: folders of examples, and images paired with their masks."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from classifiers.errors import ClassifierError

IMAGE_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".gif",
        ".heic",
        ".heif",
        ".jfif",
        ".jpeg",
        ".jpg",
        ".jxl",
        ".png",
        ".tif",
        ".tiff",
        ".webp",
    }
)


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
        if path.suffix.lower() in IMAGE_SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not files:
        raise ClassifierError(f"{folder} holds no images.")
    return files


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
    """The upright image (H, W, 3) and its mask (H, W), true for skin."""
    with Image.open(pair.image) as image, Image.open(pair.mask) as drawn:
        rgb = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        mask = np.asarray(drawn.convert("L")) > 127
    if mask.shape != rgb.shape[:2]:
        raise ClassifierError(f"{pair.mask} is not the size of {pair.image}.")
    return rgb, mask
