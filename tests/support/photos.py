"""Distinct photos for drills, in which a face stands in for an adult image."""

from itertools import islice

import pytest

from classifiers.chain import load_chain
from classifiers.results import Scored
from classifiers.spec import resolve_chain

PHOTOS = 60


@pytest.fixture(scope="session")
def pick_photos(cache_dir):
    """The first photos whose `face` score passes a test, so that a drill's counts are exact."""
    chain = load_chain(resolve_chain(), cache_dir=cache_dir)

    def passes(blob, test):
        [result] = chain.classify([blob])
        return isinstance(result, Scored) and not result.graphic and test(result.scores["face"])

    def pick(paths, test):
        blobs = (path.read_bytes() for path in sorted(paths) if path.is_file())
        photos = list(islice((blob for blob in blobs if passes(blob, test)), PHOTOS))
        assert len(photos) == PHOTOS
        return photos

    return pick


@pytest.fixture(scope="session")
def faces(data, pick_photos):
    return pick_photos((data / "faces" / "portraits").rglob("*"), lambda score: score > 0.6)


@pytest.fixture(scope="session")
def ordinary(data, pick_photos):
    return pick_photos((data / "photos" / "food").rglob("*"), lambda score: score < 0.2)
