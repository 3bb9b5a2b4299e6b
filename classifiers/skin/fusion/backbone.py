"""What the body-part detector sees on its way to a verdict: its inner feature maps, and its faces."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from classifiers.detector.engine import compile_model, core
from classifiers.detector.labels import CLASSES
from classifiers.detector.weights import weights_path
from classifiers.skin.methods import FaceBox
from classifiers.skin.pixels import Floats, Rgb
from classifiers.skin.regions import scaled_box
from classifiers.stages import Runtime

STRIDE = 32
LAYERS = {2: 32, 4: 64, 15: 64, 6: 128, 12: 128, 9: 256}
"""The network's blocks that are read, and their channels."""
MIN_FACE_SCORE = 0.3
_FACE_CLASSES = [index for index, label in enumerate(CLASSES) if label == "face"]
_MAX_OVERLAP = 0.4


@dataclass(frozen=True)
class View:
    maps: list[Floats]
    """One (h, w, channels) array for each of LAYERS, each covering the whole image."""
    faces: list[FaceBox]
    """The surest first."""
    top_score: float
    """Of any body part."""


def look(rgb: Rgb) -> View:
    """Both sides of the image must be multiples of STRIDE."""
    outputs = _network().create_infer_request().infer([rgb.transpose(2, 0, 1)[None] / np.float32(255)])
    detections, *maps = (output[0] for output in outputs.values())
    face_scores = detections[4:][_FACE_CLASSES].max(axis=0)
    likely = face_scores >= MIN_FACE_SCORE
    x, y, width, height = detections[:4, likely]
    boxes = np.stack([x - width / 2, y - height / 2, width, height], axis=1)
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), face_scores[likely].tolist(), 0, _MAX_OVERLAP)
    faces = [scaled_box((x, y, x + w, y + h), rgb.shape, rgb.shape) for x, y, w, h in boxes[list(kept)]]
    return View(
        [np.ascontiguousarray(layer.transpose(1, 2, 0)) for layer in maps],
        [face for face in faces if face.right > face.left and face.bottom > face.top],
        float(detections[4:].max()),
    )


@cache
def _network() -> Any:
    def build() -> Any:
        model = core().read_model(weights_path())
        model.add_outputs([f"/model.{block}/cv2/act/Mul_output_0" for block in LAYERS])
        return model

    # float32 gives the same masks on every processor.
    return compile_model("skin backbone", build, Runtime(precision="f32", cache_dir=None))
