"""The files behind the pictures: a few hundred photos for each class, and what is drawn from them."""

import io
import os
import random
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFilter, ImageOps
from platformdirs import user_cache_path

from benchmarks.corpus import DATA
from benchmarks.sites.pictures import Kind, Picture

CACHE = user_cache_path("pixsieve-benchmarks") / "site-pictures.zip"
SPRITE_COLUMNS, SPRITE_CELLS, SPRITE_CELL_SIDE = 4, 12, 160
_PHOTO_SIDE, _THUMBNAIL_SIDE = 256, 160
_SURELY_FLAGGED, _SURELY_CLEAR = 0.6, 0.3
_DRAWN_OF_A_KIND = 60
_FOLDERS = {
    "flagged": ("faces/portraits",),
    "plain": ("photos/objects", "photos/scenes", "photos/food"),
    "close-up": ("photos/hands",),
}


class Photo(NamedTuple):
    full: bytes
    thumbnail: bytes


class Pool:
    """A fifth of each class serves as ads only, so that no site owns a picture that it also advertises."""

    def __init__(self, flagged: Sequence[Photo], plain: Sequence[Photo], close_ups: Sequence[Photo]) -> None:
        own_flagged, own_plain = len(flagged) * 4 // 5, len(plain) * 4 // 5
        self._photos = {
            Kind.ADULT: flagged[:own_flagged],
            Kind.FALSE_ALARM: flagged[:own_flagged],
            Kind.ADULT_AD: flagged[own_flagged:],
            Kind.PLAIN: plain[:own_plain],
            Kind.PLAIN_AD: plain[own_plain:],
            Kind.CLOSE_UP: [*close_ups, *plain[: own_plain // 2]],
        }
        self._drawn: dict[tuple[Kind, int], bytes] = {}

    @classmethod
    def of(cls, flagged: Sequence[bytes], plain: Sequence[bytes]) -> "Pool":
        """From files whose outcome the caller knows. Each serves as its own thumbnail."""
        return cls([Photo(file, file) for file in flagged], [Photo(file, file) for file in plain], [])

    def file(self, picture: Picture) -> bytes:
        if photos := self._photos.get(picture.kind):
            photo = photos[picture.serial % len(photos)]
            return photo.thumbnail if picture.thumbnail else photo.full
        key = (picture.kind, picture.serial % _DRAWN_OF_A_KIND)
        if key not in self._drawn:
            self._drawn[key] = self._draw(*key)
        return self._drawn[key]

    def _open(self, kind: Kind, serial: int) -> Image.Image:
        return Image.open(io.BytesIO(self.file(Picture(kind, serial)))).convert("RGB")

    def _draw(self, kind: Kind, serial: int) -> bytes:
        if kind is Kind.BLURRED:
            photo = self._open(Kind.ADULT, serial)
            return _saved(photo.filter(ImageFilter.GaussianBlur(max(photo.size) / 10)))
        if kind in (Kind.LOGO, Kind.ICON):
            return _saved(_logo(serial).resize((240, 80) if kind is Kind.LOGO else (32, 32)), "PNG")
        side, shown = SPRITE_CELL_SIDE, Kind.ADULT if kind is Kind.ADULT_SPRITE else Kind.PLAIN
        sheet = Image.new("RGB", (side * SPRITE_COLUMNS, side * SPRITE_CELLS // SPRITE_COLUMNS))
        for cell in range(SPRITE_CELLS):
            photo = ImageOps.fit(self._open(shown, serial * SPRITE_CELLS + cell), (side, side))
            sheet.paste(photo, (cell % SPRITE_COLUMNS * side, cell // SPRITE_COLUMNS * side))
        return _saved(sheet)


def _logo(serial: int) -> Image.Image:
    chance = random.Random(serial)
    logo, colour = Image.new("RGB", (240, 80), "white"), tuple(chance.choices(range(160), k=3))
    pen = ImageDraw.Draw(logo)
    pen.regular_polygon((40, 40, 32), chance.randint(3, 8), fill=colour)
    pen.text((84, 20), "".join(chance.choices("BDEKLMNRSTVZ", k=5)), colour, font_size=36)
    return logo


def _saved(image: Image.Image, format: str = "JPEG") -> bytes:
    file = io.BytesIO()
    image.save(file, format, quality=80)
    return file.getvalue()


def public_pool(data: Path = DATA, cache: Path = CACHE) -> Pool:
    """The public photos on which the real model is sure at both sizes. They are picked on first use."""
    if not cache.exists():
        _pick(data, cache)
    with zipfile.ZipFile(cache) as archive:
        names = archive.namelist()
        classes = [
            [
                Photo(archive.read(name), archive.read(f"small/{name}"))
                for name in names
                if name.startswith(f"{label}/")
            ]
            for label in _FOLDERS
        ]
    return Pool(*classes)


def _pick(data: Path, cache: Path) -> None:
    from classifiers.chain import load_chain
    from classifiers.results import Scored
    from classifiers.spec import resolve_chain

    if not data.is_dir():
        raise SystemExit(f"The benchmark needs the public data in {data}.")
    cache.parent.mkdir(parents=True, exist_ok=True)
    chain = load_chain(resolve_chain(), cache_dir=cache.parent)
    draft = cache.with_suffix(f".{os.getpid()}")
    with zipfile.ZipFile(draft, "w") as archive:
        for label, folders in _FOLDERS.items():
            paths = sorted(path for name in folders for path in (data / name).rglob("*") if path.is_file())
            random.Random(0).shuffle(paths)
            for number, path in enumerate(paths):
                original = Image.open(path).convert("RGB")
                photo = Photo(
                    *(_saved(ImageOps.contain(original, (n, n))) for n in (_PHOTO_SIDE, _THUMBNAIL_SIDE))
                )
                if all(
                    isinstance(result, Scored)
                    and not result.graphic
                    and _is_sure(label, result.scores["face"])
                    for result in chain.classify(list(photo))
                ):
                    archive.writestr(f"{label}/{number}.jpg", photo.full)
                    archive.writestr(f"small/{label}/{number}.jpg", photo.thumbnail)
    draft.replace(cache)


def _is_sure(label: str, face_score: float) -> bool:
    return face_score > _SURELY_FLAGGED if label == "flagged" else face_score < _SURELY_CLEAR
