from collections import Counter

import numpy as np
import pytest

from classifiers.skin import histogram
from classifiers.skin.examples import OTHER, SKIN, UNKNOWN, Example, draw_colours
from classifiers.skin.histogram import BINS, Histogram
from classifiers.skin.tables import save_tables

TAN, BLUE = (200, 140, 110), (30, 60, 200)


def cell(red, green, blue):
    base = red + green + blue
    return None if base < 30 else (min(BINS * red // base, BINS - 1), min(BINS * green // base, BINS - 1))


def test_the_likelihood_is_bayes_rule_on_counts_pixel_by_pixel(portrait, tmp_path):
    labels = np.full(portrait.shape[:2], OTHER, np.int8)
    labels[80:160, 90:160] = SKIN
    examples = [Example(portrait, labels)]
    save_tables("histogram", tmp_path, histogram.fit(examples))
    colours, skin = draw_colours(examples)
    of_all, of_skin = (Counter(cell(*c) for c in some.tolist()) for some in (colours, colours[skin]))

    probe = np.vstack([portrait[::3, ::3].reshape(-1, 3), np.uint8([(0, 0, 0), (255, 0, 0), (0, 255, 0)])])
    expected = [of_skin[c] / of_all[c] if c and of_all[c] else 0 for c in (cell(*p) for p in probe.tolist())]
    assert max(expected) > 0.5
    assert Histogram(tmp_path).likelihood(probe[None])[0] == pytest.approx(expected, abs=1e-6)


def test_a_patch_of_skin_alone_is_enough_to_learn_from(tmp_path):
    rgb = np.full((20, 20, 3), TAN, np.uint8)
    rgb[10:] = BLUE
    labels = np.where(rgb[..., 0] == BLUE[0], SKIN, UNKNOWN).astype(np.int8)
    save_tables("histogram", tmp_path, histogram.fit([Example(rgb, labels)]))
    assert np.array_equal(Histogram(tmp_path).mask(rgb), labels == SKIN)


def test_specks_are_dropped_and_the_face_box_fits_the_largest_ellipse():
    y, x = np.mgrid[:200, :300] + 0.5
    ellipse = np.hypot((x - 100) / 40, (y - 90) / 60) <= 1
    rgb = np.where(ellipse[..., None], TAN, BLUE).astype(np.uint8)
    rgb[5:10, 250:255] = rgb[150:180, 250:280] = TAN
    mask = Histogram().mask(rgb)
    assert mask[ellipse].all() and mask[160, 260] and not mask[7, 252]
    assert Histogram().faces(rgb) == [(60, 30, 140, 150)]
