import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from classifiers.decode import decode
from classifiers.errors import RefusedImageError
from classifiers.formats import jxl
from classifiers.results import ImageLimits, Refusal
from tests.support.pictures import photo, saved

ANY_SIZE = ImageLimits(min_side=1)
FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP", "TIFF"]
SMALL = photo("coffee").resize((120, 80))
FILES = {format: saved(SMALL, format) for format in FORMATS}


def refusal(blob, limits=ANY_SIZE):
    with pytest.raises(RefusedImageError) as caught:
        decode(blob, limits)
    return caught.value.refused


def fault(blob):
    """Why it cannot be clear, whether or not a part of it decodes."""
    try:
        return decode(blob, ANY_SIZE).gap
    except RefusedImageError as error:
        return error.refused


def difference(frame, image):
    return np.abs(frame.astype(int) - np.asarray(image.convert("RGB"))).mean()


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def black_png(width, height):
    packer = zlib.compressobj(1)
    rows = b"".join(packer.compress(bytes(1 + 3 * width)) for _ in range(height)) + packer.flush()
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", rows) + png_chunk(b"IEND", b"")


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_the_picture_back(format):
    picture = decode(FILES[format])
    assert (picture.format, picture.width, picture.height) == (format, 120, 80)
    assert difference(picture.frames[0], SMALL) < 7


def test_every_public_sample_decodes_but_the_corrupt_ones_and_the_12_bit_jpeg(data):
    paths = sorted((data / "formats").glob("*/*"))
    refused = {}
    for path in paths:
        try:
            assert decode(path.read_bytes(), ANY_SIZE).frames[0].shape[2] == 3
        except RefusedImageError as error:
            refused[path.name] = error.refused.reason
    assert refused.pop("testorig12.jpg") == Refusal.UNSUPPORTED_IMAGE
    # That one has only a wrong checksum, and Chromium shows it.
    assert set(refused) == {path.name for path in paths if path.match("x*.png")} - {"xcsn0g01.png"}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(format, orientation):
    turned = SMALL.copy()
    exif = turned.getexif()
    exif[0x0112] = orientation
    upright = ImageOps.exif_transpose(turned)
    picture = decode(saved(SMALL, format, exif=exif.tobytes()))
    assert (picture.width, picture.height) == upright.size
    assert difference(picture.frames[0], upright) < 7


def test_broken_exif_does_not_spoil_a_good_picture():
    assert difference(decode(saved(SMALL, "JPEG", exif=b"Exif\0\0MM\0*\xff\xff")).frames[0], SMALL) < 7


@pytest.mark.parametrize(
    ("mode", "format"), [("L", "JPEG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG")]
)
def test_other_colour_modes_look_the_same(mode, format):
    image = SMALL.convert(mode)
    assert difference(decode(saved(image, format)).frames[0], image) < 7


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled_not_clipped(format):
    grey = SMALL.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert difference(decode(saved(deep, format)).frames[0], grey) == 0


@pytest.mark.parametrize("format", ["PNG", "WEBP", "GIF", "TIFF"])
def test_what_is_transparent_shows_the_white_page(format):
    image = SMALL.convert("RGBA")
    image.paste((200, 0, 0, 0), (0, 0, 60, 80))
    frame = decode(saved(image, format)).frames[0]
    assert frame[:, :60].min() == 255
    assert difference(frame[:, 60:], SMALL.crop((60, 0, 120, 80))) < 8


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF", "TIFF"])
def test_eight_frames_are_spread_from_the_first_to_the_last(format):
    first, *rest = (Image.new("RGB", (64, 64), (8 * index,) * 3) for index in range(29))
    frames = decode(saved(first, format, save_all=True, append_images=rest)).frames
    assert [round(frame.mean() / 8) for frame in frames] == [0, 4, 8, 12, 16, 20, 24, 28]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("share", [0.01, 0.1, 0.5, 0.8])
def test_a_truncated_file_is_corrupt(format, share):
    blob = FILES[format]
    assert fault(blob[: max(64, int(share * len(blob)))]).reason == Refusal.CORRUPT_IMAGE


@pytest.mark.parametrize("name", ["heif/L_10__128x128.heif", "jxl/bicycles.jxl"])
def test_truncated_heif_and_jpeg_xl_are_corrupt(data, name):
    blob = (data / "formats" / name).read_bytes()
    assert refusal(blob[: len(blob) * 3 // 4]).reason == Refusal.CORRUPT_IMAGE


def test_a_cut_jpeg_with_an_end_marker_is_corrupt_but_a_grey_border_is_not():
    blob = saved(photo(), "JPEG")
    assert fault(blob[: len(blob) // 2] + b"\xff\xd9").reason == Refusal.CORRUPT_IMAGE
    assert decode(saved(ImageOps.expand(photo(), 64, (128, 128, 128)), "JPEG")).gap is None


@settings(max_examples=300)
@given(st.sampled_from(FORMATS), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=6))
def test_a_damaged_file_is_decoded_or_refused_and_nothing_else(format, edits):
    blob = bytearray(FILES[format])
    for place, value in edits:
        blob[place] = value
    try:
        frames = decode(bytes(blob), ImageLimits(max_pixels=1_000_000)).frames
    except RefusedImageError as error:
        assert error.refused.detail
    else:
        assert all(frame.dtype == np.uint8 and frame.shape[2] == 3 for frame in frames)


@pytest.mark.parametrize(
    ("blob", "reason"),
    [
        (b"", Refusal.NOT_AN_IMAGE),
        (b"<html><body>Not found", Refusal.NOT_AN_IMAGE),
        (b"%!PS-Adobe-3.0 EPSF-3.0", Refusal.NOT_AN_IMAGE),
        (b"PK\3\4", Refusal.ARCHIVE),
        (b'<svg width="9"/>', Refusal.SVG),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", Refusal.VIDEO),
    ],
)
def test_other_content_has_its_own_reason(blob, reason):
    assert refusal(blob).reason == reason


def test_only_an_image_small_both_ways_is_too_small():
    assert refusal(saved(SMALL.resize((63, 63))), ImageLimits()).reason == Refusal.TOO_SMALL
    assert decode(saved(SMALL.resize((64, 1)))).height == 1


@pytest.mark.parametrize("format", FORMATS)
def test_too_many_pixels_names_the_limit(format):
    refused = refusal(FILES[format], ImageLimits(max_pixels=120 * 80 - 1))
    assert refused.reason == Refusal.TOO_MANY_PIXELS
    assert "max_pixels" in refused.detail


def test_a_decoder_that_would_need_too_much_memory_is_not_started():
    limits = ImageLimits(max_decode_bytes=20_000)
    assert "max_decode_bytes" in refusal(saved(SMALL, "JPEG", progressive=True), limits).detail
    assert decode(FILES["JPEG"], limits).width == 120


def test_a_gif_frame_cannot_grow_the_canvas_past_the_limit():
    huge_frame = b"," + struct.pack("<HHHHB", 0, 0, 60_000, 60_000, 0) + b"\2\1\0\0"
    assert refusal(FILES["GIF"][:-1] + huge_frame + b";").reason == Refusal.TOO_MANY_PIXELS


def test_jpeg_xl_sizes_are_read_from_the_header(data):
    for path in (data / "formats" / "jxl").glob("a*.jxl"):
        picture = decode(path.read_bytes())
        assert jxl.read_size(path.read_bytes()) == (picture.width, picture.height)


def test_jpeg_xl_without_its_plugin_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_jxl", None)
    refused = refusal(b"\xff\x0a" + bytes(20))
    assert refused.reason == Refusal.UNSUPPORTED_IMAGE
    assert "pixsieve[jxl]" in refused.detail


@pytest.mark.parametrize(
    ("format", "mode"), [("PNG", "RGB"), ("PNG", "RGBA"), ("WEBP", "RGB"), ("JPEG", "RGB")]
)
def test_a_large_image_read_in_bands_matches_one_read_whole(format, mode):
    large = photo().resize((2600, 1601)).convert(mode)
    picture = decode(saved(large, format, compress_level=1, method=0))
    assert (picture.width, picture.height) == large.size
    assert difference(picture.frames[0], large.reduce(8)) < (0.01 if format == "PNG" else 3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_png_of_a_hundred_megapixels_is_decoded_in_little_memory():
    code = """
import sys
from classifiers.decode import decode
assert decode(sys.stdin.buffer.read()).width == 10_000
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    blob = black_png(10_000, 10_000)
    peak_kib = subprocess.run(
        [sys.executable, "-c", code], input=blob, capture_output=True, check=True
    ).stdout
    assert int(peak_kib) < 200 * 1024


def test_a_strip_keeps_its_short_side():
    assert decode(saved(photo().resize((300, 6000)), "JPEG")).frames[0].shape == (6000, 300, 3)
