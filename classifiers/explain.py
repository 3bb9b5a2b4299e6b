"""One sheet that shows what each method sees in a picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from classifiers.park.pipeline import measure
from classifiers.pixels import Pixels, fit
from classifiers.skin.methods import SkinMethod
from classifiers.skin.regions import Regions
from classifiers.stages import Box

PANEL_SIDE = 480
SMALLEST_REGION = 0.001
"""As a share of the picture."""
_MOST_BOXES = 12
_COLUMNS, _GAP, _CAPTION_HEIGHT, _FONT_SIZE = 3, 12, 26, 15
_NARROWEST_CELL = 360
_PAPER, _INK = "#202124", "#f1f3f4"
_COLOURS = np.array(
    [(240, 228, 66), (86, 180, 233), (0, 200, 140), (255, 130, 40), (230, 140, 200), (150, 120, 255)],
    np.uint8,
)


def draw_sheet(rgb: Pixels, headline: str, method: SkinMethod, boxes: Sequence[Box] | None) -> Image.Image:
    """Six panels. `boxes` are the detector's, or None for a chain without it."""
    shown = fit(rgb, PANEL_SIDE)
    mask = _fitted(method.mask(rgb), shown)
    height, width = rgb.shape[:2]
    faces = [
        Box("", 0, face.left / width, face.top / height, face.right / width, face.bottom / height)
        for face in method.faces(rgb)
    ]
    strongest = sorted(boxes or (), key=lambda box: -box.score)[:_MOST_BOXES]
    panels = [
        (headline, Image.fromarray(shown)),
        (
            f"Skin map: {mask.mean():.0%} skin",
            Image.fromarray((method.likelihood(rgb) * 255).astype(np.uint8)).resize(shown.shape[1::-1]),
        ),
        _regions(shown, mask),
        _interest(rgb, shown),
        (f"Faces found by the skin method: {len(faces)}", _boxed(shown, faces)),
        (
            "This chain has no detector" if boxes is None else f"Detector boxes: {len(boxes)}",
            _boxed(shown, strongest),
        ),
    ]
    return _laid_out(panels)


def _fitted(mask: NDArray[np.bool_], shown: Pixels) -> NDArray[np.bool_]:
    return np.array(Image.fromarray(mask).resize(shown.shape[1::-1], Image.Resampling.NEAREST)) > 0


def _regions(shown: Pixels, mask: NDArray[np.bool_]) -> tuple[str, Image.Image]:
    regions = Regions.of(mask)
    large = regions.areas >= max(SMALLEST_REGION * mask.size, 1)
    colours = _COLOURS[(np.cumsum(large) - 1) % len(_COLOURS)][regions.labels]
    painted = np.where(regions.select(large)[..., None], shown // 3 + colours // 3 * 2, shown // 3)
    caption = f"Skin regions: {large.sum()}, the largest {regions.areas.max() / mask.size:.0%}"
    return caption, Image.fromarray(painted)


def _interest(rgb: Pixels, shown: Pixels) -> tuple[str, Image.Image]:
    found = measure(rgb)
    verdict = f"{found.skin_ratio:.0%} of it skin" if found.acceptable else "too small to use"
    kept = np.where(_fitted(found.interest, shown)[..., None], shown, np.array([0, 40, 90], np.uint8))
    return f"Image of interest: {found.interest.mean():.0%}, {verdict}", Image.fromarray(kept)


def _boxed(shown: Pixels, boxes: Sequence[Box]) -> Image.Image:
    """The first box ends on top."""
    image = Image.fromarray(shown)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(_FONT_SIZE - 2)
    for number, box in reversed(list(enumerate(boxes))):
        colour = tuple(_COLOURS[number % len(_COLOURS)].tolist())
        left, top = box.left * image.width, box.top * image.height
        pen.rectangle(
            (left, top, box.right * image.width, box.bottom * image.height), outline=colour, width=2
        )
        if box.label:
            text = f"{box.label} {box.score:.2f}"
            corner = max(0, min(left, image.width - font.getlength(text))), max(0, top - _FONT_SIZE)
            pen.rectangle(pen.textbbox(corner, text, font), fill="black")
            pen.text(corner, text, colour, font)
    return image


def _laid_out(panels: Sequence[tuple[str, Image.Image]]) -> Image.Image:
    width, height = panels[0][1].size
    cell_width, cell_height = max(width, _NARROWEST_CELL) + _GAP, height + _CAPTION_HEIGHT + _GAP
    rows = -(-len(panels) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * cell_width + _GAP, rows * cell_height + _GAP), _PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(_FONT_SIZE)
    for number, (caption, image) in enumerate(panels):
        row, column = divmod(number, _COLUMNS)
        left, top = _GAP + column * cell_width, _GAP + row * cell_height
        pen.text((left, top), caption, _INK, font)
        sheet.paste(image, (left, top + _CAPTION_HEIGHT))
    return sheet
