"""Tell what a file is from its first bytes. Names and Content-Type headers lie."""

import re

HEAD_BYTES = 1024
VIDEO, PLAYLIST, PDF, ARCHIVE = "video", "playlist", "PDF", "archive"

_PICTURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JXL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "ICO": rb"\0\0[\1\2]\0[^\0]\0...[\0\xff].{7}\0...\0",
    # An ISO media file lists its brands; what is neither of these two kinds of picture is a film.
    "AVIF": rb"\0...ftyp(?:....){0,12}?avi[fs]",
    "HEIF": rb"\0...ftyp(?:....){0,12}?(?:hei[cxms]|hev[cxms]|mif1|msf1)",
}
IMAGE_KINDS = _PICTURES.keys()
_VIDEOS = {  # by the name of FFmpeg's demuxer
    "mov": rb"\0...(?:ftyp|styp|moov|mdat|wide|free)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "mpegts": rb"(?=.{0,187}\0)(?:G.{187}){3}G",
    "avi": rb"RIFF....AVI ",
    "flv": rb"FLV\x01",
    "ogg": rb"OggS\0",
    "mpeg": rb"\0\0\x01\xba",
    "mpegvideo": rb"\0\0\x01\xb3",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
}
_OTHERS = {
    VIDEO: b"|".join(_VIDEOS.values()),
    PLAYLIST: rb"(?:\xef\xbb\xbf)?#EXTM3U",
    ARCHIVE: rb"PK(?:\x03\x04|\x05\x06)|Rar!\x1a\x07|7z\xbc\xaf\x27\x1c|\x1f\x8b\x08|BZh[1-9]1AY|\xfd7zXZ\0"
    rb"|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]",
    PDF: rb"[^<]{0,1000}?%PDF-[12]\.",  # Viewers allow for anything before it.
}


def _any_of(patterns: dict[str, bytes]) -> re.Pattern[bytes]:
    named = (b"(?P<%b>%b)" % (name.encode(), pattern) for name, pattern in patterns.items())
    return re.compile(b"|".join(named), re.DOTALL)


_KINDS, _DEMUXERS = _any_of(_PICTURES | _OTHERS), _any_of(_VIDEOS)
_SVG = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE\s+svg[^>\[]*(?:\[.*?\]\s*)?>)*+<(?:svg:)?svg[\s>/]",
    re.DOTALL | re.IGNORECASE,
)
_SVG_PROLOGUE_BYTES = 8192


def file_kind(head: bytes) -> str | None:
    """Pillow's name for the image format, `VIDEO`, `PLAYLIST`, `PDF`, `ARCHIVE` or None."""
    match = _KINDS.match(head[:HEAD_BYTES])
    return match.lastgroup if match else None


def video_demuxer(head: bytes) -> str | None:
    match = _DEMUXERS.match(head[:HEAD_BYTES])
    return match.lastgroup if match else None


def is_picture(head: bytes) -> bool:
    return file_kind(head) in _PICTURES


def looks_like_image(head: bytes) -> bool:
    """Whether it is a picture, or a video or PDF that holds some."""
    return file_kind(head) not in (None, ARCHIVE)


def looks_like_svg(blob: bytes) -> bool:
    """Whether the root element is `svg`; a page that merely holds one is not."""
    return _SVG.match(blob[:_SVG_PROLOGUE_BYTES]) is not None
