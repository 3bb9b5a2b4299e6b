import io
from itertools import combinations

from PIL import Image

from classifiers.decode import decode
from classifiers.phash import perceptual_hash
from tests.support.pictures import saved


def hash_of(blob):
    return perceptual_hash(decode(blob).frames[0])


def distance(first, second):
    return ((first ^ second) % 2**64).bit_count()


def test_resized_and_recompressed_copies_are_within_six_bits(data):
    for path in sorted((data / "photos" / "scenes").iterdir())[:25]:
        original, image = hash_of(path.read_bytes()), Image.open(io.BytesIO(path.read_bytes()))
        for scale, format, quality in ((0.3, "JPEG", 40), (0.5, "WEBP", 60), (2.5, "JPEG", 75)):
            copy = image.resize((int(image.width * scale), int(image.height * scale)))
            assert distance(original, hash_of(saved(copy, format, quality=quality))) <= 6


def test_distinct_photos_are_far_apart_and_fit_a_signed_bigint(data):
    hashes = [hash_of(path.read_bytes()) for path in (data / "photos" / "food").iterdir()]
    assert min(distance(*pair) for pair in combinations(hashes, 2)) > 10
    assert all(-(2**63) <= value < 2**63 for value in hashes)
