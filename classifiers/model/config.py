"""A model's labels and preprocessing, from the config files of transformers or timm."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL.Image import Resampling

from classifiers.errors import ClassifierError
from classifiers.model.preprocessing import Preprocessing
from classifiers.model.source import CONFIG, PREPROCESSOR

Json = Mapping[str, Any]
_CONVNEXT_SQUASH_SIDE = 384
"""From this size up, ConvNeXt's processor, which ResNet shares, stretches instead of cropping."""


@dataclass(frozen=True)
class ModelConfig:
    classes: tuple[str, ...]
    """The label of each output. Outputs may share one."""
    multi_label: bool
    preprocessing: Preprocessing


def read_config(folder: Path) -> ModelConfig:
    preprocessing = read_preprocessing(folder)
    with _config_errors(folder):
        config = _read_json(folder / CONFIG)
        classes = tuple(map(label_name, _class_names(config)))
        multi_label = len(classes) == 1 or config.get("problem_type") == "multi_label_classification"
    return ModelConfig(classes, multi_label, preprocessing)


def read_preprocessing(folder: Path) -> Preprocessing:
    with _config_errors(folder):
        config = _read_json(folder / CONFIG)
        if "pretrained_cfg" in config:
            return _from_timm(config["pretrained_cfg"])
        return _from_transformers(_read_json(folder / PREPROCESSOR))


@contextmanager
def _config_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ClassifierError(f"The config files in {folder} lack {error}.") from error
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        raise ClassifierError(f"The config files in {folder} cannot be used: {error}.") from error


def label_name(name: str) -> str:
    """A class's first synonym, easy to type: "Hot dog, hotdog" becomes hot_dog."""
    label = "_".join(re.findall(r"\w+", name.partition(",")[0].lower()))
    if not label:
        raise ValueError(f"the label {name!r} has no letter or digit")
    return label


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise ClassifierError(f"The model needs {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ClassifierError(f"{path} is not JSON: {error}.") from error


def _class_names(config: Json) -> list[str]:
    if names := config.get("label_names") or config.get("pretrained_cfg", {}).get("label_names"):
        return list(names)
    by_number = config["id2label"]
    if not by_number or set(by_number) != {str(number) for number in range(len(by_number))}:
        raise ValueError("id2label must number the labels from 0, with no gap")
    return [by_number[str(number)] for number in range(len(by_number))]


def _from_timm(config: Json) -> Preprocessing:
    _, height, width = config["input_size"]
    share, mode = config.get("crop_pct", 0.875), config.get("crop_mode", "center")
    if mode not in ("center", "squash"):
        raise ValueError(f"crop_mode {mode!r} is not supported")
    return Preprocessing(
        size=(width, height),
        resized=(int(width / share), int(height / share)),
        keep_shape=mode == "center",
        resample=Resampling[config.get("interpolation", "bicubic").upper()],
        rescale=1 / 255,
        mean=_per_channel(config["mean"]),
        std=_per_channel(config["std"]),
        round_margin=True,
    )


def _from_transformers(config: Json) -> Preprocessing:
    for step in ("do_pad", "include_top", "rescale_offset"):
        if config.get(step):
            raise ValueError(f"{step} is not supported")
    size, resized, keep_shape = _geometry(config)
    normalise = config.get("do_normalize", "image_mean" in config)
    return Preprocessing(
        size=size,
        resized=resized,
        keep_shape=keep_shape,
        resample=Resampling(config.get("resample", Resampling.BILINEAR)),
        rescale=float(config.get("rescale_factor", 1 / 255)) if config.get("do_rescale", True) else 1,
        mean=_per_channel(config["image_mean"] if normalise else 0),
        std=_per_channel(config["image_std"] if normalise else 1),
        bgr=bool(config.get("do_flip_channel_order")),
    )


def _geometry(config: Json) -> tuple[tuple[int, int], tuple[int, int], bool]:
    """The network's input size, the size before the crop, and whether resizing keeps the shape."""
    size = config["size"]
    resized = _width_and_height(size)
    if config.get("do_center_crop", "crop_size" in config):
        # Old configs give a bare number: a square for these two families, the shorter side for the rest.
        processor = config.get("image_processor_type") or config.get("feature_extractor_type", "")
        square = processor.startswith(("DeiT", "Beit")) if isinstance(size, int) else "height" in size
        crop = _width_and_height(config["crop_size"])
        if share := config.get("crop_pct"):
            resized = int(resized[0] / share), int(resized[1] / share)
        return crop, resized, not square
    if share := config.get("crop_pct"):
        if resized[0] >= _CONVNEXT_SQUASH_SIDE:
            return resized, resized, False
        return resized, (int(resized[0] / share), int(resized[1] / share)), True
    return resized, resized, not isinstance(size, int) and "shortest_edge" in size


def _width_and_height(size: int | Json) -> tuple[int, int]:
    if isinstance(size, int):
        return size, size
    if "shortest_edge" in size:
        return size["shortest_edge"], size["shortest_edge"]
    return size["width"], size["height"]


def _per_channel(value: float | list[float]) -> tuple[float, float, float]:
    red, green, blue = map(float, value if isinstance(value, list) else [value] * 3)
    return red, green, blue
