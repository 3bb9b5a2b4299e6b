"""The skin methods' accuracy, fairness and speed, on the half of the public data kept from fitting."""

import argparse
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from benchmarks.timing import print_table
from classifiers.datasets import read_picture
from classifiers.evaluation.metrics import Confusion
from classifiers.skin import public_data
from classifiers.skin.adaptive import Adaptive
from classifiers.skin.examples import SKIN, Example
from classifiers.skin.methods import METHODS, FaceBox, SkinMethod, load_method
from classifiers.skin.pixels import Mask, Rgb, resized
from classifiers.skin.rough_labels import cheeks

Methods = Mapping[str, SkinMethod]

FACE_FINDERS = {
    "adaptive": "cascade",
    "chroma": "template",
    "histogram": "largest region",
    "best": "detector",
}
MIN_OVERLAP = 0.3
"""Intersection over union. Low, because each finder frames a face differently."""


def masks(methods: Methods, rgb: Rgb) -> dict[str, Mask]:
    """The adaptive variants share one search for faces."""
    faces = methods["adaptive"].faces(rgb)
    return {
        name: method.mask_given(rgb, faces) if isinstance(method, Adaptive) else method.mask(rgb)
        for name, method in methods.items()
    }


def counts(methods: Methods, examples: Sequence[Example]) -> dict[str, Confusion]:
    totals = dict.fromkeys(methods, Confusion())
    for example in examples:
        for name, mask in masks(methods, example.rgb).items():
            totals[name] += Confusion.of(mask, example.labels == SKIN)
    return totals


def milliseconds(function: Callable[[Rgb], object], images: Sequence[Rgb]) -> float:
    function(images[0])
    started = time.process_time()
    for image in images:
        function(image)
    return 1000 * (time.process_time() - started) / len(images)


def accuracy_table(methods: Methods, fashion: Sequence[Example], empty: Sequence[Example]) -> None:
    whole, close = (
        counts(methods, fashion),
        counts(methods, list(map(public_data.head_and_shoulders, fashion))),
    )
    no_skin = counts(methods, empty)
    rows = []
    for name in methods:
        scores = (whole[name].precision, whole[name].recall, whole[name].f1, close[name].f1)
        rows.append([f"`{name}`", *(f"{s:.3f}" for s in scores), f"{no_skin[name].false_alarm_rate:.1%}"])
    marked = f"Marked in {len(empty)} photos without people"
    print_table(
        [f"{len(fashion)} photos", "Precision", "Recall", "F1", "F1, head and shoulders", marked], rows
    )


def speed_table(methods: Methods, photos: Sequence[Rgb]) -> None:
    small = [resized(rgb, 128, 192) for rgb in photos]
    rows = [
        [f"`{name}`", f"{milliseconds(method.mask, small):.2f}", f"{milliseconds(method.mask, photos):.1f}"]
        for name, method in methods.items()
    ]
    print_table(["CPU ms per mask", "192x128", "550x830"], rows)


def cheek_table(methods: Methods, portraits: Path) -> None:
    recalls = {}
    for group in sorted(portraits.iterdir()):
        photos = public_data.photos(group, held_out=True)
        totals = counts(methods, [Example(rgb, cheeks(rgb.shape).astype(np.int8)) for rgb in photos])
        recalls[f"{group.name} ({len(photos)})"] = [100 * totals[name].recall for name in methods]
    recalls["largest gap"] = np.ptp(list(recalls.values()), axis=0).tolist()
    rows = [[group, *(f"{recall:.1f}" for recall in row)] for group, row in recalls.items()]
    print_table(["Cheek recall, %", *(f"`{name}`" for name in methods)], rows)


def group_photos(folder: Path) -> list[tuple[Rgb, list[FaceBox]]]:
    photos = []
    for index in sorted(folder.glob("*.xml")):
        for image in ElementTree.parse(index).iter("image"):
            sides = (
                [int(box.attrib[n]) for n in ("left", "top", "width", "height")] for box in image.iter("box")
            )
            rgb = read_picture(folder / image.attrib["file"], long_side=None).frames[0]
            photos.append((rgb, [FaceBox(x, y, x + width, y + height) for x, y, width, height in sides]))
    return photos


def overlap(a: FaceBox, b: FaceBox) -> float:
    width, height = min(a.right, b.right) - max(a.left, b.left), min(a.bottom, b.bottom) - max(a.top, b.top)
    shared = max(width, 0) * max(height, 0)
    return shared / (sum((box.right - box.left) * (box.bottom - box.top) for box in (a, b)) - shared)


def face_table(
    methods: Methods, groups: Sequence[tuple[Rgb, list[FaceBox]]], empty: Sequence[Example]
) -> None:
    rows = []
    for name, finder in FACE_FINDERS.items():
        hits = false_boxes = 0
        for rgb, truth in groups:
            found = methods[name].faces(rgb)
            hits += sum(any(overlap(face, box) >= MIN_OVERLAP for box in found) for face in truth)
            false_boxes += sum(all(overlap(face, box) < MIN_OVERLAP for face in truth) for box in found)
        elsewhere = sum(len(methods[name].faces(example.rgb)) for example in empty)
        rows.append([f"{finder} (`{name}`)", str(hits), str(false_boxes), str(elsewhere)])
    faces = sum(len(truth) for _, truth in groups)
    columns = [f"Hits of {faces}", "False boxes there", f"Boxes in {len(empty)} photos without people"]
    print_table(["Face finder", *columns], rows)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use one photo in N, but all faces")
    arguments = parser.parse_args(argv)
    data = arguments.data
    methods = {name: load_method(name) for name in METHODS}
    fashion = public_data.fashion(data, held_out=True)[:: arguments.every]
    others = [rgb for name in public_data.SKIN_FREE for rgb in public_data.photos(data / name, held_out=True)]
    empty = public_data.without_people(others[:: 3 * arguments.every])
    cheek_table(methods, data / "faces/portraits")
    accuracy_table(methods, fashion, empty)
    face_table(methods, group_photos(data / "faces/groups"), empty)
    speed_table(methods, [example.rgb for example in fashion[::8]])


if __name__ == "__main__":
    main()
