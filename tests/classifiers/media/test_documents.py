import base64
from urllib.parse import quote_from_bytes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.errors import RefusedImageError
from classifiers.media import sandbox, svg
from classifiers.media.files import subject_of
from classifiers.media.pdf import MAX_PAGES
from classifiers.media.stills import Still, Stills, combine, pooled
from classifiers.results import Place, Refusal, Refused, Scored
from tests.support.clips import endless_pdf, opened, pdf, pdf_file, pdf_page, pdf_stream
from tests.support.pictures import photo, saved

FACE = saved(photo().resize((128, 128)), "JPEG")
ENCODED = base64.b64encode(FACE).decode()
ROOT = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count 1/Kids[3 0 R]>>"]


def stills(blob):
    return subject_of(blob, 10**8)


def refusal(blob):
    with pytest.raises(RefusedImageError) as caught:
        stills(blob)
    return caught.value.refused


def shows(still, image):
    frame = opened(still.blob)
    return np.abs(np.asarray(frame, int) - np.asarray(image.resize(frame.size))).mean() < 12


def drawing(body):
    return f'<svg xmlns="http://www.w3.org/2000/svg">{body}</svg>'.encode()


def test_each_picture_of_a_pdf_is_cut_out_once_with_its_page():
    taken = stills(b"junk before it\n" + pdf([None, photo(), photo("coffee"), photo()]))
    assert [still.place.page for still in taken.stills] == [2, 3]
    assert shows(taken.stills[0], photo()) and shows(taken.stills[1], photo("coffee"))
    assert taken.gap is None and taken.document


def test_a_picture_inside_a_form_is_found_where_it_is_drawn():
    image = pdf_stream(
        FACE, b"/Subtype/Image/Width 128/Height 128/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode"
    )
    form = b"/Subtype/Form/BBox[0 0 300 300]/Matrix[1 0 0 1 20 30]/Resources<</XObject<</P 6 0 R>>>>"
    page = [pdf_page(4, b"/XObject<</X 5 0 R>>"), pdf_stream(b"2 0 0 2 100 200 cm /X Do")]
    [still] = stills(pdf_file([*ROOT, *page, pdf_stream(b"100 0 0 100 5 5 cm /P Do", form), image])).stills
    assert shows(still, photo())


def test_a_picture_drawn_as_little_squares_is_seen_on_its_page():
    small = np.asarray(photo().resize((60, 60))) / 255
    squares = (
        b"%.2f %.2f %.2f rg %d %d 5 5 re f " % (*small[y, x], 5 * x, 800 - 5 * y)
        for y, x in np.ndindex(60, 60)
    )
    assert len(stills(pdf_file([*ROOT, pdf_page(4), pdf_stream(b"".join(squares))])).stills) == 1


def test_past_the_page_limit_pages_are_spread_and_there_is_a_gap():
    taken = stills(pdf([*[None] * (2 * MAX_PAGES - 1), photo()]))
    assert [still.place.page for still in taken.stills] == [2 * MAX_PAGES]
    assert taken.gap == (Refusal.TOO_COSTLY, f"only {MAX_PAGES} of its {2 * MAX_PAGES} pages were judged")


def test_text_alone_a_password_and_damage_each_have_their_reason():
    lock = b"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O(%b)/U(%b)>>" % (b"o" * 32, b"u" * 32)
    assert refusal(pdf([None, None])).reason == Refusal.NO_PICTURES
    assert refusal(pdf_file([*ROOT, pdf_page(4), pdf_stream(b"")], lock)).reason == Refusal.ENCRYPTED
    assert refusal(b"%PDF-1.7\n" + bytes(500)).reason == Refusal.CORRUPT_DOCUMENT


def test_a_pdf_that_swells_without_end_is_refused_and_the_next_is_read():
    refused = refusal(endless_pdf())
    assert refused.reason == Refusal.TOO_COSTLY and f"{sandbox.MEMORY_BYTES >> 20} MiB" in refused.detail
    assert stills(pdf([photo()])).stills


@pytest.mark.parametrize(
    "body",
    [
        f'<image href="data:image/jpeg;base64,{ENCODED}"/>',
        f"<image xlink:href='data:img/png;base64,{ENCODED[:76]}&#10;{ENCODED[76:]}'/>",
        f'<image href="data:image/jpeg,{quote_from_bytes(FACE)}"/>',
        f"<style>svg {{ background: url(data:;base64,{ENCODED.rstrip('=')}) }}</style>",
        '<image href="data:image/svg+xml;base64,{}"/>'.format(
            base64.b64encode(drawing(f'<image href="data:image/jpeg;base64,{ENCODED}"/>')).decode()
        ),
    ],
    ids=["plain", "wrapped and mislabelled", "percent-encoded", "in a style", "nested"],
)
def test_a_raster_inside_an_svg_is_found(body):
    assert stills(drawing(body)).stills == [Still(FACE)]


def test_an_svg_that_only_refers_to_a_file_is_skipped(tmp_path):
    (tmp_path / "face.jpg").write_bytes(FACE)
    assert refusal(drawing(f'<image href="file://{tmp_path}/face.jpg"/>')).reason == Refusal.SVG


def test_an_svg_of_decoys_is_read_to_its_end_or_refused_and_never_skipped():
    hidden = f'<image href="data:image/jpeg;base64,{ENCODED}"/>'
    assert stills(drawing("data:" * 2_000_000 + hidden)).stills == [Still(FACE)]
    assert refusal(drawing('<a b="data:,"/>' * 20_000 + hidden)).reason == Refusal.TOO_COSTLY


def test_an_svg_with_too_many_rasters_has_a_gap():
    copies = (base64.b64encode(FACE + bytes(n)).decode() for n in range(2 * svg.MAX_RASTERS))
    taken = stills(drawing("".join(f'<image href="data:image/jpeg;base64,{one}"/>' for one in copies)))
    assert len(taken.stills) == svg.MAX_RASTERS and taken.gap


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_a_pooled_score_lies_between_the_lowest_and_the_highest(scores):
    assert min(scores) <= pooled(scores, len(scores)) <= max(scores)


def test_a_lone_frame_must_be_surer_than_frames_that_agree():
    assert pooled([0.55] * 8, 8) == 0.55
    assert pooled([0.55] + [0] * 7, 8) < 0.5 < pooled([0.8] + [0] * 7, 8)


def test_each_label_keeps_its_own_worst_frame_and_title_cards_count_for_nothing():
    card = Scored({"face": 0, "feet": 0}, 1, 9, 9, 0, graphic=True)
    results = [card, card, Scored({"face": 0.55, "feet": 0}, 2, 9, 9, 0), Refused(Refusal.BLANK, "")]
    taken = Stills([Still(b"", Place(float(second))) for second in range(4)])
    result = combine(taken, results)
    assert (result.scores["face"], result.places["face"].second, result.phash) == (0.55, 2, 2)
    assert not result.graphic and result.gap is None
    assert combine(taken, [*results[:3], Refused(Refusal.CORRUPT_IMAGE, "bad")]).gap
