"""Where the detector's weights and int8 table are, and their version."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from classifiers.errors import ClassifierError

CALIBRATION_PATH = Path(__file__).with_name("calibration.npz")
WEIGHTS_DIGEST = "c15d8273adad2d0a"
"""The start of the SHA-256 of the only weights that the graph and the int8 table fit."""
GRAPH_REVISION = 3
"""Raise this with any change to graph.py: compiled models are cached under it."""


@cache
def weights_path() -> Path:
    """Found without importing `nudenet`, which would load a second runtime."""
    cure = "Install them: pip install --force-reinstall --no-deps nudenet==3.4.2"
    package = find_spec("nudenet")
    if not (package and package.origin and (path := Path(package.origin).with_name("320n.onnx")).is_file()):
        raise ClassifierError(f"The detector's weights are missing. {cure}")
    with path.open("rb") as weights:
        if not hashlib.file_digest(weights, "sha256").hexdigest().startswith(WEIGHTS_DIGEST):
            raise ClassifierError(f"The detector's weights, {path}, are damaged. {cure}")
    return path


def network_version() -> str:
    weights_path()  # a store must never take the version of weights that cannot run
    table = hashlib.sha256(CALIBRATION_PATH.read_bytes()).hexdigest()[:8]
    return f"{GRAPH_REVISION}-{WEIGHTS_DIGEST}-{table}"
