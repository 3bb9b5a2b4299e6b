"""The photos that the benchmarks serve: the public data, and for more than that, new cuts of it."""

import random
import shutil
from pathlib import Path

from PIL import Image, ImageOps

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SETS = ("photos", "skin/fashion/images", "faces/portraits", "faces/groups")
_SUFFIXES = (".jpg", ".jpeg", ".png")


def public_photos() -> list[Path]:
    """About 2,100, half of them of people, in a fixed shuffled order."""
    paths = sorted(
        path for name in SETS for path in (DATA / name).rglob("*") if path.suffix.lower() in _SUFFIXES
    )
    if not paths:
        raise SystemExit(f"The benchmarks need the public data in {DATA}.")
    random.Random(0).shuffle(paths)
    return paths


def write_photos(folder: Path, count: int | None = None, *, fresh: bool = False) -> list[str]:
    """Fill the folder with photos of distinct bytes, and return their names.

    Beyond the public ones, and all of them if `fresh`, they are mirrored, cut and coded anew.
    """
    originals = public_photos()
    folder.mkdir(parents=True, exist_ok=True)
    names = []
    for number in range(count or len(originals)):
        original = originals[number % len(originals)]
        if number < len(originals) and not fresh:
            names.append(f"{number}{original.suffix.lower()}")
            shutil.copyfile(original, folder / names[-1])
        else:
            names.append(f"{number}.jpg")
            new_cut(original, number).save(folder / names[-1], quality=90, comment=str(number))
    return names


def new_cut(path: Path, seed: int) -> Image.Image:
    chance = random.Random(seed)
    with Image.open(path) as photo:
        left, top, right, bottom = (int(chance.uniform(0, 0.08) * side) for side in photo.size * 2)
        return ImageOps.mirror(
            photo.convert("RGB").crop((left, top, photo.width - right, photo.height - bottom))
        )
