import json

import numpy as np
import pytest
import typer
from PIL import Image
from skimage.data import astronaut
from typer.testing import CliRunner

from classifiers.errors import ClassifierError
from pixsieve.cli.skin import skin
from pixsieve.cli.train import train

TAN, BLUE, GREEN = (200, 140, 110), (30, 60, 200), (40, 180, 60)
app = typer.Typer(rich_markup_mode=None)
app.command()(skin)
app.command()(train)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(app, [*command.split(), "--format", "json"], catch_exceptions=False)


def halves(path, left=TAN, right=BLUE, **options):
    image = Image.new("RGB", (80, 40), right)
    image.paste(left, (0, 0, 40, 40))
    path.parent.mkdir(exist_ok=True)
    image.save(path, **options)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_the_default_method_writes_a_white_on_black_mask_at_the_files_size():
    Image.fromarray(astronaut()[:300]).save("eileen.jpg")
    (row,) = json.loads(run("skin eileen.jpg --out masks/new").stdout)
    mask = pixels("masks/new/eileen.png")
    assert mask.shape == (300, 512) and set(np.unique(mask)) == {0, 255}
    assert (mask[124, 200], mask[50, 450]) == (255, 0)
    assert row["skin"] == pytest.approx(mask.mean() / 255, abs=1e-4)


def test_the_mask_of_a_turned_photo_is_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    halves(tmp_path / "turned.jpg", exif=exif)
    run("skin turned.jpg --method ycbcr --out masks")
    mask = pixels("masks/turned.png")
    assert mask.shape == (80, 40) and mask[:35].all() and not mask[45:].any()


def test_files_with_one_stem_each_keep_a_mask_on_every_run(tmp_path):
    halves(tmp_path / "one/a.png")
    halves(tmp_path / "two/a.png", BLUE, TAN)
    halves(tmp_path / "two/a-2.png", BLUE, BLUE)
    for _ in range(2):
        result = run("skin one/a.png two/a.png two/a-2.png one/a.png --method ycbcr --out masks")
        corners = {path.name: pixels(path)[0, [0, -1]].tolist() for path in (tmp_path / "masks").iterdir()}
        assert corners == {"a.png": [255, 0], "a-3.png": [0, 255], "a-2.png": [0, 0]}
        assert "its mask is masks/a-3.png" in result.stderr


def test_neither_an_input_nor_any_other_picture_is_overwritten(tmp_path):
    for name in ("a.png", "b.jpg", "b.png"):
        halves(tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    rows = json.loads(run("skin a.png b.jpg --method ycbcr --out .").stdout)
    assert [row["mask"] for row in rows] == ["a-2.png", "b-2.png"]
    before[tmp_path / "a-2.png"] = (tmp_path / "a-2.png").read_bytes()
    run("skin a-2.png --method ycbcr --out .")
    assert {path: path.read_bytes() for path in before} == before


def test_a_bad_file_is_reported_and_the_rest_are_done(tmp_path):
    halves(tmp_path / "photos/good.png")
    (tmp_path / "photos/bad.jpg").write_text("not a picture")
    bad, good, missing = json.loads(run("skin photos gone.jpg --method chroma --out masks").stdout)
    assert "bad.jpg" in bad["error"] and "gone.jpg" in missing["error"]
    assert [path.name for path in (tmp_path / "masks").iterdir()] == ["good.png"] and not good["error"]
    with pytest.raises(ClassifierError, match="No mask was written"):
        run("skin gone.jpg --method chroma --out masks")


def test_adaptive_says_when_it_found_no_face(tmp_path):
    halves(tmp_path / "a.png")
    assert "no face found" in run("skin a.png --method adaptive --out masks").stderr


@pytest.mark.parametrize("method", ["histogram", "chroma", "best"])
def test_trained_tables_replace_the_shipped_ones(method, tmp_path):
    halves(tmp_path / "images/a.png", GREEN, TAN)
    halves(tmp_path / "truth/a.png", "white", "black")
    run(f"train {method} --images images --masks truth --out tables")
    run(f"skin images/a.png --method {method} --tables tables --out masks")
    mask = pixels("masks/a.png")
    assert mask[:, :35].mean() > 240 and mask[:, 45:].mean() < 15


def test_masks_without_skin_are_refused(tmp_path):
    halves(tmp_path / "images/a.png")
    halves(tmp_path / "truth/a.png", "black", "black")
    with pytest.raises(ClassifierError, match="too little skin"):
        run("train best --images images --masks truth --out tables")


@pytest.mark.parametrize("method", ["park", "bytes"])
def test_the_chains_are_trained_from_labelled_folders(method, tmp_path):
    halves(tmp_path / "yes/a.jpg", TAN, TAN)
    halves(tmp_path / "no/a.jpg", GREEN, BLUE)
    (row,) = json.loads(run(f"train {method} --positives yes --negatives no --out tables").stdout)
    assert json.loads((tmp_path / row["tables"]).read_text())["method"] == method


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("skin a.png --method hsv --out masks", "choose from best"),
        ("train ycbcr --out tables", "choose from best"),
        ("train chroma --images images --out tables", "--images and --masks"),
        ("train park --images images --masks truth --out tables", "--positives and --negatives"),
    ],
)
def test_a_wrong_call_says_what_would_be_right_and_writes_nothing(command, hint, tmp_path):
    result = run(command)
    assert result.exit_code == 2 and hint in result.stderr
    assert not list(tmp_path.iterdir())
