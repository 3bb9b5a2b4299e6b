import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from classifiers.skin.ycbcr import skin_mask


def margin(red, green, blue):
    """How far inside the nearest of the paper's eight planes a colour lies."""
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    y = 16 + luma * 219 / 255
    cb, cr = (blue - luma) / 1.772 * 224 / 255, (red - luma) / 1.402 * 224 / 255
    if y > 128:
        t1, t2, t3, t4 = -2 + (256 - y) / 16, 20 - (256 - y) / 16, 6, -8
    else:
        t1, t2, t3, t4 = 6, 12, 2 + y / 32, -16 + y / 16
    floors = (-2 * (cb + 24), -(cb + 17), -4 * (cb + 32), 2.5 * (cb + t1), t3, 0.5 * (t4 - cb))
    return min(cr - max(floors), min((220 - cb) / 6, 4 / 3 * (t2 - cb)) - cr)


def test_the_rule_matches_the_papers_planes_pixel_by_pixel():
    colours = np.random.default_rng(0).integers(256, size=(50_000, 3), dtype=np.uint8)
    expected = [margin(*colour) >= 0 for colour in colours.tolist()]
    assert sum(expected) > 2000
    assert skin_mask(colours).tolist() == expected


@given(array_shapes(min_dims=0, max_dims=3, min_side=0).flatmap(lambda s: arrays(np.uint8, (*s, 3))))
def test_any_shape_is_kept_and_skin_is_always_reddest(rgb):
    mask = skin_mask(rgb)
    assert mask.shape == rgb.shape[:-1]
    assert (rgb[..., 0] > rgb[..., 1:].max(axis=-1))[mask].all()


@pytest.mark.parametrize("colour", [(224, 172, 150), (141, 85, 36), (60, 40, 32)])
def test_light_and_dark_skin_pass(colour):
    assert skin_mask(np.array(colour, np.uint8))


def test_the_uci_table_gives_the_known_counts(data):
    table = np.loadtxt(data / "skin/Skin_NonSkin.txt", dtype=np.uint8)
    found = table[skin_mask(table[:, 2::-1]), 3]
    assert np.bincount(found).tolist() == [0, 50_695, 636]
