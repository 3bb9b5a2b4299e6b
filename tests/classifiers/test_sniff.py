import subprocess
import sys

import pytest

from classifiers.sniff import VIDEO, file_kind, looks_like_image, looks_like_svg

KINDS = {"avif": "AVIF", "exif": "JPEG", "heif": "HEIF", "jpeg": "JPEG", "jxl": "JXL", "webp": "WEBP"}


@pytest.mark.parametrize("folder", KINDS)
def test_the_first_64_bytes_name_the_format(data, folder):
    assert {file_kind(path.read_bytes()[:64]) for path in (data / "formats" / folder).iterdir()} == {
        KINDS[folder]
    }


@pytest.mark.parametrize(
    "head", [b"\0\0\0\x20ftypisom\0\0\2\0isomiso2avc1mp41", b"\x1a\x45\xdf\xa3\x9f", b"RIFF\1\2\3\4AVI LIST"]
)
def test_video_is_told_by_its_first_bytes(head):
    assert file_kind(head) == VIDEO
    assert looks_like_image(head)


@pytest.mark.parametrize(
    "head", [b"", b"<!doctype html>", b"BMW dealers near you, all open today", b"PK\3\4", b"G" * 999]
)
def test_text_and_archives_are_not_images(head):
    assert not looks_like_image(head)


def test_svg_is_told_from_a_page_that_holds_one():
    prologue = b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- a -->\n<!DOCTYPE svg [<!ENTITY a "b">]>\n'
    assert looks_like_svg(prologue + b'<svg xmlns="x"/>')
    assert not looks_like_svg(b"<!-- a --><html><!-- b --><svg></svg>")


def test_sniffing_and_naming_a_chain_import_no_heavy_library():
    code = (
        "import sys, classifiers.sniff, classifiers.spec as s; s.resolve_chain();"
        "assert not {'numpy', 'PIL', 'cv2', 'openvino'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
