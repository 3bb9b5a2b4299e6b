"""Turn a timm or transformers classifier into ONNX: python -m classifiers.model.export SOURCE TARGET.

It runs in a process of its own, with the hub switched off. SOURCE holds only JSON and safetensors files, and
the network is built by the installed library, so nothing that came with the model is run.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch

from classifiers.detector.engine import core
from classifiers.model.config import read_preprocessing
from classifiers.model.source import CONFIG, NETWORK, SAFETENSORS

TOLERANCE = 1e-2
"""Between the logits of the two networks."""


def export(source: Path, target: Path) -> None:
    config = json.loads((source / CONFIG).read_bytes())
    network = _from_timm(source, config) if "pretrained_cfg" in config else _from_transformers(source, config)
    (target / CONFIG).write_text(json.dumps(config))
    width, height = read_preprocessing(source).size
    sample = torch.rand(1, 3, height, width, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        output = network.eval()(sample)
    torch.onnx.export(network, (sample,), target / NETWORK, dynamo=True, verbose=False)
    converted = core().compile_model(target / NETWORK, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    logits = torch.from_numpy(converted(sample.numpy())[0])
    if not torch.allclose(logits, getattr(output, "logits", output), rtol=TOLERANCE, atol=TOLERANCE):
        raise ValueError("the converted network gives other scores than the original")


def _from_timm(source: Path, config: dict[str, Any]) -> Any:
    """Adds the labels to `config` where timm knows them and the file does not."""
    import timm
    from safetensors.torch import load_file

    # Not create_model, which takes the config's word for other places to load from.
    if not timm.is_model(config["architecture"]):
        raise ValueError(f"timm {timm.__version__} has no architecture {config['architecture']!r}")
    classes = config.get("num_classes") or config["pretrained_cfg"]["num_classes"]
    arguments = {**(config.get("model_args") or {}), "num_classes": classes, "pretrained": False}
    known = {**config["pretrained_cfg"], "num_classes": classes}
    network = timm.models.model_entrypoint(config["architecture"])(pretrained_cfg=known, **arguments)
    network.load_state_dict(load_file(source / SAFETENSORS))
    if not (config.get("label_names") or config.get("id2label") or known.get("label_names")):
        subset = timm.data.infer_imagenet_subset(known)
        describe = timm.data.ImageNetInfo(subset).index_to_description if subset else "label_{}".format
        config["label_names"] = [describe(index) for index in range(classes)]
    return network


def _from_transformers(source: Path, config: dict[str, Any]) -> Any:
    """Adds the labels to `config`: transformers leaves out the two that it has by default."""
    from transformers import AutoModelForImageClassification

    network, loading = AutoModelForImageClassification.from_pretrained(
        source,
        trust_remote_code=False,
        use_safetensors=True,
        attn_implementation="eager",
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := sorted(loading["missing_keys"]):  # transformers would fill them with random numbers
        raise ValueError(f"it is no trained classifier: its weights lack {missing[0]}")
    config["id2label"] = network.config.id2label
    return network


if __name__ == "__main__":
    try:
        export(*map(Path, sys.argv[1:]))
    except Exception as error:  # The last line is what the user is told.
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())[:400]}")
