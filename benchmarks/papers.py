"""Measure `park` and `bytes` on harmless stand-ins that their tables were not fitted to.

python -m benchmarks.papers [--data FOLDER] [--refit]
"""

import argparse
import io
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import print_table
from classifiers.byte_stats import classifier as byte_classifier
from classifiers.byte_stats import training as byte_training
from classifiers.byte_stats.classifier import ByteClassifier, Distance
from classifiers.byte_stats.estimators import Estimator
from classifiers.byte_stats.stream import scan_data
from classifiers.chain import load_chain
from classifiers.datasets import image_files, is_held_out, read_picture
from classifiers.evaluation.metrics import Roc
from classifiers.park import critical
from classifiers.park import training as park_training
from classifiers.park.critical import PAPER_SKIN_RATIO, CriticalValues
from classifiers.park.pipeline import measure, score, similarities
from classifiers.spec import resolve_chain
from classifiers.stages.tables import read_tables

POSITIVES = ("faces/portraits", "photos/hands")
NEGATIVES = ("photos/scenes", "photos/objects", "photos/food")
SETS = POSITIVES + NEGATIVES
RATE_COLUMNS = (*(name.partition("/")[2] for name in SETS), "missed", "false alarms", "ROC area")
Files = Mapping[str, Sequence[Path]]


def half(data: Path, held_out: bool) -> Files:
    return {
        name: [path for path in image_files(data / name) if is_held_out(path) == held_out] for name in SETS
    }


def joined(files: Files, names: Sequence[str]) -> list[Path]:
    return [path for name in names for path in files[name]]


def refit(fitting: Files, park_folder: Path, bytes_folder: Path) -> None:
    positives, negatives = joined(fitting, POSITIVES), joined(fitting, NEGATIVES)
    # The paper fitted its skin ratio to adult images, which no stand-in can improve on.
    park_training.train(positives, negatives, park_folder, skin_ratio=PAPER_SKIN_RATIO)
    byte_training.train(positives, negatives, bytes_folder)


def rates(files: Files, scores: Mapping[Path, float]) -> list[str]:
    """The flagged share of each set, then the errors over all of them."""
    shares = [np.mean([scores[path] >= 0.5 for path in files[name]]) for name in SETS]
    roc = Roc.of(*([scores[path] for path in joined(files, names)] for names in (POSITIVES, NEGATIVES)))
    counts = roc.at(0.5)
    return [
        *(f"{rate:.1%}" for rate in (*shares, 1 - counts.recall, counts.false_alarm_rate)),
        f"{roc.area:.2f}",
    ]


def park_tables(files: Files) -> None:
    shipped = CriticalValues.from_tables(read_tables("park", critical.SHIPPED))
    frames = {path: read_picture(path).frames[0] for path in joined(files, SETS)}
    plain = {path: measure(frame) for path, frame in frames.items()}
    quantised = {path: measure(frame, quantised=True) for path, frame in frames.items()}
    variants = {
        "shipped": (plain, shipped),
        "`quantise = true`": (quantised, shipped),
        "no texture test": (plain, CriticalValues(shipped.skin_ratio, 0.01)),
    }
    rows = [
        [name, *rates(files, {path: score(found, values) for path, found in measured.items()})]
        for name, (measured, values) in variants.items()
    ]
    print_table(["`park`", *RATE_COLUMNS], rows)

    groups: dict[str, list[bool]] = {}
    for path in files["faces/portraits"]:
        groups.setdefault(path.parent.name, []).append(score(plain[path], shipped) >= 0.5)
    print_table(["portraits", *groups], [["flagged", *(f"{np.mean(each):.0%}" for each in groups.values())]])

    pairs = combinations((frames[path] for path in files["photos/scenes"][:20]), 2)
    alike = np.mean([list(similarities(*pair).values()) for pair in pairs], axis=0)
    acceptable = np.mean([found.acceptable for found in plain.values()])
    print_table(
        ["acceptable images of interest", "similarity: raw", "quantised", "compressed"],
        [[f"{acceptable:.0%}", *(f"{value:.3f}" for value in alike)]],
    )


def recoded(path: Path, side: int, quality: int) -> bytes:
    coded = io.BytesIO()
    Image.fromarray(read_picture(path).frames[0]).resize((side, side)).save(coded, "JPEG", quality=quality)
    return coded.getvalue()


def bytes_tables(fitting: Files, files: Files) -> None:
    def row(name: str, model: ByteClassifier, read: Callable[[Path], bytes]) -> list[str]:
        scores = {path: model.score(*model.distances(read(path))) for path in joined(files, SETS)}
        return [name, *rates(files, scores)]

    shipped = read_tables("bytes", byte_classifier.SHIPPED)
    models = {pair: ByteClassifier.from_tables(shipped, *pair) for pair in product(Estimator, Distance)}
    default = models[Estimator.MLE, Distance.WEIGHTED]
    whole_files = byte_training.fit(
        *(map(Path.read_bytes, joined(fitting, s)) for s in (POSITIVES, NEGATIVES))
    )
    with_headers = ByteClassifier.from_tables(whole_files, Estimator.MLE, Distance.WEIGHTED)
    rows = [
        *(
            row(f"{estimator.name}, {distance}", model, lambda path: scan_data(path.read_bytes()))
            for (estimator, distance), model in models.items()
        ),
        row("all at 224 px, quality 75", default, lambda path: scan_data(recoded(path, 224, 75))),
        row("all at 224 px, quality 90", default, lambda path: scan_data(recoded(path, 224, 90))),
        row("all at 100 px, quality 75", default, lambda path: scan_data(recoded(path, 100, 75))),
        row("the same, headers counted", with_headers, lambda path: recoded(path, 100, 75)),
    ]
    print_table(["`bytes`", *RATE_COLUMNS], rows)


def speed_table(files: Files) -> None:
    blobs = [path.read_bytes() for path in joined(files, NEGATIVES)]
    rows = []
    for name in ("park", "bytes"):
        chain = load_chain(resolve_chain(name))
        started = time.process_time()
        chain.classify(blobs)
        seconds = (time.process_time() - started) / len(blobs)
        rows.append([f"`{name}`", f"{1000 * seconds:.1f}", f"{1 / seconds:.0f}"])
    size = np.mean([len(blob) for blob in blobs]) / 1000
    print_table(["chain", f"CPU ms per {size:.0f} KB photo, with decoding", "images a second per core"], rows)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--refit", action="store_true", help="rebuild the shipped tables instead")
    arguments = parser.parse_args(argv)
    fitting, files = half(arguments.data, held_out=False), half(arguments.data, held_out=True)
    if arguments.refit:
        refit(fitting, critical.SHIPPED.parent, byte_classifier.SHIPPED.parent)
        return
    print_table(["", *SETS], [["held-out images", *(str(len(files[name])) for name in SETS)]])
    park_tables(files)
    bytes_tables(fitting, files)
    speed_table(files)


if __name__ == "__main__":
    main()
