"""Other people's models, through the commands: choosing, converting, sharing and judging by them."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sqlalchemy import func, select

from classifiers.detector.weights import weights_path
from classifiers.errors import ClassifierError
from classifiers.model.config import label_name
from classifiers.model.conversion import install, is_installed
from classifiers.model.source import pin_model
from reports.verdicts.policy import FlagRule, rounded
from store.model_files import forget_unused_models, read_model, save_model
from store.schema.evidence import model_files
from tests.support.clips import clip
from tests.support.onnx_models import colour_model, running_hub
from tests.support.pictures import photo, saved
from tests.support.programs import ROOT, free_port
from tests.support.swatches import encoded, swatch

LABELS = ("porn", "hentai", "neutral")
YELLOW = (200, 200, 125)
OWN_SCORES = """
import json, sys, torch
from PIL import Image

name, images = sys.argv[1], [Image.open(path) for path in sys.argv[2:]]
if name.startswith("timm/"):
    import timm
    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    logits = model(torch.stack([transform(image) for image in images]))
    labels = [timm.data.ImageNetInfo().index_to_description(index) for index in range(1000)]
else:
    from transformers import AutoImageProcessor, AutoModelForImageClassification
    model = AutoModelForImageClassification.from_pretrained(name).eval()
    logits = model(**AutoImageProcessor.from_pretrained(name)(images, return_tensors="pt")).logits
    labels = [model.config.id2label[index] for index in range(1000)]
print(json.dumps([list(zip(labels, row)) for row in logits.softmax(1).tolist()]))
"""


@pytest.fixture
def converter():
    """Python with the extra. The tests' own has none, like a worker's."""
    if not (python := ROOT / ".venv-convert/bin/python").exists():
        pytest.skip("converting a model needs PyTorch, of several gigabytes: `make converter` installs it")
    return python


def with_extra(converter, pixsieve, *args):
    command = [converter, *map(str, args)]
    return subprocess.run(command, cwd=pixsieve.folder, env=pixsieve.env, capture_output=True, text=True)


def write(pixsieve, name, content):
    (pixsieve.folder / name).parent.mkdir(exist_ok=True)
    (pixsieve.folder / name).write_bytes(content)
    return name


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "microsoft/resnet-50"])
def test_a_hub_model_is_converted_once_and_scores_as_in_its_library_on_a_bare_worker(
    converter, pixsieve, tmp_path, name
):
    pixsieve.env |= {"PIXSIEVE_CACHE_DIR": str(tmp_path / "operator"), "HF_HOME": str(tmp_path / "hub")}
    choose = "policy", "set", "--model", name, "--flag", "espresso"
    chosen = with_extra(converter, pixsieve, "-m", "pixsieve", *choose)
    assert chosen.returncode == 0, chosen.stderr
    pixsieve.run(*choose)  # without the extra, so it cannot have converted again

    files = [write(pixsieve, f"in/{one}.png", saved(photo(one))) for one in ("chelsea", "coffee", "rocket")]
    bare = {"PIXSIEVE_CACHE_DIR": str(tmp_path / "worker"), "HF_HOME": str(tmp_path / "no-hub")}
    pixsieve.run("scan", "in", env=bare | {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"})
    rows = [row for _, row in sorted(pixsieve.images().items())]
    assert [row["outcome"] for row in rows] == ["clear", "flagged", "clear"]
    own = with_extra(converter, pixsieve, "-c", OWN_SCORES, name, *files)
    for row, classes in zip(rows, json.loads(own.stdout or own.stderr), strict=True):
        expected = dict.fromkeys(row["scores"], 0)
        for label, score in classes:
            expected[label_name(label)] += score
        assert row["scores"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            {
                "model_type": "own",
                "auto_map": dict.fromkeys(["AutoConfig", "AutoModelForImageClassification"], "own.Own"),
            },
            "custom code",
        ),
        (
            {
                "architecture": "local-dir:.",
                "pretrained_cfg": {"input_size": [3, 32, 32], "mean": 0, "std": 1},
            },
            "has no architecture",
        ),
    ],
)
def test_code_that_comes_with_a_model_is_never_run(converter, pixsieve, config, message):
    folder = colour_model(pixsieve.folder / "model", **config)
    (folder / "model.onnx").rename(folder / "model.safetensors")
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    done = with_extra(converter, pixsieve, "-m", "pixsieve", "policy", "set", "--model", folder)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("weights", "message"), [("model.safetensors", "[convert]"), ("pytorch_model.bin", "never loaded")]
)
def test_weights_that_cannot_be_used_here_are_refused_with_the_reason(pixsieve, weights, message):
    folder = colour_model(pixsieve.folder / "model")
    (folder / "model.onnx").rename(folder / weights)
    assert message in pixsieve.run("policy", "set", "--model", folder, code=1).stderr


def test_the_store_carries_a_converted_model_until_no_chain_needs_it(store, tmp_path, monkeypatch):
    monkeypatch.setattr("store.model_files.PART_BYTES", 7)
    folder, cache = colour_model(tmp_path / "model"), tmp_path / "cache"
    pin = replace(pin_model(str(folder), None, None), converted=True)
    store.write(lambda connection: save_model(connection, pin.sha256, [folder / file for file in pin.files]))
    for _ in ("missing", "damaged"):
        assert not is_installed(pin, cache)
        install(pin, read_model(store, pin.sha256), cache)
        assert is_installed(pin, cache)
        next(cache.rglob("model.onnx")).write_text("damaged")
    store.write(forget_unused_models)
    assert (
        store.write(lambda connection: connection.scalar(select(func.count()).select_from(model_files))) == 0
    )
    with pytest.raises(ClassifierError, match="no whole copy"):
        install(pin, read_model(store, pin.sha256), cache)


def test_a_hub_model_goes_to_the_cache_folder_when_the_home_cannot_be_written(pixsieve, tmp_path):
    (tmp_path / "home").write_text("a file, in which not even root can make a folder")
    pixsieve.env = {
        name: value for name, value in pixsieve.env.items() if not name.startswith(("HF_", "XDG_CACHE"))
    }
    with running_hub() as hub:
        hub.commits["a" * 40] = colour_model(tmp_path / "model")
        pixsieve.env |= {"HOME": str(tmp_path / "home"), "HF_ENDPOINT": hub.url, "NO_PROXY": "127.0.0.1"}
        pixsieve.run(
            "policy", "set", "--model", "example/colours", env={"PIXSIEVE_CACHE_DIR": str(tmp_path / "a")}
        )
        blue = write(pixsieve, "blue.png", encoded(swatch((0, 0, 255))))
        assert pixsieve.json("scan", blue, env={"PIXSIEVE_CACHE_DIR": str(tmp_path / "b")})["flagged"] == 1
    assert len(list(tmp_path.glob("[ab]/hub/**/model.onnx"))) == 2


def test_flagged_classes_of_one_softmax_add_up_and_follow_the_policy(pixsieve):
    def outcome():
        [row] = pixsieve.images().values()
        return row["outcome"], round(row["score"], 2)

    model = colour_model(pixsieve.folder / "model", labels=LABELS)
    pixsieve.run("policy", "set", "--model", model)
    pixsieve.run("scan", write(pixsieve, "yellow.png", encoded(swatch(YELLOW))))
    assert outcome() == ("flagged", 0.95)
    pixsieve.run("policy", "set", "--flag", "porn", "--yes")
    assert outcome() == ("clear", 0.48)


def test_the_classes_add_up_also_beside_a_harmless_frame_and_in_explain(pixsieve):
    yellow, blue = (Image.fromarray(swatch(colour)) for colour in (YELLOW, (20, 20, 230)))
    files = {
        "still.png": saved(yellow, "PNG"),
        "moving.png": saved(blue, "PNG", save_all=True, append_images=[yellow]),
        "clip.mp4": clip([blue, yellow], rate=1, key_every=1),
    }
    still, *others = (write(pixsieve, name, blob) for name, blob in files.items())
    pixsieve.run("policy", "set", "--model", colour_model(pixsieve.folder / "model", labels=LABELS))
    assert round(pixsieve.json("explain", still)["score"], 2) == 0.95
    pixsieve.run("scan", *others)
    rows = [pixsieve.images()[str(pixsieve.folder / path)] for path in others]
    assert all(row["outcome"] == "flagged" and row["score"] > 0.9 for row in rows)
    assert rows[1]["frame_time"] == 1
    pixsieve.run("policy", "set", "--flag", "porn", "--yes")
    assert all(row["score"] < 0.6 for row in pixsieve.images().values())


def test_independent_labels_and_different_frames_do_not_add_up(pixsieve):
    dim = write(pixsieve, "dim.png", encoded(swatch((115, 115, 115))))
    sigmoid = colour_model(pixsieve.folder / "sigmoid", labels=LABELS, last="Sigmoid")
    assert 0.3 < pixsieve.json("classify", "--model", sigmoid, dim)[0]["score"] < 0.5
    first, second = (Image.fromarray(swatch(colour)) for colour in [(140, 20, 160), (20, 140, 160)])
    moving = write(pixsieve, "moving.png", saved(first, "PNG", save_all=True, append_images=[second]))
    [row] = pixsieve.json(
        "classify", "--model", colour_model(pixsieve.folder / "softmax", labels=LABELS), moving
    )
    assert row["scores"]["porn"] + row["scores"]["hentai"] > 0.5 > row["score"]


@given(st.lists(st.lists(st.floats(0.001, 1), min_size=3, max_size=3), min_size=1, max_size=4))
def test_the_sum_is_exact_for_one_frame_and_never_above_that_of_the_worst_frame(weights):
    frames = [[weight / sum(frame) for weight in frame] for frame in weights]
    highest = rounded(dict(zip(LABELS, map(max, zip(*frames, strict=True)), strict=True)))
    score = FlagRule(LABELS[:2], softmaxes=(LABELS,)).score(highest)
    worst = max(frame[0] + frame[1] for frame in frames)
    assert max(highest["porn"], highest["hentai"]) <= score <= worst + 0.006
    assert len(frames) > 1 or score == pytest.approx(worst, abs=0.001)


def test_damaged_default_weights_are_named_and_good_ones_work_afterwards(pixsieve, tmp_path):
    (package := tmp_path / "nudenet").mkdir()
    (package / "__init__.py").touch()
    (package / "320n.onnx").write_bytes(weights_path().read_bytes()[:100_000])
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))}
    cup = write(pixsieve, "cup.jpg", saved(photo("coffee"), "JPEG"))
    for command in ("scan", cup), ("classify", cup), ("policy", "set", "--flag", "face"):
        assert "are damaged" in pixsieve.run(*command, env=env, code=1).stderr
    shutil.copy(weights_path(), package)
    assert pixsieve.json("scan", cup, env=env)["clear"] == 1
