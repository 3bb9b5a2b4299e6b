"""Distinct photos for drills, in which a face stands in for an adult image. They are made, not downloaded."""

import random

import pytest
from PIL import ImageOps

from classifiers.chain import load_chain
from classifiers.results import Scored
from classifiers.spec import resolve_chain
from tests.support.pictures import photo, saved

PHOTOS = 60
SIZE = (320, 240)
ASTRONAUTS_HEAD = (125, 10, 325, 230)
MIN_DISTANCE_BITS = 12
"""Twice the distance within which two pictures count as copies of one."""


def scene(chance):
    """A part of a sample that shows no person."""
    whole = photo(chance.choice(["coffee", "chelsea", "rocket"]))
    width, height = (int(side * chance.uniform(0.4, 0.8)) for side in whole.size)
    left, top = chance.randrange(whole.width - width), chance.randrange(whole.height - height)
    part = whole.resize(SIZE, box=(left, top, left + width, top + height))
    return ImageOps.mirror(part) if chance.random() < 0.5 else part


def portrait(chance):
    picture, width = scene(chance), chance.randint(120, 190)
    head = photo().resize((width, width * 11 // 10), box=ASTRONAUTS_HEAD)
    place = chance.randrange(picture.width - head.width), chance.randrange(picture.height - head.height)
    picture.paste(ImageOps.mirror(head) if chance.random() < 0.5 else head, place)
    return picture


@pytest.fixture(scope="session")
def drill_photos(cache_dir):
    """Each kind, picked by the real model's scores and hashes, so that a drill's counts are exact."""
    chain, hashes = load_chain(resolve_chain(), cache_dir=cache_dir), []

    def passes(blob, test):
        [result] = chain.classify([blob])
        if not isinstance(result, Scored) or result.graphic or not test(result.scores["face"]):
            return False
        if any(score > 0.2 for label, score in result.scores.items() if label != "face"):
            return False
        if any(((result.phash ^ other) % 2**64).bit_count() <= MIN_DISTANCE_BITS for other in hashes):
            return False
        hashes.append(result.phash)
        return True

    def pick(draw, test):
        chance, photos = random.Random(draw.__name__), []
        for _ in range(10 * PHOTOS):
            if passes(blob := saved(draw(chance), "JPEG", quality=88), test):
                photos.append(blob)
            if len(photos) == PHOTOS:
                return photos
        raise AssertionError(f"only {len(photos)} drawings of a {draw.__name__} were scored as one")

    return pick(portrait, lambda score: score > 0.7), pick(scene, lambda score: score < 0.1)


@pytest.fixture(scope="session")
def faces(drill_photos):
    return drill_photos[0]


@pytest.fixture(scope="session")
def ordinary(drill_photos):
    return drill_photos[1]
