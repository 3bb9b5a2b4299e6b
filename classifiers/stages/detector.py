"""The body-part detector as a stage."""

from classifiers.detector.labels import LABELS, PRESETS
from classifiers.detector.weights import network_version
from classifiers.errors import ClassifierError
from classifiers.stages import Options, Runtime, Stage, StageInfo, reject_unknown_options

REVISION = 5
"""Raise this with any change to the looks or tiles that moves scores."""
STEPS = {"second_look": True, "tile": True, "glance": False, "veto": True}
"""The steps that a chain file can switch, and their defaults."""


def describe(options: Options, runtime: Runtime) -> StageInfo:
    reject_unknown_options("detector", options, *STEPS)
    steps = STEPS | dict(options)
    for name, value in steps.items():
        if not isinstance(value, bool):
            raise ClassifierError(f"The detector's option {name} must be true or false, not {value!r}.")
    version = "-".join([str(REVISION), network_version(), *(name for name in STEPS if steps[name])])
    return StageInfo(LABELS, version, PRESETS["explicit"], PRESETS, steps)


def load(options: Options, runtime: Runtime) -> Stage:
    from classifiers.detector.looks import Detector

    return Detector(runtime, **options)
