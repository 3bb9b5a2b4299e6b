import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from classifiers.errors import ClassifierError
from classifiers.skin.methods import METHODS, TRAINABLE, load_method
from classifiers.skin.tables import SHIPPED, save_tables
from classifiers.skin.training import FITS

shipped = cache(load_method)
NOISE = np.random.default_rng(0).integers(256, size=(70, 90, 3), dtype=np.uint8)
AWKWARD = {
    "black": np.zeros((40, 200, 3), np.uint8),
    "flat skin": np.full((40, 200, 3), (200, 140, 110), np.uint8),
    "one pixel": NOISE[:1, :1],
    "one row": np.tile(NOISE[:1], (1, 30, 1)),
    "one column": np.tile(NOISE[:, :1], (30, 1, 1)),
    "grey": NOISE[:20, :, [0, 0, 0]],
    "reversed view": NOISE[::-3, ::-1, ::-1],
}


def check_outputs(method, rgb):
    likelihood, mask = method.likelihood(rgb), method.mask(rgb)
    assert likelihood.shape == mask.shape == rgb.shape[:2]
    assert (likelihood.dtype, mask.dtype) == (np.float32, np.bool_)
    assert likelihood.min() >= 0 and likelihood.max() <= 1
    for left, top, right, bottom in method.faces(rgb):
        assert 0 <= left < right <= rgb.shape[1] and 0 <= top < bottom <= rgb.shape[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("image", AWKWARD)
@pytest.mark.parametrize("name", METHODS)
def test_every_method_survives_awkward_images(name, image):
    check_outputs(shipped(name), AWKWARD[image])


@pytest.mark.parametrize("name", [name for name in METHODS if name != "best"])
@settings(max_examples=25)
@given(rgb=arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))))
def test_the_papers_methods_take_any_small_image(name, rgb):
    check_outputs(shipped(name), rgb)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_marks_a_cheek_and_not_a_black_collar(name, portrait):
    mask = shipped(name).mask(portrait)
    # These two judge by the narrowest colour ranges, and leave out the highlight on the cheekbone.
    assert mask[118:130, 95:108].mean() > (0.6 if name in ("histogram", "adaptive-cuboid") else 0.8)
    assert mask[215:225, 110:130].mean() < 0.1


@pytest.mark.parametrize("name", METHODS)
def test_a_grey_portrait_is_survived(name, portrait):
    check_outputs(shipped(name), portrait[::2, ::2, [1, 1, 1]])


def test_the_names_cost_no_heavy_import():
    code = "import sys, classifiers.skin.methods; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_each_trainable_method_has_a_fit_and_shipped_tables():
    assert set(TRAINABLE) == set(FITS) == {path.stem for path in SHIPPED.iterdir()}


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(ClassifierError, match=r"'hsv'.*histogram"):
        load_method("hsv")


@pytest.mark.parametrize("content", [b"", b"not a zip", (SHIPPED / "chroma.npz").read_bytes()], ids=range(3))
def test_damaged_or_foreign_tables_are_refused(content, tmp_path):
    (tmp_path / "histogram.npz").write_bytes(content)
    with pytest.raises(ClassifierError, match="does not hold tables for histogram"):
        load_method("histogram", tmp_path)


def test_pickled_tables_are_refused(tmp_path):
    np.savez(tmp_path / "histogram.npz", probability=np.array([{}]), threshold=0.5)
    with pytest.raises(ClassifierError, match="does not hold tables"):
        load_method("histogram", tmp_path)


def test_missing_or_misshapen_tables_never_fall_back_to_the_shipped_ones(tmp_path):
    with pytest.raises(ClassifierError, match="does not exist"):
        load_method("histogram", tmp_path)
    save_tables("histogram", tmp_path, {"probability": np.zeros((3, 3)), "threshold": np.array(0.5)})
    with pytest.raises(ClassifierError, match="shape"):
        load_method("histogram", tmp_path)
