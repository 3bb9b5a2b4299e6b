"""Rebuild the int8 calibration table: `python -m classifiers.detector.calibrate DATA`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from classifiers.decode import decode
from classifiers.detector.engine import compile_model, op, ov
from classifiers.detector.graph import Calibration, Graph
from classifiers.detector.network import SIDE, square
from classifiers.detector.weights import CALIBRATION_PATH
from classifiers.pixels import fit
from classifiers.stages import Runtime

FOLDERS = ("photos", "skin/fashion/images", "faces/portraits")
EVERY = 10
"""One photo in so many is used, which leaves the rest to measure on."""


def calibration_photos(data: Path) -> list[Path]:
    return [path for name in FOLDERS for path in sorted((data / name).rglob("*")) if path.is_file()][::EVERY]


def calibrate(photos: Sequence[Path]) -> Calibration:
    graph = Graph(SIDE, SIDE)
    over_space = np.array([0, 2, 3])
    measures = [
        op.concat([op.reduce_max(node, over_space, True), op.reduce_mean(node, over_space, True)], 0)
        for node in graph.layers.values()
    ]
    model = compile_model("", lambda: ov.Model(measures, [graph.input]), Runtime(precision="f32"))
    seen = []
    for photo in photos:
        rgb = fit(decode(photo.read_bytes()).frames[0], SIDE)
        seen.append(model(square(rgb)[None]).to_tuple())
    layers = (np.stack(layer)[..., 0, 0] for layer in zip(*seen, strict=True))
    return {
        name: np.stack([values[:, 0].max(axis=0), values[:, 1].mean(axis=0)])
        for name, values in zip(graph.layers, layers, strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {', '.join(FOLDERS)}")
    photos = calibration_photos(parser.parse_args().data)
    if not photos:
        parser.error("that folder holds no photos")
    table = {name: values.astype(np.float16) for name, values in calibrate(photos).items()}
    np.savez_compressed(CALIBRATION_PATH, allow_pickle=False, **table)
    print(f"Wrote {CALIBRATION_PATH} from {len(photos)} photos.")


if __name__ == "__main__":
    main()
