"""Pictures for tests: scikit-image's samples, which need no download, as files in memory."""

import io
from functools import cache

import skimage.data
from PIL import Image


@cache
def _sample(name):
    return Image.fromarray(getattr(skimage.data, name)())


def photo(name="astronaut"):
    """`astronaut` shows a face; `coffee`, `chelsea` and `rocket` show no person."""
    return _sample(name).copy()


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()
