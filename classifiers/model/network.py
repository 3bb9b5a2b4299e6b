"""Run an ONNX image classifier."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from classifiers.decode import Picture
from classifiers.errors import ClassifierError, RefusedImageError
from classifiers.model.config import ModelConfig
from classifiers.pixels import Pixels
from classifiers.results import Refusal, with_sum
from classifiers.stages import Finding, PerPictureStage, Runtime

_PASSES_THROUGH = frozenset({"Result", "Convert", "Reshape", "Squeeze", "Unsqueeze"})


class OnnxClassifier(PerPictureStage):
    """Building one proves that the network loads, runs and fits its config."""

    def __init__(self, path: Path, config: ModelConfig, runtime: Runtime, adult: Sequence[str]) -> None:
        self._config, self._adult = config, adult
        width, height = config.preprocessing.size
        try:
            core = ov.Core()
            model = core.read_model(path)
            self._channels_first = _fix_input(model, width, height, path)
            last = _last_operation(model)
            # Always 32-bit: nobody has measured what fewer bits do to an unknown model.
            settings = {
                "INFERENCE_NUM_THREADS": runtime.threads,
                "INFERENCE_PRECISION_HINT": "f32",
                "ENABLE_CPU_PINNING": False,
            }
            self._request = core.compile_model(model, "CPU", settings).create_infer_request()
            trial = self._outputs(np.full((height, width, 3), 128, np.uint8))
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ClassifierError(f"{path} does not run as an ONNX model: {cause}") from error
        if trial.size != len(config.classes):
            raise ClassifierError(
                f"{path} gives {trial.size} scores, but its config names {len(config.classes)} labels."
            )
        if not np.isfinite(trial).all():
            raise ClassifierError(f"{path} gives scores that are not numbers.")
        self._gives_probabilities = last in ("Softmax", "Sigmoid")
        self.independent = last == "Sigmoid" or (config.multi_label and last != "Softmax")

    def examine_one(self, picture: Picture, *, explain: bool = False) -> Finding:
        summed = self._adult if len(picture.frames) > 1 and not self.independent else ()
        frames = [with_sum(self._scores(frame), summed) for frame in picture.frames]
        scores = {label: max(frame[label] for frame in frames) for label in frames[0]}
        width, height = self._config.preprocessing.size
        return Finding(scores, f"{len(set(self._config.classes))} labels, judged at {width}x{height}")

    def _scores(self, frame: Pixels) -> dict[str, float]:
        values = self._outputs(frame)
        if not np.isfinite(values).all():
            raise RefusedImageError(Refusal.UNSUPPORTED_IMAGE, "the model gave scores that are not numbers")
        if not self._gives_probabilities:
            rivals = np.logaddexp(0, values) if self.independent else np.logaddexp.reduce(values)
            values = np.exp(values - rivals)
        scores = dict.fromkeys(self._config.classes, 0.0)
        for label, value in zip(self._config.classes, values.tolist(), strict=True):
            scores[label] = max(scores[label], value) if self.independent else min(scores[label] + value, 1.0)
        return scores

    def _outputs(self, frame: Pixels) -> NDArray[np.float64]:
        tensor = self._config.preprocessing.tensor(frame)
        batch = np.ascontiguousarray(tensor.transpose(2, 0, 1) if self._channels_first else tensor)[None]
        return np.array(self._request.infer(batch)[0], np.float64).ravel()


def _fix_input(model: ov.Model, width: int, height: int, path: Path) -> bool:
    """Set the input to one image of this size, and say whether its channels come first."""
    if len(model.inputs) != 1 or not model.input().get_element_type().is_real():
        raise ClassifierError(f"{path} is not an image classifier with one floating-point input.")
    declared = model.input().get_partial_shape()
    for channels_first, shape in (True, [1, 3, height, width]), (False, [1, height, width, 3]):
        if declared.compatible(ov.PartialShape(shape)):
            model.reshape(shape)
            return channels_first
    raise ClassifierError(
        f"{path} takes input of shape {declared}, but its config describes one {width}x{height} RGB image."
    )


def _last_operation(model: ov.Model) -> str:
    node = model.output(0).get_node()
    while node.get_type_name() in _PASSES_THROUGH:
        node = node.input_value(0).get_node()
    return str(node.get_type_name())
