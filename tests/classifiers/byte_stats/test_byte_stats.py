import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.byte_stats.classifier import ByteClassifier, Distance
from classifiers.byte_stats.estimators import Estimator, mle, slwe
from classifiers.byte_stats.stream import scan_data
from classifiers.byte_stats.training import fit, train
from classifiers.byte_stats.unwarp import unwarp
from classifiers.chain import load_chain
from classifiers.errors import ClassifierError
from classifiers.spec import ChainSpec, resolve_chain
from tests.support.swatches import SKIN, SKY, encoded, swatch, swatch_folder


def plain_slwe(data, forgetting):
    estimate = np.full(256, 1 / 256)
    for byte in data:
        others = estimate.sum() - estimate[byte]
        raised = estimate[byte] + (1 - forgetting) * others
        estimate *= forgetting
        estimate[byte] = raised
    return estimate


def skin_scores(spec, *blobs):
    return [result.scores["skin"] for result in load_chain(spec).classify(blobs)]


@given(st.binary(min_size=1))
def test_mle_is_each_values_share(data):
    assert mle(data).tolist() == [data.count(value) / len(data) for value in range(256)]


def test_mle_counts_all_of_a_large_file_and_is_uniform_for_an_empty_one():
    assert mle(b"\0" * 3_000_000 + b"\1" * 1_000_000)[:2].tolist() == [0.75, 0.25]
    assert (mle(b"") == 1 / 256).all()


@given(st.binary(max_size=300), st.sampled_from([0.5, 0.9, 0.999]))
def test_slwe_matches_the_papers_loop(data, forgetting):
    assert np.allclose(slwe(data, forgetting), plain_slwe(data, forgetting), rtol=0, atol=1e-13)


def test_slwe_matches_the_loop_on_a_file_longer_than_its_memory():
    data = np.random.default_rng(0).bytes(60_000)
    assert np.allclose(slwe(data), plain_slwe(data, 0.999), rtol=0, atol=1e-13)


@given(st.binary(), st.binary())
def test_slwe_gives_the_same_for_a_stream_in_pieces(first, second):
    assert np.allclose(slwe(second, previous=slwe(first)), slwe(first + second), rtol=0, atol=1e-13)


def test_training_pools_bytes_and_both_distances_match_their_formulas():
    tables = fit([b"\0\0\0\1", b"\0\1"], [b"\1\1\1\0", b"\1\1\1\1"])
    assert tables["skin"][:3] == pytest.approx([4 / 6, 2 / 6, 0], abs=1e-6)
    assert tables["other"][:3] == pytest.approx([1 / 8, 7 / 8, 0])
    variance = 4 * 0.125**2 / (4 - 2)
    assert tables["mle_variance"][:3] == pytest.approx([variance, variance, 1e-12])
    for distance, weight in (Distance.EUCLIDEAN, 1), (Distance.WEIGHTED, 1 / variance):
        model = ByteClassifier.from_tables(tables, Estimator.MLE, distance)
        expected = [math.sqrt(2 * weight * (0.5 - share) ** 2) for share in (4 / 6, 1 / 8)]
        assert model.distances(b"\1\0") == pytest.approx(expected, rel=1e-4)


@given(st.binary(), st.sampled_from(Estimator), st.sampled_from(Distance))
def test_the_nearer_class_wins_with_a_score_from_0_to_1(data, estimator, distance):
    model = ByteClassifier.from_tables(fit([b"aab", b"ab"], [b"bbc", b"c"]), estimator, distance)
    to_skin, to_other = model.distances(data)
    value = model.score(to_skin, to_other)
    assert 0 <= value <= 1
    assert (value - 0.5) * (to_other - to_skin) >= 0


def test_metadata_and_the_container_do_not_move_the_score():
    rgb = swatch(SKIN, noise=8)
    plain, commented = encoded(rgb, "JPEG"), encoded(rgb, "JPEG", comment=b"\xff\xda" * 9000)
    assert len(set(skin_scores(resolve_chain("bytes"), plain, commented, encoded(rgb, "PNG")))) == 1


@given(st.binary())
def test_the_scan_data_of_any_bytes_is_a_tail_of_them(data):
    assert data.endswith(scan_data(b"\xff\xd8" + data))


@pytest.mark.parametrize("estimator", Estimator)
@pytest.mark.parametrize("distance", Distance)
def test_trained_tables_separate_new_images_through_a_chain_file(tmp_path, estimator, distance):
    smooth = swatch_folder(tmp_path / "smooth", SKIN, count=12, noise=4, format="JPEG")
    rough = swatch_folder(tmp_path / "rough", SKY, count=12, noise=40, format="JPEG")
    written = train([smooth], [rough], tmp_path)
    chain = tmp_path / "chain.toml"
    chain.write_text(
        f'[[stage]]\nuse="bytes"\ntables="{written}"\nestimator="{estimator}"\ndistance="{distance}"'
    )
    spec = ChainSpec.from_json(resolve_chain(str(chain)).to_json())
    written.unlink()
    new = encoded(swatch(SKIN, 4, seed=99), "JPEG"), encoded(swatch(SKY, 40, seed=99), "JPEG")
    positive, negative = skin_scores(spec, *new)
    assert positive > 0.5 > negative


def test_training_both_classes_on_one_folder_says_so(tmp_path):
    folder = swatch_folder(tmp_path / "both", SKIN)
    with pytest.raises(ClassifierError, match="same files"):
        train([folder], [folder], tmp_path)


def test_the_unwarp_matches_plain_bilinear_sampling():
    rgb = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    panorama = unwarp(rgb, (20.5, 14.0), 12)
    assert panorama.shape == (12, 75, 3)
    for v, u in np.ndindex(12, 75):
        distance, angle = math.sqrt(12**2 + v**2) - v, 2 * math.pi * u / 75
        (x, dx), (y, dy) = (
            divmod(20.5 + distance * math.cos(angle), 1),
            divmod(14 + distance * math.sin(angle), 1),
        )
        corners = rgb[int(y) : int(y) + 2, int(x) : int(x) + 2]
        expected = np.einsum("yxc,y,x->c", corners, [1 - dy, dy], [1 - dx, dx])
        assert np.abs(panorama[v, u] - expected).max() <= 0.51
    assert np.array_equal(unwarp(rgb, (20.5, 14.0), 12, flip=True), panorama[::-1])
