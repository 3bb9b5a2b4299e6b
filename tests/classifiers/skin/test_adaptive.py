import numpy as np
import pytest

from classifiers.errors import ClassifierError
from classifiers.skin import adaptive, rule_tree
from classifiers.skin.adaptive import AdaptiveRules, Cuboid, Ellipsoid
from classifiers.skin.examples import SKIN, Example
from classifiers.skin.methods import FaceBox
from classifiers.skin.tables import load_tables
from classifiers.skin.ycbcr import skin_mask

FACE = FaceBox(76, 68, 172, 164)
TABLES = load_tables("adaptive", None, {"face_mask": (24, 24), "threshold": (), **rule_tree.SHAPES})


def coordinates(pixel):
    red, green, blue = map(int, pixel)
    base = red + green + blue
    return np.array([red / base, green / base, base] if base else [1 / 3, 1 / 3, 0])


def cuboid(x, z, distance):
    return max(abs(z)) <= 2


def ellipsoid(x, z, distance):
    return distance <= adaptive.ELLIPSOID_SQUARED_RADIUS


def rules(x, z, distance):
    features, node = [*x, *z, distance], 0
    while node < 63:
        node = 2 * node + (2 if features[int(TABLES["feature"][node])] > TABLES["cut"][node] else 1)
    return TABLES["leaf"][node - 63] >= TABLES["threshold"]


@pytest.mark.parametrize(
    ("method", "reference"), [(Cuboid, cuboid), (Ellipsoid, ellipsoid), (AdaptiveRules, rules)]
)
def test_each_classifier_matches_its_formula_pixel_by_pixel(portrait, method, reference):
    samples = [
        coordinates(portrait[FACE.top + 4 * i + 2, FACE.left + 4 * j + 2])
        for i, j in np.ndindex(24, 24)
        if TABLES["face_mask"][i, j] >= adaptive.PURE_CELL
    ]
    offsets = np.abs(samples - np.median(samples, axis=0))
    oddness = [max(offset / np.add(np.median(offsets, axis=0), (0.002, 0.002, 3))) for offset in offsets]
    samples = [x for x, odd in zip(samples, oddness, strict=True) if odd <= np.quantile(oddness, 0.6)]
    mean = np.mean(samples, axis=0)
    covariance = np.cov(samples, rowvar=False, bias=True) + np.diag([0.003**2, 0.003**2, 25])
    inverse, deviation = np.linalg.inv(covariance), np.sqrt(np.diag(covariance))
    expected = [
        reference(x, (x - mean) / deviation, (x - mean) @ inverse @ (x - mean))
        for x in map(coordinates, portrait[::4, ::4].reshape(-1, 3))
    ]
    assert 0.02 < np.mean(expected) < 0.7
    assert method().mask_given(portrait, [FACE])[::4, ::4].ravel().tolist() == expected


def test_the_model_follows_the_face_into_light_that_defeats_the_fixed_rule(portrait):
    cold = (portrait * (0.7, 0.85, 1.0)).astype(np.uint8)
    cheek = np.s_[118:130, 95:108]
    assert skin_mask(cold)[cheek].mean() < 0.1
    assert Ellipsoid().mask(cold)[cheek].mean() > 0.8


def test_several_faces_unite_their_masks(portrait):
    pair = np.hstack([portrait, portrait // 3])
    faces = [FACE, FACE._replace(left=FACE.left + 256, right=FACE.right + 256)]
    light, dark = (Ellipsoid().mask_given(pair, [face]) for face in faces)
    assert (light & ~dark).any() and (dark & ~light).any()
    assert np.array_equal(Ellipsoid().mask_given(pair, faces), light | dark)


@pytest.mark.parametrize("method", [Cuboid, Ellipsoid, AdaptiveRules])
def test_without_a_face_the_fixed_rule_decides(portrait, method):
    cheek = portrait[110:130, 60:110]
    assert method().faces(cheek) == []
    assert np.array_equal(method().mask(cheek), skin_mask(cheek))


def test_a_cells_share_is_its_skin_pixels_over_its_pixels():
    skin = np.random.default_rng(0).random((200, 200)) < 0.5
    expected = [skin[68 + 4 * i :, 76 + 4 * j :][:4, :4].sum() / 16 for i, j in np.ndindex(24, 24)]
    assert adaptive.skin_shares(skin, FACE).ravel() == pytest.approx(expected)


def test_the_face_mask_is_learnt_from_where_the_skin_is(portrait):
    labels = np.zeros(portrait.shape[:2], np.int8)
    labels[70:, :120] = SKIN  # Below the hair, in which the cascade sees a second face.
    face_mask = adaptive.fit([Example(portrait, labels)])["face_mask"]
    assert face_mask[:, :9].min() == pytest.approx(1) and face_mask[:, 15:].max() == 0


def test_fitting_without_any_face_says_so():
    with pytest.raises(ClassifierError, match="frontal face"):
        adaptive.fit([Example(np.zeros((50, 50, 3), np.uint8), np.ones((50, 50), np.int8))])


def test_the_tree_learns_a_box():
    features = np.random.default_rng(0).random((3, 8000), np.float32)
    inside = (np.abs(features[0] - 0.5) < 0.2) & (features[2] > 0.4)
    tree = rule_tree.grow(features[:, :6000], inside[:6000])
    assert np.mean((rule_tree.predict(tree, features[:, 6000:]) > 0.5) == inside[6000:]) > 0.98
