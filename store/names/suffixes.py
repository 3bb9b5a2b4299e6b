"""What a name says that a file is. Content decides; the name only tells what to expect."""

import re

_IMAGE_NAME = re.compile(r"\.(?:jpe?g|jfif|png|gif|webp|avif|bmp|tiff?|hei[cf]|jxl)\Z", re.I)


def is_image_name(name: str) -> bool:
    """Whether this text ends in a picture's suffix."""
    return _IMAGE_NAME.search(name) is not None


def has_image_path(url: str) -> bool:
    """Whether a URL, or a part of one, does so before its query."""
    return is_image_name(url.partition("?")[0])
