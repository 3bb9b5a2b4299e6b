import json

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

from classifiers.model.config import read_config

NORMAL = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.25, 0.3], "resample": 3}
TIMM = {"input_size": [3, 64, 64], "mean": NORMAL["image_mean"], "std": NORMAL["image_std"]}


def preprocessing(folder, config):
    if "input_size" in config:
        (folder / "config.json").write_text(json.dumps({"label_names": ["NSFW"], "pretrained_cfg": config}))
    else:
        (folder / "config.json").write_text(json.dumps({"id2label": {"0": "nsfw"}}), encoding="utf-8-sig")
        (folder / "preprocessor_config.json").write_text(json.dumps(NORMAL | config))
    return read_config(folder).preprocessing


@pytest.mark.parametrize(
    ("config", "resized", "kept"),
    [
        ({"size": 64}, (64, 64), (64, 64)),
        ({"size": {"height": 48, "width": 64}}, (64, 48), (64, 48)),
        ({"size": 64, "crop_pct": 0.8}, (120, 80), (64, 64)),
        ({"size": {"shortest_edge": 384}, "crop_pct": 0.8}, (384, 384), (384, 384)),
        ({"size": {"shortest_edge": 80}, "crop_size": {"height": 64, "width": 64}}, (120, 80), (64, 64)),
        (
            {"size": 80, "crop_size": 64, "feature_extractor_type": "CLIPFeatureExtractor"},
            (120, 80),
            (64, 64),
        ),
        ({"size": 80, "crop_size": 64, "feature_extractor_type": "DeiTFeatureExtractor"}, (80, 80), (64, 64)),
        ({"size": 80, "crop_size": 64, "do_center_crop": False}, (80, 80), (80, 80)),
        (TIMM | {"crop_pct": 0.8}, (120, 80), (64, 64)),
        (TIMM | {"crop_pct": 1.0, "crop_mode": "squash"}, (64, 64), (64, 64)),
    ],
)
def test_the_tensor_matches_a_plain_resize_crop_and_normalisation(tmp_path, config, resized, kept):
    photo = samples.coffee()  # 600x400
    left, top = (resized[0] - kept[0]) // 2, (resized[1] - kept[1]) // 2
    plain = np.asarray(Image.fromarray(photo).resize(resized, Image.Resampling.BICUBIC))
    plain = plain[top : top + kept[1], left : left + kept[0]]

    tensor = preprocessing(tmp_path, config).tensor(photo)

    assert np.abs((tensor * NORMAL["image_std"] + NORMAL["image_mean"]) * 255 - plain).max() < 1.01


def test_steps_that_the_config_switches_are_honoured(tmp_path):
    config = {"size": 8, "do_rescale": False, "do_normalize": False, "do_flip_channel_order": True}
    assert (preprocessing(tmp_path, config).tensor(np.uint8([[[1, 2, 3]]])) == [3, 2, 1]).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 60_000), (60_000, 1), (97, 131)])
def test_a_frame_of_any_shape_gives_the_networks_size(tmp_path, shape):
    tensor = preprocessing(tmp_path, TIMM | {"crop_pct": 1.0}).tensor(np.zeros((*shape, 3), np.uint8))
    assert tensor.shape == (64, 64, 3)
