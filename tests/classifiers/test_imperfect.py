"""Damaged pictures that Chromium shows. Each case is put to Chromium as well."""

import random
import zlib

import numpy as np
import pytest
from PIL import Image

from classifiers.decode import decode
from classifiers.errors import RefusedImageError
from classifiers.results import Refusal
from tests.support.browser import chromium
from tests.support.damage import ICC, animation, damaged, png_chunk, samples, shown_shares, with_chunk
from tests.support.pictures import photo, saved

IMAGE = photo().resize((256, 256))
JPEG, PNG, GIF = (saved(IMAGE, format) for format in ("JPEG", "PNG", "GIF"))
PROGRESSIVE = saved(IMAGE, "JPEG", progressive=True)
MOVING_GIF, MOVING_PNG = animation(IMAGE, "GIF"), animation(IMAGE, "PNG")
ICON = saved(IMAGE, "ICO")
BITMAP_ICON = saved(IMAGE, "ICO", bitmap_format="bmp")
LARGE_XMP = b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 3_000_000)
DAMAGED_PER_SAMPLE = 60


def cut(blob, share):
    return blob[: int(len(blob) * share)]


CASES = {
    "JPEG without its end marker": (JPEG[:-2], JPEG),
    "progressive JPEG cut at 90%": (cut(PROGRESSIVE, 0.9), PROGRESSIVE),
    "progressive JPEG cut between scans": (PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4") + 9], PROGRESSIVE),
    "JPEG with a broken profile": (JPEG[:2] + b"\xff\xe2\0\x0eICC_PROFILE\0" + JPEG[2:], JPEG),
    "GIF without its last byte": (GIF[:-1], GIF),
    "PNG without IEND": (PNG[:-12], PNG),
    "PNG with a bad checksum on text": (with_chunk(PNG, png_chunk(b"tEXt", b"a\0b")[:-4] + bytes(4)), PNG),
    "PNG with a bad checksum on pixels": (PNG[:-16] + bytes(4) + PNG[-12:], PNG),
    "PNG with 2 MB of ICC": (saved(IMAGE, icc_profile=ICC + bytes(2_000_000)), PNG),
    "PNG with 3 MB of XMP": (with_chunk(PNG, png_chunk(b"iTXt", LARGE_XMP)), PNG),
    "GIF cut in its last frame": (cut(MOVING_GIF, 0.9), MOVING_GIF),
    "PNG cut in its last frame": (cut(MOVING_PNG, 0.9), MOVING_PNG),
    "icon": (ICON, ICON),
    "icon of bitmaps": (BITMAP_ICON, BITMAP_ICON),
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def is_judged(blob):
    try:
        return decode(blob).gap is None
    except RefusedImageError:
        return False


def difference(frame, image):
    return np.abs(frame.astype(int) - np.asarray(image)).mean()


@pytest.mark.parametrize("case", CASES)
def test_what_chromium_shows_is_decoded(browser, case):
    assert shown_shares(browser, [CASES[case]]) > [0.9]
    picture = decode(CASES[case][0])
    assert picture.gap is None
    assert difference(picture.frames[0], IMAGE) < 7


def test_nearly_every_damaged_file_that_chromium_shows_whole_is_judged(browser):
    chance = random.Random(14)
    cases = [
        (name, *damaged(blob, chance), blob)
        for name, blob in samples().items()
        for _ in range(DAMAGED_PER_SAMPLE)
    ]
    shares = shown_shares(browser, [(file, intact) for *_, file, intact in cases])
    whole = [case for case, share in zip(cases, shares, strict=True) if share >= 0.99]
    missed = [(name, fault) for name, fault, file, _ in whole if not is_judged(file)]
    print(f"{len(cases)} damaged, {len(whole)} shown whole, {len(missed)} of those not judged")
    assert {name for name, *_ in whole} == set(samples())
    assert len(missed) <= 0.01 * len(whole), missed


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_what_there_is_of_a_cut_last_frame_is_seen(format):
    blob = saved(photo("coffee").resize((256, 256)), format, save_all=True, append_images=[IMAGE])
    picture = decode(cut(blob, 0.9))
    assert picture.gap is None
    assert difference(picture.frames[-1][:128], IMAGE.crop((0, 0, 256, 128))) < 7


@pytest.mark.parametrize("bytes_on", [9, 1000])
def test_a_gif_that_is_cut_soon_after_its_first_frame_has_a_gap(bytes_on):
    blob = animation(IMAGE, "GIF", frames=10)
    second_frame = blob.index(b"\0!\xf9\x04", 2000) + 1
    assert decode(blob[: second_frame + bytes_on]).gap


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_an_animation_that_lacks_frames_it_declares_has_a_gap(format):
    assert decode(cut(animation(IMAGE, format, frames=10), 0.5)).gap


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        *((format, "RGB", {}) for format in ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF")),
        ("JPEG", "CMYK", {}),
        ("JPEG", "L", {"restart_marker_rows": 1}),
        ("PNG", "1", {}),
        ("WEBP", "RGB", {"lossless": True}),
    ],
)
def test_over_a_tenth_missing_is_a_gap_and_less_is_not(format, mode, options):
    blob = saved(photo().convert(mode), format, **options)
    assert decode(cut(blob, 0.96)).gap is None
    for share in (0.8, 0.5):
        assert decode(cut(blob, share)).gap.reason == Refusal.CORRUPT_IMAGE


def test_a_jpeg_cut_right_at_a_restart_marker_has_a_gap():
    blob = saved(IMAGE, "JPEG", restart_marker_rows=1)
    assert decode(blob[: blob.index(b"\xff\xd5")]).gap


def test_a_progressive_jpeg_of_blocks_without_detail_has_a_gap():
    assert decode(cut(PROGRESSIVE, 0.12)).gap


@pytest.mark.parametrize("format", ["PNG", "GIF", "BMP"])
def test_black_is_not_taken_for_missing(format):
    framed = Image.new("RGB", (256, 512))
    framed.paste(IMAGE, (0, 128))
    assert decode(saved(framed, format)[: -21 if format == "PNG" else -3]).gap is None


def test_a_huge_png_that_is_cut_keeps_its_top_and_its_shape():
    large = photo().resize((2560, 1600))
    picture = decode(cut(saved(large, compress_level=1), 0.6))
    assert picture.gap and picture.frames[0].shape == (200, 320, 3)
    assert difference(picture.frames[0][:80], large.reduce(8).crop((0, 0, 320, 80))) < 0.01
