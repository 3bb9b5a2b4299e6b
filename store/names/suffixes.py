"""What a name says that a file is. Content decides; the name only tells what to expect."""

import re

_IMAGE_NAME = re.compile(r"\.(?:jpe?g|jfif|png|gif|webp|avif|bmp|tiff?|hei[cf]|jxl)\Z", re.I)
_VIDEO_NAME = re.compile(r"\.(?:mp4|m4v|mov|webm|mkv|ogv|m3u8)\Z", re.I)


def is_image_name(name: str) -> bool:
    """Whether this text ends in a picture's suffix."""
    return _IMAGE_NAME.search(name) is not None


def is_media_name(name: str) -> bool:
    """Or in that of a video or a PDF, which are judged as pictures are."""
    return is_image_name(name) or _VIDEO_NAME.search(name) is not None or name.lower().endswith(".pdf")


def has_image_path(url: str) -> bool:
    """Whether a URL, or a part of one, does so before its query."""
    return is_image_name(url.partition("?")[0])


def has_video_path(url: str) -> bool:
    return _VIDEO_NAME.search(url.partition("?")[0].partition("#")[0]) is not None


def has_pdf_path(url: str) -> bool:
    return url.partition("?")[0].lower().endswith(".pdf")
