"""The pictures on a PDF's pages, as PDFium draws them. It runs in the decoder process; no script is run."""

from collections.abc import Iterator
from itertools import islice

import pypdfium2 as pdfium
from PIL import Image

from classifiers.errors import RefusedImageError
from classifiers.media.remote_file import RangeFile, Ranges
from classifiers.media.sandbox import STILL_SIDE, Task
from classifiers.results import Gap, Place, Refusal, gap_of

DAMAGED = Refusal.CORRUPT_DOCUMENT
MAX_PAGES = 50
PICTURES_PER_PAGE = 4
_PAGE_SIDE, _PLAIN_PAGE_SIDE = 1536, 768
"""With picture objects, and without."""
_LEAST_PICTURE_SIDE = 64
_MAX_OBJECTS = 1000
_FLAT_SHADES = 16
_TONAL_SHARE = 0.003
"""Of a page. With more than this outside its commonest shades, there is more on it than text and lines."""

Box = tuple[int, int, int, int]


def stills(file: Ranges, task: Task) -> Iterator[tuple[Image.Image, Place] | Gap]:
    try:
        document = pdfium.PdfDocument(RangeFile(file.size, file.at))
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise RefusedImageError(Refusal.ENCRYPTED, "the PDF needs a password") from None
        raise
    with document:
        count, lost, seen = len(document), 0, set()
        numbers = sorted({round(step * (count - 1) / (MAX_PAGES - 1)) for step in range(MAX_PAGES)})
        for number in numbers:
            try:
                page = document[number]
            except pdfium.PdfiumError:
                lost += 1
                continue
            for view in _views(page):
                view.thumbnail((STILL_SIDE, STILL_SIDE), Image.Resampling.BILINEAR, reducing_gap=None)
                if (key := hash(view.tobytes())) not in seen:  # such as a letterhead
                    seen.add(key)
                    yield view, Place(page=number + 1)
            page.close()
    judged = len(numbers) - lost
    reason = DAMAGED if lost else Refusal.TOO_COSTLY
    if gap := gap_of(1 - judged / count, reason, f"only {judged} of its {count} pages were judged"):
        yield gap


def _views(page: pdfium.PdfPage) -> Iterator[Image.Image]:
    """Its largest pictures, each at a size of its own, and the whole page if they are not all it shows."""
    pictures = list(islice(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]), _MAX_OBJECTS))
    side = _PAGE_SIDE if pictures else _PLAIN_PAGE_SIDE
    bitmap = page.render(side / max(page.get_size()), no_smoothtext=True, no_smoothpath=True)
    drawn = bitmap.to_pil().convert("RGB")
    rest = drawn.convert("L")
    for box in sorted(_boxes(pictures, page, bitmap), key=_area, reverse=True)[:PICTURES_PER_PAGE]:
        yield drawn.crop(box)
        rest.paste(255, box)
    if sum(sorted(rest.histogram())[:-_FLAT_SHADES]) > _TONAL_SHARE * rest.width * rest.height:
        yield drawn


def _boxes(pictures: list[pdfium.PdfObject], page: pdfium.PdfPage, bitmap: pdfium.PdfBitmap) -> Iterator[Box]:
    to_pixels = bitmap.get_posconv(page).to_bitmap
    for picture in pictures:
        bounds, form = picture.get_bounds(), picture.container
        while form is not None:
            bounds, form = form.get_matrix().on_rect(*bounds), form.container
        (left, right), (top, bottom) = map(
            sorted, zip(to_pixels(*bounds[:2]), to_pixels(*bounds[2:]), strict=True)
        )
        box = max(left, 0), max(top, 0), min(right, bitmap.width), min(bottom, bitmap.height)
        if min(box[2] - box[0], box[3] - box[1]) >= _LEAST_PICTURE_SIDE:
            yield box


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])
