"""A user's own ONNX classifier as a stage."""

from dataclasses import asdict

from classifiers.errors import ClassifierError
from classifiers.model.source import Pin, model_folder, pin_model
from classifiers.stages import Options, Runtime, Stage, StageInfo, reject_unknown_options

REVISION = 1
"""Raise this with any change to the code that moves scores."""
ADULT_LABELS = frozenset({"adult", "explicit", "hentai", "nsfw", "nude", "nudity", "porn", "pornography"})
"""Those of a model's labels that are flagged until the policy names others."""


def describe(options: Options) -> StageInfo:
    from classifiers.model.config import read_config

    if "pin" not in options:
        options = _pinned(options)
        load(options, Runtime())  # A model that cannot run fails now, not in a job.
    pin = Pin(**options["pin"])
    config = read_config(model_folder(pin))
    labels = tuple(dict.fromkeys(config.classes))
    flags = tuple(label for label in labels if label in ADULT_LABELS)
    version = f"{REVISION}-{pin.sha256}"
    return StageInfo(labels, version, flags, options=options, short_side=max(config.preprocessing.resized))


def load(options: Options, runtime: Runtime) -> Stage:
    from classifiers.model.config import read_config
    from classifiers.model.network import OnnxClassifier

    pin = Pin(**options["pin"])
    folder = model_folder(pin)
    return OnnxClassifier(folder / pin.files[0], read_config(folder), runtime)


def _pinned(options: Options) -> Options:
    reject_unknown_options("model", options, "model", "file")
    name, network = options.get("model"), options.get("file")
    if not isinstance(name, str) or not name:
        raise ClassifierError('The stage \'model\' needs model = "FOLDER" or model = "OWNER/NAME".')
    return {"pin": asdict(pin_model(name, network))}
