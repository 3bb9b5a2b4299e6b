"""A user's own classifier as a stage."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from classifiers.errors import ClassifierError
from classifiers.model.source import SAFETENSORS, Pin, model_folder, pin_model
from classifiers.stages import Options, Runtime, StageInfo, reject_unknown_options

if TYPE_CHECKING:
    from classifiers.model.network import OnnxClassifier

REVISION = 1
"""Raise this with any change to the code that moves scores."""
ADULT_LABELS = frozenset({"adult", "explicit", "hentai", "nsfw", "nude", "nudity", "porn", "pornography"})
"""Those of a model's labels that are flagged until the policy names others."""


def describe(options: Options, runtime: Runtime) -> StageInfo:
    from classifiers.model.config import read_config

    if "pin" not in options:
        options = {"pin": asdict(_pinned(options, runtime))}
        # A model that cannot run fails now, not in a job.
        options = {**options, "softmax": not load(options, runtime).independent}
    pin = Pin(**options["pin"])
    config = read_config(model_folder(pin, runtime.cache_dir))
    labels = tuple(dict.fromkeys(config.classes))
    flags = adult_labels(labels)
    version = f"{REVISION}-{pin.sha256}"
    short_side, softmax = max(config.preprocessing.resized), options.get("softmax", False)
    return StageInfo(labels, version, flags, options=options, short_side=short_side, softmax=softmax)


def load(options: Options, runtime: Runtime) -> "OnnxClassifier":
    from classifiers.model.config import read_config
    from classifiers.model.network import OnnxClassifier

    pin = Pin(**options["pin"])
    folder = model_folder(pin, runtime.cache_dir)
    config = read_config(folder)
    return OnnxClassifier(folder / pin.files[0], config, runtime, adult_labels(config.classes))


def adult_labels(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(label for label in dict.fromkeys(labels) if label in ADULT_LABELS)


def _pinned(options: Options, runtime: Runtime) -> Pin:
    from classifiers.model.conversion import convert

    reject_unknown_options("model", options, "model", "file")
    name, network = options.get("model"), options.get("file")
    if not isinstance(name, str) or not name:
        raise ClassifierError('The stage \'model\' needs model = "FOLDER" or model = "OWNER/NAME".')
    pin = pin_model(name, network, runtime.cache_dir)
    return convert(pin, runtime.cache_dir) if pin.files[0] == SAFETENSORS else pin
