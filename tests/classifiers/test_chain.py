import os
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from classifiers.chain import load_chain
from classifiers.errors import ClassifierError
from classifiers.results import Refusal, Scored
from classifiers.spec import resolve_chain
from tests.support.pictures import photo, saved

PERSON, CUP = saved(photo(), "JPEG"), saved(photo("coffee"), "JPEG")
GREY_PERSON = saved(photo().convert("L"))


@pytest.fixture(scope="module")
def chain():
    return load_chain(resolve_chain())


def composed(tmp_path, text):
    (tmp_path / "chain.toml").write_text(text)
    return load_chain(resolve_chain(str(tmp_path / "chain.toml")))


def test_a_batch_gives_scores_or_reasons_in_order(chain):
    blank = saved(Image.new("RGB", (200, 200), "tan"), "JPEG")
    person, junk, cup, cut, flat = chain.classify([PERSON, b"junk", CUP, PERSON[:9000], blank])
    assert person.scores["face"] > 0.5 > cup.scores["face"]
    assert tuple(person.scores) == chain.spec.labels
    assert (cup.width, cup.height, cup.graphic) == (600, 400, False)
    assert 0 < person.skin < 1
    assert [r.reason for r in (junk, cut.gap, flat)] == [
        Refusal.NOT_AN_IMAGE,
        Refusal.CORRUPT_IMAGE,
        Refusal.BLANK,
    ]
    assert chain.classify([]) == []


@settings(max_examples=8)
@given(
    st.lists(st.sampled_from([PERSON, CUP, GREY_PERSON, b"", saved(photo().resize((500, 280)))]), max_size=5)
)
def test_scores_do_not_depend_on_batch_mates(chain, blobs):
    assert chain.classify(blobs) == [chain.classify([blob])[0] for blob in blobs]


@settings(max_examples=15)
@given(st.sampled_from([1, 2, 3, 64, 481, 3000]), st.sampled_from([64, 100, 700]), st.booleans())
def test_any_shape_is_scored(chain, one, other, turned):
    size = (one, other) if turned else (other, one)
    assert isinstance(chain.classify([saved(photo().resize(size), "BMP")])[0], Scored)


def test_the_worst_frame_of_an_animation_counts(chain):
    first, *rest = (photo(name).resize((320, 320)) for name in ("coffee", "rocket", "astronaut", "coffee"))
    [result] = chain.classify([saved(first, "WEBP", save_all=True, append_images=rest)])
    assert result.scores["face"] > 0.5


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
def test_a_logo_is_a_graphic(chain, format):
    logo = Image.new("RGB", (600, 240), "white")
    pen = ImageDraw.Draw(logo)
    pen.ellipse((20, 40, 180, 200), fill="teal")
    pen.text((210, 80), "Example", fill="navy", font_size=80)
    assert chain.classify([saved(logo, format)])[0].graphic


def test_explain_gives_the_same_result_with_steps_and_a_box_on_the_face(chain):
    explanation = chain.explain(PERSON)
    assert explanation.result == chain.classify([PERSON])[0]
    assert [step.name for step in explanation.steps] == ["decode", "evidence", "detector"]
    [face] = [box for box in explanation.steps[-1].finding.boxes if box.label == "face"]
    assert 0.3 < face.left < 0.44 < face.right < 0.6
    assert 0.1 < face.top < 0.23 < face.bottom < 0.4


def test_a_gate_keeps_a_picture_from_the_next_stage(tmp_path):
    gated = composed(tmp_path, '[[stage]]\nuse = "skin"\n[[stage]]\nuse = "detector"\ngate = 0.02')
    colour, grey = gated.classify([PERSON, GREY_PERSON])
    assert colour.scores["face"] > 0.5
    assert grey.scores["face"] == 0


def test_a_second_opinion_caps_earlier_scores(tmp_path):
    doubting = composed(tmp_path, '[[stage]]\nuse = "detector"\n[[stage]]\nuse = "skin"\nconfirm = true')
    scores = doubting.classify([PERSON])[0].scores
    assert 0 < scores["face"] == scores["skin_share"] < 0.5
    assert doubting.spec.default_flags == resolve_chain().default_flags


def test_a_chain_of_another_version_is_not_loaded():
    with pytest.raises(ClassifierError, match="version 0123"):
        load_chain(replace(resolve_chain(), version="0123"))


def test_classifying_loads_no_telemetry_opens_no_socket_and_writes_nothing(tmp_path):
    code = """
import sys
events = []
sys.addaudithook(lambda event, _: events.append(event) if event.startswith("socket.") else None)
from classifiers.chain import load_chain
from classifiers.spec import resolve_chain
assert load_chain(resolve_chain()).classify([sys.stdin.buffer.read()])[0].scores["face"] > 0.5
assert not events and not {"openvino_telemetry", "onnxruntime"} & set(sys.modules)
"""
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], input=PERSON, env=env, cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []
