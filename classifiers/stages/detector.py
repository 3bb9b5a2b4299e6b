"""The body-part detector as a stage."""

from classifiers.detector.labels import LABELS, PRESETS
from classifiers.detector.weights import weights_digest
from classifiers.stages import Options, Runtime, Stage, StageInfo, reject_unknown_options

REVISION = 1
"""Raise this with any change to the code that moves scores."""


def describe(options: Options) -> StageInfo:
    reject_unknown_options("detector", options)
    return StageInfo(LABELS, f"{REVISION}-{weights_digest()}", PRESETS["explicit"], PRESETS)


def load(options: Options, runtime: Runtime) -> Stage:
    from classifiers.detector.looks import Detector

    return Detector(runtime)
