import csv
import json

import numpy as np
import pytest
import typer
from PIL import Image
from skimage import data as samples
from typer.testing import CliRunner

from classifiers.errors import ClassifierError
from classifiers.explain import draw_sheet
from classifiers.skin.methods import load_method
from classifiers.stages import Box
from pixsieve.cli.evaluate import evaluate
from pixsieve.cli.explain import explain
from pixsieve.cli.option_groups import with_option_groups
from store.errors import BadValue
from tests.support.onnx_models import colour_model
from tests.support.swatches import SKIN, SKY, encoded, swatch, swatch_folder

FOLDERS = "--chain park --positives yes --negatives no"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIXSIEVE_DATABASE_URL", f"sqlite:///{tmp_path}/store.db")
    app = typer.Typer()
    for command in (evaluate, explain):
        app.command()(with_option_groups(command))
    yield lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert not (tmp_path / "store.db").exists()


@pytest.fixture(autouse=True)
def examples(tmp_path):
    swatch_folder(tmp_path / "yes/smooth", SKIN, count=3)
    swatch_folder(tmp_path / "yes/rough", (190, 140, 115), count=1, noise=35)
    swatch_folder(tmp_path / "no/sky", SKY, count=4)
    swatch_folder(tmp_path / "no/sand", (205, 170, 135), count=2)


def test_a_chain_is_measured_overall_and_by_subfolder(run, tmp_path):
    (tmp_path / "no/sky/broken.jpg").write_text("not a picture")
    result = run(f"evaluate {FOLDERS} --plot roc.svg --format json")
    report = json.loads(result.stdout)
    assert (report["images"], report["unjudged"]) == (10, 1)
    assert (report["precision"], report["recall"], report["f1"]) == (3 / 5, 3 / 4, 2 / 3)
    assert {row["folder"]: (row["recall"], row["false_alarm_rate"]) for row in report["folders"]} == {
        "yes/smooth": (1, None),
        "yes/rough": (0, None),
        "no/sky": (None, 0),
        "no/sand": (None, 1),
    }
    assert "broken.jpg" in result.stderr
    assert f"ROC area {report['roc_area']:.3f}" in (tmp_path / "roc.svg").read_text()


def test_the_suggested_threshold_does_what_it_promises(run):
    result = run(f"evaluate {FOLDERS} --false-alarm-rate 0.34 --format json")
    first = json.loads(result.stdout)
    second = json.loads(
        run(f"evaluate {FOLDERS} --threshold {first['suggested_threshold']} --format json").stdout
    )
    assert second["recall"] == first["suggested_recall"] == 1
    assert second["false_alarm_rate"] == first["suggested_false_alarm_rate"] <= 0.34
    assert "6 negatives are too few" in result.stderr


def test_negatives_alone_give_false_alarms_and_no_recall(run):
    total, *_ = csv.DictReader(run("evaluate --chain park --negatives no --format csv").stdout.splitlines())
    assert (total["false_alarms"], total["recall"], total["precision"], total["roc_area"]) == (
        "2",
        "",
        "",
        "",
    )


def test_the_trade_off_curve_swaps_misses_for_false_alarms(run):
    rows = json.loads(
        run("evaluate --chain bytes --positives yes --negatives no --curve --format json").stdout
    )
    points = np.array([[row["threshold"], row["miss_rate"], -row["false_alarm_rate"]] for row in rows])
    assert len(points) > 2 and (np.diff(points, axis=0) <= 0).all()
    assert (rows[-1]["miss_rate"], rows[-1]["false_alarm_rate"]) == (0, 1)


def test_an_own_model_is_measured_on_the_label_asked_for(run, tmp_path):
    colour_model(tmp_path / "model")
    line = "evaluate --model model --flag red --positives yes --negatives no/sky --format json"
    assert json.loads(run(line).stdout)["f1"] == 1


def test_a_skin_method_is_measured_pixel_by_pixel(run, tmp_path):
    rgb, truth = np.full((10, 10, 3), SKY, np.uint8), np.zeros((10, 10), bool)
    rgb[:4], truth[1:6] = SKIN, True
    for folder, pixels in ("images", rgb), ("masks", truth):
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "a.png")
    report = json.loads(run("evaluate --method ycbcr --images images --masks masks --format json").stdout)
    assert (report["found"], report["false_alarms"], report["recall"]) == (30, 10, 0.6)
    assert report["roc_area"] == pytest.approx(0.7)


def test_explain_lists_each_stage_and_draws_the_sheet(run, tmp_path):
    line = "explain yes/smooth/0.png --chain park --compare yes/smooth/0.png --method ycbcr --format json"
    report = json.loads(run(line).stdout)
    assert (report["outcome"], report["label"]) == ("flagged", "adult")
    assert [row["stage"] for row in report["stages"]] == ["decode", "evidence", "park"]
    assert "skin ratio 1.00" in report["stages"][-1]["finding"]
    assert set(report["similarity"].values()) == {1}
    assert Image.open(tmp_path / "0.explain.png").width > 3 * 480


def test_explain_finds_the_face_in_a_portrait_with_the_default_chain(run, tmp_path):
    (tmp_path / "portrait.jpg").write_bytes(encoded(samples.astronaut(), "JPEG"))
    assert (
        json.loads(run("explain portrait.jpg --flag face -o sheet.png --format json").stdout)["score"] > 0.5
    )
    assert (tmp_path / "sheet.png").is_file()


def test_explain_unwarps_a_mirror_and_judges_the_panorama(run, tmp_path):
    y, x = np.mgrid[:200, :200]
    mirror = np.where(
        (np.hypot(x - 100, y - 100) < 62)[..., None], swatch(SKIN, size=(200, 200)), np.uint8(SKY)
    )
    (tmp_path / "mirror.png").write_bytes(encoded(mirror))
    line = "explain mirror.png --chain park --method ycbcr --format json"
    assert "100% skin" in json.loads(run(f"{line} --unwarp 100,100,60").stdout)["stages"][1]["finding"]
    assert Image.open(tmp_path / "mirror.explain.panorama.png").size == (377, 60)


@pytest.mark.parametrize("size", [(1, 1), (2000, 1), (1, 2000), (192, 128)])
def test_a_box_changes_only_the_last_panel_of_a_sheet_of_any_shape(size):
    rgb, method = swatch(SKY, size=size), load_method("ycbcr")
    plain, boxed = (draw_sheet(rgb, "", method, boxes) for boxes in ([], [Box("face", 0.9, 0, 0, 0.5, 1)]))
    rows, columns, _ = np.nonzero(np.asarray(plain) != np.asarray(boxed))
    assert rows.min() >= plain.height // 2 - 6 and columns.min() >= plain.width * 2 // 3


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("evaluate", BadValue, "Give --positives"),
        ("evaluate --images yes", BadValue, "Give --positives"),
        ("evaluate --images yes --masks no --chain park", BadValue, "Give --positives"),
        (f"evaluate {FOLDERS} --false-alarm-rate 5", BadValue, "0.01 for 1%"),
        (f"evaluate {FOLDERS} --plot roc.png", BadValue, "an .svg file"),
        ("evaluate --chain park --negatives no --plot roc.svg", BadValue, "needs both"),
        ("evaluate --positives . --negatives no", ClassifierError, "among both"),
        ("evaluate --negatives missing", ClassifierError, "missing is not a folder"),
        ("explain missing.jpg", ClassifierError, "missing.jpg cannot be read"),
        (f"explain {__file__} --chain park --method ycbcr", ClassifierError, "not_an_image"),
        ("explain no/sky/0.png -o no/sky/0.png", BadValue, "other than the input"),
        ("explain no/sky/0.png --unwarp 1,2", BadValue, "X,Y,RADIUS"),
        ("explain no/sky/0.png --unwarp 9,9,1e9", BadValue, "radius from 1 to 192"),
    ],
)
def test_a_wrong_call_names_its_cause(run, line, error, message):
    with pytest.raises(error, match=message):
        run(line)
