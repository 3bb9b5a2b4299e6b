"""Write skin masks as PNG files, replacing nothing but earlier masks."""

import os
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

from PIL import Image, PngImagePlugin

from classifiers.errors import ClassifierError
from classifiers.skin.pixels import Mask

_SIGNATURE = "pixsieve skin"
_HEADER_BYTES = 128


def mask_paths(files: Sequence[Path], folder: Path) -> list[Path]:
    """`folder/<stem>.png` for each file, or `<stem>-2.png` and so on where that name is taken."""
    inputs = {file.resolve() for file in files}
    # Folded, because many file systems take A.png and a.png for one file.
    own_names = {file.stem.casefold() for file in files}
    given: set[str] = set()
    numbers = {stem: count(2) for stem in own_names}
    paths = []
    for file in files:
        numbered = (f"{file.stem}-{number}" for number in numbers[file.stem.casefold()])
        for stem in chain([file.stem], (stem for stem in numbered if stem.casefold() not in own_names)):
            path = folder / f"{stem}.png"
            if stem.casefold() not in given and path.resolve() not in inputs and _replaceable(path):
                break
        given.add(stem.casefold())
        paths.append(path)
    return paths


def write_mask(mask: Mask, path: Path) -> None:
    """8-bit grey, white for skin."""
    signature = PngImagePlugin.PngInfo()
    signature.add_text("Software", _SIGNATURE)
    try:
        Image.fromarray(mask).convert("L").save(path, "PNG", pnginfo=signature)
    except OSError as error:
        raise ClassifierError(f"{path} cannot be written: {error.strerror}.") from error


def _replaceable(path: Path) -> bool:
    if not os.path.lexists(path):
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as existing:
        return f"tEXtSoftware\0{_SIGNATURE}".encode() in existing.read(_HEADER_BYTES)
