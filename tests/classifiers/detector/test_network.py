import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from benchmarks.photo_sets import altered, photo_sets
from classifiers.decode import decode
from classifiers.detector.calibrate import calibrate
from classifiers.detector.labels import CLASSES, LABELS
from classifiers.detector.network import Network
from classifiers.detector.weights import CALIBRATION_PATH, weights_path
from classifiers.pixels import fit
from classifiers.stages import Runtime
from tests.support.pictures import photo, saved

PERSON = np.asarray(photo().resize((320, 320)))
FACE = LABELS.index("face")


def onnx_runtime(rgb):
    session = onnxruntime.InferenceSession(str(weights_path()))
    return session.run(None, {"images": rgb.transpose(2, 0, 1)[None] / np.float32(255)})[0][0]


@pytest.mark.parametrize(
    "rgb", [PERSON, PERSON[:224], PERSON[40:168, 90:218]], ids=["square", "wide", "edge"]
)
def test_f32_scores_and_boxes_match_onnx_runtime(rgb):
    sight, output = Network(Runtime(precision="f32")).look(rgb), onnx_runtime(rgb)
    by_label = np.array([output[4:][np.equal(CLASSES, label)].max(axis=0) for label in LABELS])
    assert sight.scores() == pytest.approx(by_label.max(axis=1), abs=0.001)
    x, y, width, height = output[:4, by_label[FACE].argmax()]
    _, edges = next(sight.detections(FACE, 0.1))
    assert edges == pytest.approx((x - width / 2, y - height / 2, x + width / 2, y + height / 2), abs=0.05)


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_int8_stays_close_to_f32_also_on_an_older_cpu(instructions):
    code = """
import sys, numpy as np
from classifiers.detector.network import Network, Runtime
rgb = np.frombuffer(sys.stdin.buffer.read(), np.uint8).reshape(320, 320, 3)
quick, exact = (Network(Runtime(precision=precision)).look(rgb).scores() for precision in ("auto", "f32"))
assert np.abs(quick - exact).max() < 0.05, (quick, exact)
"""
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    subprocess.run([sys.executable, "-c", code], input=PERSON.tobytes(), env=env, check=True)


def test_int8_does_not_clip_close_ups_which_its_calibration_lacks(data):
    quick, exact = Network(Runtime()), Network(Runtime(precision="f32"))
    for path in photo_sets(data)["fashion"][:150]:
        rgb = fit(decode(altered(path, "close")).frames[0], 320)
        assert (exact.look(rgb).scores() - quick.look(rgb).scores()).max() < 0.2, path


def test_the_cache_is_reused_mended_and_never_needed(tmp_path):
    def scores(cache_dir):
        return Network(Runtime(cache_dir=cache_dir)).look(PERSON[:128, 80:208]).scores().tolist()

    first = scores(tmp_path)
    [blob] = tmp_path.iterdir()
    written = blob.stat()
    assert scores(tmp_path) == first
    assert blob.stat().st_ino == written.st_ino

    blob.write_bytes(blob.read_bytes()[:-1000] + bytes(1000))
    assert scores(tmp_path) == first
    assert blob.stat().st_ino != written.st_ino

    assert scores(blob / "not a folder") == first


def test_calibration_makes_a_table_shaped_like_the_shipped_one(tmp_path):
    (tmp_path / "a.png").write_bytes(saved(photo("coffee")))
    table = calibrate([tmp_path / "a.png"])
    with np.load(CALIBRATION_PATH) as shipped:
        assert {name: rows.shape for name, rows in table.items()} == {
            name: shipped[name].shape for name in shipped
        }
    assert all((highest >= mean - 1e-4).all() for highest, mean in table.values())
