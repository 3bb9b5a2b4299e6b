"""Each vectorized part against a plain, per-pixel reading of its formulas."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import data as samples

from classifiers.park.clusters import cluster_colours
from classifiers.park.critical import CriticalValues
from classifiers.park.interest import image_of_interest, is_acceptable, weighting_mask
from classifiers.park.pipeline import Measurement, measure, normalise, score, similarities
from classifiers.park.quantisation import compress, quantise, similarity
from classifiers.park.texture import block_smoothness, region_smoothness
from classifiers.skin.ycbcr import skin_mask
from tests.support.swatches import SKIN, SKY, swatch


def luma(pixel):
    return (299 * int(pixel[0]) + 587 * int(pixel[1]) + 114 * int(pixel[2])) / 1000


def plain_clusters(rgb):
    pixels = rgb.reshape(-1, 3).tolist()
    labels = [0] * len(pixels)
    for rank, index in enumerate(sorted(range(len(pixels)), key=lambda i: luma(pixels[i]))):
        labels[index] = (rank >= len(pixels) // 3) + (rank >= 2 * len(pixels) // 3)
    centres = [None] * 3
    for _ in range(50):
        for cluster in range(3):
            if members := [pixel for pixel, label in zip(pixels, labels, strict=True) if label == cluster]:
                centres[cluster] = [sum(channel) / len(members) for channel in zip(*members, strict=True)]
        previous, labels = labels, [min(range(3), key=lambda c: math.dist(p, centres[c])) for p in pixels]
        if labels == previous:
            break
    return np.reshape(labels, rgb.shape[:2])


def plain_weight(x, y):
    column, row = 9 * x // 192, 9 * y // 128
    if column in (0, 8) and row in (0, 8):
        return -2
    return (1, 1, 0.7, 0.5, 0)[max(abs(column - 4), abs(row - 4))]


def plain_smoothness(block):
    levels = [[int(luma(pixel) // 32) for pixel in row] for row in block]
    counts = Counter((row[x], row[x + 1]) for row in levels for x in range(15))
    cells = [(i, j, count / 240) for (i, j), count in counts.items()]
    mean_i, mean_j = sum(i * p for i, _, p in cells), sum(j * p for _, j, p in cells)
    spread = math.sqrt(sum((i - mean_i) ** 2 * p for i, _, p in cells))
    spread *= math.sqrt(sum((j - mean_j) ** 2 * p for _, j, p in cells))
    correlation = sum((i - mean_i) * (j - mean_j) * p for i, j, p in cells) / spread if spread > 1e-9 else 1
    contrast = sum((i - j) ** 2 * p for i, j, p in cells)
    energy = sum(p**2 for *_, p in cells)
    homogeneity = sum(p / (1 + abs(i - j)) for i, j, p in cells)
    return (0.5 * max(correlation, 0) + 0.17 * (1 / (1 + contrast) + energy + homogeneity)) / 1.01


@pytest.mark.parametrize(
    "rgb",
    [
        samples.astronaut()[::12, ::12],
        samples.coffee()[::12, ::12],
        np.dstack([samples.camera()[::12, ::12]] * 3),
        np.full((9, 9, 3), 200, np.uint8),
    ],
    ids=["portrait", "still life", "grey", "flat"],
)
def test_k_means_matches_the_plain_loop(rgb):
    masks = cluster_colours(rgb)
    assert (masks.sum(axis=0) == 1).all()
    assert np.array_equal(masks.argmax(axis=0), plain_clusters(rgb))


def test_the_whole_measurement_of_a_photo_matches_the_plain_formulas():
    rgb = normalise(samples.chelsea())
    labels = plain_clusters(rgb)
    places = [(y, x) for y in range(128) for x in range(192)]
    clusters = [[p for p in places if labels[p] == c and luma(rgb[p]) / 255 > 0.09] for c in range(3)]
    interest = max(clusters, key=lambda cluster: sum(plain_weight(x, y) for y, x in cluster))
    blocks = {
        (y, x): plain_smoothness(rgb[y : y + 16, x : x + 16]) for y, x in places if y % 16 == x % 16 == 0
    }

    found = measure(rgb)

    assert found.acceptable and len(interest) >= 0.4 * len(places)
    assert np.argwhere(found.interest).tolist() == [list(place) for place in interest]
    skin = skin_mask(rgb)
    assert found.skin_ratio == pytest.approx(np.mean([skin[place] for place in interest]))
    assert found.smoothness == pytest.approx(np.mean([blocks[y - y % 16, x - x % 16] for y, x in interest]))


def test_the_weighting_mask_matches_its_layout():
    assert np.allclose(weighting_mask(), [[plain_weight(x, y) for x in range(192)] for y in range(128)])


def test_a_central_subject_beats_a_larger_background():
    rgb = np.full((128, 192, 3), SKY, np.uint8)
    rgb[20:108, 36:156] = SKIN
    interest = image_of_interest(rgb)
    assert np.array_equal(interest, (rgb == SKIN).all(axis=-1))
    assert is_acceptable(interest) and interest.mean() < 0.5


def test_a_dark_picture_has_no_image_of_interest():
    assert not image_of_interest(np.full((128, 192, 3), 22, np.uint8)).any()
    assert image_of_interest(np.full((128, 192, 3), 23, np.uint8)).all()


@given(arrays(np.uint8, (16, 32, 3)))
def test_texture_matches_the_plain_co_occurrence_formulas(rgb):
    assert np.allclose(
        block_smoothness(rgb), [[plain_smoothness(rgb[:, :16]), plain_smoothness(rgb[:, 16:])]]
    )


def test_grain_is_coarse_and_a_region_takes_only_its_own_blocks():
    rgb = np.hstack([swatch(SKIN, size=(96, 128)), swatch(SKIN, noise=50, size=(96, 128))])
    left = np.tile(np.arange(192) < 96, (128, 1))
    assert region_smoothness(rgb, left) > 0.85 and region_smoothness(rgb, ~left) < 0.4


def test_quantisation_leaves_the_centres_of_four_bins():
    assert quantise(np.arange(256, dtype=np.uint8)).tolist() == [64 * (v // 64) + 32 for v in range(256)]


def test_compression_keeps_the_centre_of_each_complete_block():
    rgb = normalise(samples.coffee())
    assert np.array_equal(compress(rgb), [[rgb[3 * y + 1, 5 * x + 2] for x in range(38)] for y in range(42)])


def test_similarity_counts_equal_channels_and_rises_with_quantisation():
    assert similarity(np.uint8([[[1, 2, 3], [4, 5, 6]]]), np.uint8([[[1, 2, 0], [0, 0, 0]]])) == 2 / 6
    alike = similarities(samples.coffee(), samples.chelsea())
    assert alike["quantised"] > 10 * alike["raw"]
    assert alike["compressed"] == pytest.approx(alike["quantised"], abs=0.03)


def test_the_papers_quantisation_loses_dark_skin_in_a_picture_without_an_image_of_interest():
    rgb = swatch((70, 50, 42))
    assert not measure(rgb).acceptable
    assert measure(rgb).skin_ratio > 0.8 > measure(rgb, quantised=True).skin_ratio


@given(*[st.integers(0, 100)] * 2, *[st.integers(1, 99)] * 2)
def test_a_score_reaches_one_half_exactly_when_both_critical_values_are_reached(ratio, smooth, low, coarse):
    found = Measurement(np.ones((1, 1), bool), True, ratio / 100, smooth / 100)
    value = score(found, CriticalValues(low / 100, coarse / 100))
    assert 0 <= value <= 1
    assert (value >= 0.5) == (ratio >= low and smooth >= coarse)


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 255), st.integers(0, 60))
def test_a_grey_picture_of_any_size_has_no_skin(width, height, level, noise):
    found = measure(swatch((level,) * 3, noise, size=(width, height)))
    assert found.skin_ratio == 0 and 0 <= found.smoothness <= 1 + 1e-9
