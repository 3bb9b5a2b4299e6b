import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from classifiers.chain import load_chain
from classifiers.errors import ClassifierError
from classifiers.results import Refused
from classifiers.spec import ChainSpec, resolve_chain
from tests.support.onnx_models import PREPROCESSOR, colour_model, running_hub
from tests.support.swatches import SKIN, SKY, encoded, swatch

PICTURE = swatch(SKY)
LOGITS = 4 * (PICTURE.mean(axis=(0, 1)) / 127.5 - 1)
SOFTMAX, SIGMOID = np.exp(LOGITS) / np.exp(LOGITS).sum(), 1 / (1 + np.exp(-LOGITS))


def scores(spec, rgb=PICTURE):
    return load_chain(ChainSpec.from_json(spec.to_json())).classify([encoded(rgb)])[0].scores


def test_labels_come_from_the_config_and_adult_ones_are_flagged_by_default(tmp_path):
    spec = resolve_chain(model=str(colour_model(tmp_path)))
    assert (spec.labels, spec.default_flags) == (("red", "green", "nsfw"), ("nsfw",))


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        ({}, SOFTMAX),
        ({"last": "Softmax"}, SOFTMAX),
        ({"last": "LogSoftmax"}, SOFTMAX),
        ({"last": "Sigmoid"}, SIGMOID),
        ({"problem_type": "multi_label_classification"}, SIGMOID),
        ({"shape": (1, 32, 32, 3)}, SOFTMAX),
        ({"shape": ("n", 3, "h", "w")}, SOFTMAX),
        ({"labels": ("crane", "other", "Crane")}, [SOFTMAX[0] + SOFTMAX[2], SOFTMAX[1]]),
    ],
    ids=str,
)
def test_scores_are_probabilities_however_the_network_is_laid_out(tmp_path, built, expected):
    found = scores(resolve_chain(model=str(colour_model(tmp_path, **built))))
    assert list(found.values()) == pytest.approx(expected, abs=0.003)


def test_a_second_opinion_caps_flagged_images_and_skips_clear_ones(tmp_path):
    spec = resolve_chain("park", str(colour_model(tmp_path)), second_opinion=True)
    assert spec.default_flags == ("adult",)
    doubted = scores(spec, swatch(SKIN))
    assert doubted["adult"] == doubted["nsfw"] < 0.5 < scores(resolve_chain("park"), swatch(SKIN))["adult"]
    assert set(scores(spec, swatch(SKY)).values()) == {0}


def preprocessor(**changes):
    return lambda folder: (folder / "preprocessor_config.json").write_text(json.dumps(PREPROCESSOR | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "neither a folder nor a hub name"),
        (lambda folder: (folder / "model.onnx").unlink(), "no .onnx file"),
        (lambda folder: (folder / "model.onnx").write_text("version 1"), "does not run as an ONNX model"),
        (lambda folder: (folder / "model.onnx").write_text(""), "does not run as an ONNX model"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "not JSON"),
        (lambda folder: (folder / "config.json").write_text("{}"), "lack 'id2label'"),
        (lambda folder: (folder / "config.json").write_text("[]"), "cannot be used"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "needs .*preprocessor_config"),
        (lambda folder: colour_model(folder, labels=("a", "b")), "3 scores, but its config names 2"),
        (lambda folder: colour_model(folder, gain=np.nan), "not numbers"),
        (preprocessor(size=64), "describes one 64x64"),
        (preprocessor(size=100_000), "sizes must be from 1 to"),
        (preprocessor(image_std=[0, 1, 1]), "deviation is 0"),
        (preprocessor(do_pad=True), "do_pad is not supported"),
    ],
)
def test_a_missing_or_mismatched_model_fails_when_it_is_chosen(tmp_path, damage, message):
    folder = colour_model(tmp_path / "model")
    damage(folder)
    with pytest.raises(ClassifierError, match=message):
        resolve_chain(model=str(folder))


def test_an_image_that_the_model_cannot_score_is_refused_rather_than_clear(tmp_path):
    chain = load_chain(resolve_chain(model=str(colour_model(tmp_path, last="Sqrt"))))
    assert isinstance(chain.classify([encoded(swatch((30, 30, 30)))])[0], Refused)


@pytest.mark.parametrize("file", ["model.onnx", "model.onnx.data", "config.json", "preprocessor_config.json"])
def test_a_file_that_changed_after_it_was_pinned_is_not_used(tmp_path, file):
    network = colour_model(tmp_path) / "model.onnx"
    onnx.save(
        onnx.load(network), network, save_as_external_data=True, location="model.onnx.data", size_threshold=0
    )
    spec = resolve_chain(model=str(tmp_path))
    with (tmp_path / file).open("ab") as changed:
        changed.write(b" ")
    with pytest.raises(ClassifierError, match="has changed since it was chosen"):
        load_chain(spec)


def test_one_of_several_networks_is_chosen_by_name(tmp_path):
    folder = colour_model(tmp_path / "model")
    (folder / "model.onnx").rename(folder / "a.onnx")
    colour_model(folder, gain=0).joinpath("model.onnx").rename(folder / "b.onnx")
    with pytest.raises(ClassifierError, match=r"a\.onnx, b\.onnx"):
        resolve_chain(model=str(folder))
    (tmp_path / "chain.toml").write_text('[[stage]]\nuse = "model"\nmodel = "model"\nfile = "b.onnx"')
    assert scores(resolve_chain(str(tmp_path / "chain.toml")))["nsfw"] == pytest.approx(1 / 3)
    assert scores(resolve_chain(model=str(folder / "a.onnx")))["nsfw"] > 0.8


def test_a_hub_model_stays_at_its_commit_and_needs_the_hub_only_once_per_machine(tmp_path):
    first = colour_model(tmp_path / "first")
    (first / "onnx").mkdir()
    (first / "model.onnx").rename(first / "onnx/model.onnx")
    (tmp_path / "sky.png").write_bytes(encoded(PICTURE))

    def on(machine, code):
        # The hub's client reads its settings when it is imported.
        settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / machine), "NO_PROXY": "127.0.0.1"}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        imports = "from classifiers.chain import *; from classifiers.spec import *; "
        command = [sys.executable, "-c", imports + code]
        return subprocess.run(command, env=inherited | settings, cwd=tmp_path, capture_output=True, text=True)

    with running_hub() as hub:
        hub.commits["a" * 40] = first
        chosen = on("operator", "print(resolve_chain(model='example/colours').to_json())")
        assert "a" * 40 in chosen.stdout, chosen.stderr
        hub.commits["b" * 40] = colour_model(tmp_path / "second", gain=0)
        classify = (
            f"chain = load_chain(ChainSpec.from_json({chosen.stdout!r})); "
            "print(chain.classify([open('sky.png', 'rb').read()])[0].scores['nsfw'])"
        )
        assert float(on("worker", classify).stdout) == pytest.approx(SOFTMAX[2], abs=0.003)

        hub.requests.clear()
        assert on("worker", classify).returncode == 0
        assert hub.requests == []

        older = on("operator", f"print(resolve_chain(model='example/colours@{'a' * 40}').version)")
        assert older.stdout.strip() == ChainSpec.from_json(chosen.stdout).version
        assert "hub did not supply it: 404" in on("operator", "resolve_chain(model='example/none')").stderr


def test_a_second_opinion_adds_up_the_adult_classes_of_a_softmax(tmp_path):
    model = colour_model(tmp_path, labels=("porn", "hentai", "neutral"), gain=0)
    doubted = scores(resolve_chain("park", str(model), second_opinion=True), swatch(SKIN))
    assert doubted["adult"] == pytest.approx(2 / 3)
