import tracemalloc

import numpy as np
import pytest
from skimage.data import coffee

from classifiers.evaluation.metrics import Confusion
from classifiers.skin import public_data
from classifiers.skin.examples import SKIN, Example
from classifiers.skin.fusion import augment, cues, fitting, perceptron
from classifiers.skin.fusion.backbone import look
from classifiers.skin.fusion.method import SHAPES, Best, first_logits
from classifiers.skin.fusion.perceptron import Perceptron
from classifiers.skin.methods import METHODS, load_method
from classifiers.skin.pixels import resized
from classifiers.skin.rough_labels import label_portrait
from classifiers.skin.tables import load_tables


def test_best_beats_every_other_method_on_held_out_photos(data):
    examples = public_data.fashion(data, held_out=True)[-5:]
    f1 = {}
    for name in METHODS:
        method = load_method(name)
        f1[name] = sum((Confusion.of(method.mask(e.rgb), e.labels == SKIN) for e in examples), Confusion()).f1
    assert f1.pop("best") > max(0.75, *f1.values())


@pytest.mark.parametrize(
    "gains", [(0.4, 0.33, 0.3), (0.85, 0.95, 1), (1, 0.85, 0.6)], ids=["dark", "cold", "warm"]
)
def test_a_face_is_skin_in_any_light(portrait, gains):
    mask = Best().mask((portrait * gains).astype(np.uint8))
    assert mask[118:130, 95:108].mean() > 0.9
    assert mask[:, 200:].mean() < 0.02


def test_a_wooden_table_is_not_skin_though_its_colour_is():
    assert load_method("ycbcr").mask(coffee()).mean() > 0.2
    assert Best().mask(coffee()).mean() < 0.03


def test_a_24_megapixel_photo_needs_little_more_than_its_own_mask(portrait):
    large, best = resized(portrait, 4900, 4900), Best()
    tracemalloc.start()
    mask = best.mask(large)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 400e6
    assert np.mean(resized(mask.view(np.uint8), 256, 256) == best.mask(portrait)) > 0.98


def test_a_whole_image_gets_the_logits_that_training_gives_single_pixels(portrait):
    first = Perceptron.from_tables("first", load_tables("best", None, SHAPES))
    rgb = portrait[:160]
    appearance, view = cues.appearance(rgb), look(rgb)
    y, x = np.random.default_rng(0).integers((160, 256), size=(500, 2)).T
    inputs = np.hstack([appearance[y, x], *(fitting.enlarged_at(m, y, x, rgb.shape) for m in view.maps)])
    assert first_logits(first, appearance, view)[y, x] == pytest.approx(first.logits(inputs), abs=0.01)


def test_the_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    tables = {name: random.normal(0, 0.2, shape) for name, shape in Perceptron.shapes("n", 5).items()}
    network, inputs, truth = (
        Perceptron.from_tables("n", tables),
        random.normal(size=(20, 5)),
        np.arange(20) < 8,
    )

    def loss():
        return np.logaddexp(0, np.where(truth, -1, 1) * network.logits(inputs)).mean()

    for parameter, gradient in zip(
        network.weights + network.biases, network.gradients(inputs, truth), strict=True
    ):
        direction, before = random.normal(0, 1e-8, parameter.shape), loss()
        parameter += direction
        assert loss() - before == pytest.approx((gradient * direction).sum(), rel=1e-3)


def test_the_perceptron_learns_a_ring_from_unscaled_inputs():
    points = np.random.default_rng(0).normal(size=(4000, 2))
    inputs, ring = (points * (30, 1) + (200, 0)).astype(np.float32), np.abs(np.hypot(*points.T) - 1) < 0.4
    network = perceptron.train(inputs[:3000].astype(np.float16), ring[:3000], steps=600)
    assert np.mean((network.logits(inputs[3000:]) > 0) == ring[3000:]) > 0.95


@pytest.mark.parametrize("seed", range(8))
def test_labels_move_with_the_picture(seed):
    labels = np.zeros((200, 300), np.int8)
    labels[40:120, 60:130] = SKIN
    example = Example(np.where(labels[..., None], (220, 170, 140), 0).astype(np.uint8), labels)
    random, black = (
        np.random.default_rng(seed),
        Example(np.zeros((400, 400, 3), np.uint8), np.zeros((400, 400), np.int8)),
    )
    tones = augment.skin_tones([example])
    frame = augment.varied(augment.pasted(example, black, random), (288, 192), tones, random)
    assert frame.labels.shape == (288, 192)
    assert np.mean((frame.rgb[..., 0] > 60) == (frame.labels == SKIN)) > 0.97


def test_rough_labels_take_the_cheeks_and_leave_the_background(portrait):
    labels = label_portrait(portrait[66:186, 64:184]).labels
    assert (labels[52:64, 31:44] == SKIN).mean() > 0.9
    assert not (labels[100:, 110:] == SKIN).any()
