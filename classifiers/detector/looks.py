"""Run the network on a picture."""

import numpy as np
import openvino as ov

from classifiers.decode import Picture
from classifiers.detector.labels import CLASSES, LABELS
from classifiers.detector.weights import weights_path
from classifiers.pixels import fit
from classifiers.stages import Finding, Runtime


class Detector:
    def __init__(self, runtime: Runtime) -> None:
        core = ov.Core()
        model = core.read_model(weights_path())
        model.reshape([1, 3, 320, 320])
        config = {"INFERENCE_NUM_THREADS": runtime.threads, "ENABLE_CPU_PINNING": False}
        if runtime.precision == "f32":
            config["INFERENCE_PRECISION_HINT"] = "f32"
        self._request = core.compile_model(model, "CPU", config).create_infer_request()

    def examine(self, picture: Picture, *, explain: bool = False) -> Finding:
        scores = dict.fromkeys(LABELS, 0.0)
        for frame in picture.frames:
            small = fit(frame, 320)
            tensor = np.zeros((1, 3, 320, 320), np.float32)
            tensor[0, :, : small.shape[0], : small.shape[1]] = small.transpose(2, 0, 1) / np.float32(255)
            for label, score in zip(CLASSES, self._request.infer(tensor)[0][0, 4:].max(axis=1), strict=True):
                scores[label] = max(scores[label], float(score))
        return Finding(scores)
