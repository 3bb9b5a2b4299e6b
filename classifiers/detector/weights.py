"""Where the detector's weights and int8 table are, and their version."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from classifiers.errors import ClassifierError

CALIBRATION_PATH = Path(__file__).with_name("calibration.npz")
GRAPH_REVISION = 3
"""Raise this with any change to graph.py: compiled models are cached under it."""


def weights_path() -> Path:
    """Found without importing `nudenet`, which would load a second runtime."""
    package = find_spec("nudenet")
    if package and package.origin and (path := Path(package.origin).with_name("320n.onnx")).is_file():
        return path
    raise ClassifierError("The detector's weights are missing. Install them: pip install nudenet==3.4.2")


@cache
def weights_digest() -> str:
    with weights_path().open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()[:16]


def network_version() -> str:
    table = hashlib.sha256(CALIBRATION_PATH.read_bytes()).hexdigest()[:8]
    return f"{GRAPH_REVISION}-{weights_digest()}-{table}"
