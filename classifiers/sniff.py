"""Tell what a file is from its first bytes. Names and Content-Type headers lie."""

import re

HEAD_BYTES = 64
VIDEO = "video"

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JXL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    # An ISO media file lists its brands; what is neither of these two kinds of picture is a film.
    "AVIF": rb"\0...ftyp(?:....){0,12}?avi[fs]",
    "HEIF": rb"\0...ftyp(?:....){0,12}?(?:hei[cxms]|hev[cxms]|mif1|msf1)",
    VIDEO: rb"\0...(?:ftyp|moov|mdat)|\x1a\x45\xdf\xa3|RIFF....AVI |FLV\x01|OggS\0|\0\0\x01[\xba\xb3]"
    rb"|\x30\x26\xb2\x75\x8e\x66\xcf\x11",
}
IMAGE_KINDS = _SIGNATURES.keys() - {VIDEO}
_KINDS = re.compile(
    b"|".join(b"(?P<%b>%b)" % (kind.encode(), pattern) for kind, pattern in _SIGNATURES.items()), re.DOTALL
)
_SVG = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE\s+svg[^>\[]*(?:\[.*?\]\s*)?>)*+<(?:svg:)?svg[\s>/]",
    re.DOTALL | re.IGNORECASE,
)
_SVG_PROLOGUE_BYTES = 8192


def file_kind(head: bytes) -> str | None:
    """Pillow's name for the image format, `VIDEO`, or None."""
    match = _KINDS.match(head[:HEAD_BYTES])
    return match.lastgroup if match else None


def looks_like_image(head: bytes) -> bool:
    """Whether the chain should see this file. True for video too, which it refuses by that name."""
    return file_kind(head) is not None


def looks_like_svg(blob: bytes) -> bool:
    """Whether the root element is `svg`; a page that merely holds one is not."""
    return _SVG.match(blob[:_SVG_PROLOGUE_BYTES]) is not None
