import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab

from classifiers.skin import chroma, face_template
from classifiers.skin.chroma import CHART_SIGMA, Chroma, averaged_lab, density
from classifiers.skin.examples import SKIN, Example
from classifiers.skin.regions import fill_holes
from classifiers.skin.tables import load_tables, save_tables


def test_the_chart_index_is_within_one_step_of_each_windows_exact_lab(portrait):
    rgb = portrait[100:130, 110:140]
    lab = averaged_lab(rgb)
    for y in range(1, 29):
        for x in range(1, 29):
            _, a, b = rgb2lab(rgb[y - 1 : y + 2, x - 1 : x + 2].mean(axis=(0, 1)).round() / 255)
            assert lab[y, x, 1:].tolist() == pytest.approx([round(a) + 128, round(b) + 128], abs=1)


def test_the_density_is_a_sum_of_gaussians():
    samples = np.random.default_rng(0).integers(135, 150, size=(40, 3), dtype=np.uint8)
    chart = density(samples)
    for a in range(130, 155):
        for b in range(130, 155):
            squares = ((a - i) ** 2 + (b - j) ** 2 for _, i, j in samples.tolist())
            expected = sum(math.exp(-square / (2 * CHART_SIGMA**2)) for square in squares)
            assert chart[a, b] == pytest.approx(expected, abs=1e-5)


def test_the_mask_is_the_large_peaked_regions_of_the_chart_with_holes_filled(portrait):
    tables = load_tables("chroma", None, {"chart": (256, 256), "threshold": ()})
    likelihood = np.array([[tables["chart"][a, b] for _, a, b in row] for row in averaged_lab(portrait)])
    labels, count = ndimage.label(likelihood >= tables["threshold"], np.ones((3, 3)))
    kept = [
        label
        for label in range(1, count + 1)
        if np.mean(labels == label) >= 0.001
        and likelihood[labels == label].max() >= (tables["threshold"] + 1) / 2
    ]
    assert 0 < len(kept) < count
    assert np.array_equal(Chroma().likelihood(portrait), likelihood)
    assert np.array_equal(Chroma().mask(portrait), ndimage.binary_fill_holes(np.isin(labels, kept)))


@given(arrays(np.bool_, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_holes_are_filled_as_scipy_fills_them(mask):
    assert np.array_equal(fill_holes(mask), ndimage.binary_fill_holes(mask))


def test_skin_samples_alone_give_the_papers_chart(tmp_path):
    green = np.full((30, 30, 3), (40, 180, 60), np.uint8)
    save_tables("chroma", tmp_path, chroma.fit([Example(green, np.full((30, 30), SKIN, np.int8))]))
    assert Chroma(tmp_path).likelihood(green).min() == 1
    assert not Chroma(tmp_path).mask(np.full_like(green, (200, 140, 110))).any()


def test_the_template_score_is_pearsons_r_under_a_similarity_transform():
    random = np.random.default_rng(0)
    face, image = random.random((25, 25), np.float32), random.random((120, 120), np.float32)
    template = face_template.Template(face, np.float32([[7, 8], [17, 8]]))
    scale, angle = 2.13, 0.3
    seen = []
    for row in range(3, 23):
        for column in range(4, 21):
            u, v = scale * (column - 7), scale * (row - 8)
            x, y = (
                50 + u * math.cos(angle) - v * math.sin(angle),
                40 + u * math.sin(angle) + v * math.cos(angle),
            )
            seen.append(image[round(y), round(x)])
    left = np.array([50 + 40j])
    right = left + 10 * scale * np.exp(1j * angle)
    everywhere = np.ones(image.shape, bool)
    expected = np.corrcoef(seen, face[3:23, 4:21].ravel())[0, 1]
    assert template.correlations(image, everywhere, left, right) == pytest.approx([expected], abs=1e-5)
    assert template.correlations(image, ~everywhere, left, right) == [-1]


@pytest.mark.parametrize("degrees", [0, 25])
def test_the_template_finds_an_upright_or_tilted_face(portrait, degrees):
    turned = np.asarray(Image.fromarray(portrait).rotate(degrees, Image.Resampling.BILINEAR))
    (face,) = Chroma().faces(turned)
    assert ((face.left + face.right) / 2, (face.top + face.bottom) / 2) == pytest.approx((124, 120), abs=15)
    eyes_and_mouth = np.array([103 + 101j, 146 + 103j, 122 + 143j])
    points = 128 + 128j + (eyes_and_mouth - (128 + 128j)) * np.exp(-1j * np.radians(degrees))
    assert all(
        face.left < point.real < face.right and face.top < point.imag < face.bottom for point in points
    )
    assert face.right - face.left < 130
