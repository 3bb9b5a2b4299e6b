import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.photo_sets import photo_sets, reference_scores, sheet
from classifiers.decode import decode
from classifiers.detector.labels import LABELS, PRESETS
from classifiers.detector.tiles import MAX_TILES, tiles
from classifiers.stages import Runtime, detector


@pytest.fixture(scope="module")
def examine(tmp_path_factory):
    runtime = Runtime(cache_dir=tmp_path_factory.mktemp("compiled"))

    def examine(blobs, **options):
        stage = detector.load(detector.describe(options, runtime).options, runtime)
        return stage.examine([decode(blob) for blob in blobs], explain=True)

    return examine


@pytest.fixture(scope="module")
def sets(data):
    return photo_sets(data)


def contents(paths):
    return [path.read_bytes() for path in paths]


def test_a_second_look_gives_the_full_size_detectors_scores(examine, sets, tmp_path):
    blobs = contents(sets["fashion"][:60])
    pairs = zip(examine(blobs, veto=False), reference_scores(blobs, tmp_path), strict=True)
    again = [(finding, reference) for finding, reference in pairs if "look in f32" in finding.note]
    assert 0 < len(again) < len(blobs)
    for finding, reference in again:
        assert [finding.scores[label] for label in LABELS] == pytest.approx(reference, abs=0.001)


@pytest.mark.parametrize(("count", "columns"), [(8, 1), (16, 4)], ids=["strip", "sheet"])
def test_tiles_find_a_figure_that_the_whole_picture_hides(examine, sets, count, columns):
    blob = sheet([*sets["scenes"][:1] * (count - 1), sets["fashion"][0]], columns)
    [tiled], [whole] = examine([blob]), examine([blob], tile=False)
    assert tiled.scores["face"] > 0.5 > whole.scores["face"]
    assert max(tiled.boxes, key=lambda box: box.score * (box.label == "face")).top > 0.75


def test_the_veto_removes_false_alarms_and_keeps_faces(examine, sets):
    blobs = contents(sets["portraits/indian"][:60])

    def count(findings, labels):
        return sum(max(finding.scores[label] for label in labels) >= 0.5 for finding in findings)

    plain, vetoed = examine(blobs, veto=False), examine(blobs)
    assert count(vetoed, PRESETS["explicit"]) < count(plain, PRESETS["explicit"])
    assert count(vetoed, ["face"]) == count(plain, ["face"]) > 20


def test_a_glance_spares_empty_scenes_the_full_look(examine, sets):
    person, *scenes = examine(contents([sets["fashion"][0], *sets["scenes"][:10]]), glance=True)
    assert person.scores["face"] > 0.5
    assert any("look" not in finding.note for finding in scenes)


@given(st.integers(1, 2000), st.floats(2.01, 500))
def test_the_tiles_of_a_strip_overlap_cover_it_and_are_bounded(width, aspect):
    spans = [
        (top, bottom)
        for _, top, _, bottom in tiles(np.zeros((1, 1, 3), np.uint8), width, int(width * aspect) + 480)
    ]
    assert 2 <= len(spans) <= MAX_TILES
    assert (spans[0][0], spans[-1][1]) == pytest.approx((0, 1))
    assert all(spans[index + 1][0] < spans[index][1] for index in range(len(spans) - 1))
