import io
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from benchmarks import papers
from classifiers.byte_stats import classifier
from classifiers.chain import load_chain
from classifiers.errors import ClassifierError
from classifiers.park import critical
from classifiers.park.training import train
from classifiers.spec import ChainSpec, resolve_chain
from tests.support.swatches import SKIN, SKY, encoded, swatch, swatch_folder


def adult(spec, blob):
    return load_chain(spec).classify([blob])[0].scores["adult"]


def test_smooth_skin_is_flagged_and_sky_and_skin_coloured_grain_are_not():
    spec = resolve_chain("park")
    assert spec.labels == spec.default_flags == ("adult",)
    assert adult(spec, encoded(swatch(SKIN))) > 0.5
    assert adult(spec, encoded(swatch(SKY))) == 0
    assert adult(spec, encoded(swatch((190, 140, 115), noise=35))) < 0.5


def test_an_animation_scores_as_its_highest_frame():
    file = io.BytesIO()
    frames = [Image.fromarray(swatch(SKY)), Image.fromarray(swatch(SKIN))]
    frames[0].save(file, "PNG", save_all=True, append_images=frames[1:])
    assert adult(resolve_chain("park"), file.getvalue()) > 0.5


@pytest.mark.parametrize("chain", ["park", "bytes"])
def test_the_papers_chains_never_load_the_detector(chain):
    program = f"""
import sys
from classifiers.chain import load_chain
from classifiers.spec import resolve_chain
print(*load_chain(resolve_chain({chain!r})).classify([sys.stdin.buffer.read()])[0].scores)
assert not {{"openvino", "onnxruntime", "nudenet", "classifiers.detector"}} & set(sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", program], input=encoded(swatch(SKIN)), capture_output=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.strip() in (b"adult", b"skin")


def test_trained_values_travel_in_the_saved_chain_and_change_its_verdicts(tmp_path):
    rough = swatch_folder(tmp_path / "rough", (190, 140, 115), noise=35)
    train([rough], [swatch_folder(tmp_path / "sky", SKY)], tmp_path / "tables")
    (tmp_path / "chain.toml").write_text('[[stage]]\nuse = "park"\ntables = "tables"')
    saved = resolve_chain(str(tmp_path / "chain.toml")).to_json()
    shutil.rmtree(tmp_path / "tables")

    spec, shipped = ChainSpec.from_json(saved), resolve_chain("park")

    assert spec.version != shipped.version
    for path in rough.iterdir():
        assert adult(spec, path.read_bytes()) >= 0.5 > adult(shipped, path.read_bytes())


def test_training_on_swapped_folders_says_so(tmp_path):
    with pytest.raises(ClassifierError, match="swapped"):
        train([swatch_folder(tmp_path / "sky", SKY)], [swatch_folder(tmp_path / "skin", SKIN)], tmp_path)


@pytest.mark.parametrize(
    ("stage", "option", "message"),
    [
        ("park", 'tables = "missing"', "cannot be read"),
        ("park", 'tables = "chain.toml"', "pixsieve train park"),
        ("park", 'tables = {method = "park", skin_ratio = 80, smoothness = 0.5}', "pixsieve train park"),
        ("park", 'tables = {method = "park"}', "pixsieve train park"),
        ("park", 'quantise = "yes"', "true or false"),
        ("park", "k = 4", "no option 'k'"),
        ("bytes", f'tables = "{critical.SHIPPED}"', "pixsieve train bytes"),
        ("bytes", 'tables = {method = "bytes", skin = [1], other = [0], mle_variance = [1]}', "train bytes"),
        ("bytes", 'estimator = "mean"', "mle or slwe"),
    ],
)
def test_a_wrong_option_fails_when_the_chain_is_chosen(tmp_path, stage, option, message):
    (tmp_path / "chain.toml").write_text(f'[[stage]]\nuse = "{stage}"\n{option}')
    with pytest.raises(ClassifierError, match=message):
        resolve_chain(str(tmp_path / "chain.toml"))


def test_the_shipped_tables_are_what_the_public_data_gives(data, tmp_path):
    papers.refit(papers.half(data, held_out=False), tmp_path, tmp_path)
    for shipped in (critical.SHIPPED, classifier.SHIPPED):
        rebuilt = json.loads((tmp_path / shipped.name).read_text())
        for name, value in json.loads(shipped.read_text()).items():
            assert name == "method" or rebuilt[name] == pytest.approx(value, rel=1e-4), name
