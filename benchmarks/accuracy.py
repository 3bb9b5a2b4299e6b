"""The default chain beside stock NudeNet: false alarms, findings kept, tiling and CPU time.

python -m benchmarks.accuracy [--every N] [--precision f32] [--setting 'glance = true'] [TABLE...]
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from benchmarks.photo_sets import (
    VARIANTS,
    Scores,
    altered,
    onnx_session,
    photo_sets,
    reference_scores,
    sheet,
    stock_nudenet,
    stock_scores,
)
from benchmarks.timing import print_table
from classifiers.chain import Chain, load_chain
from classifiers.decode import decode
from classifiers.detector.labels import CLASSES, LABELS, PRESETS
from classifiers.detector.network import SIDE, Network, square
from classifiers.pixels import fit
from classifiers.results import Scored
from classifiers.spec import resolve_chain
from classifiers.stages import Precision, Runtime

THRESHOLD = 0.5
FACE = ("face",)
BODY = ("feet_exposed", "armpits_exposed", "belly_exposed", "male_breast_exposed")
OTHER = tuple(label for label in LABELS if label not in FACE + PRESETS["explicit"])
"""The body stand-ins and the covered forms, which are true findings in photos of dressed people."""

Rows = Iterator[Sequence[object]]


@dataclass(frozen=True)
class Bench:
    sets: Mapping[str, Sequence[Path]]
    cache: Path
    settings: Sequence[str]
    """Each is `default` or a line of a chain file's detector stage."""
    precision: Precision

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self.sets.values() for path in paths]

    @property
    def set_names(self) -> NDArray[np.str_]:
        return np.array([name for name, paths in self.sets.items() for _ in paths])

    def chain(self, setting: str) -> Chain:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "chain.toml")
            path.write_text(f'[[stage]]\nuse = "detector"\n{setting.removeprefix("default")}\n')
            return load_chain(resolve_chain(str(path)), cache_dir=self.cache, precision=self.precision)

    def scores(self, setting: str, blobs: Sequence[bytes]) -> Scores:
        results = self.chain(setting).classify(blobs)
        return np.array(
            [[r.scores[label] if isinstance(r, Scored) else 0 for label in LABELS] for r in results]
        )


def found(scores: Scores, labels: Sequence[str]) -> NDArray[np.bool_]:
    return scores[:, [LABELS.index(label) for label in labels]] >= THRESHOLD


def alarms(bench: Bench) -> Rows:
    """Photos with an `explicit` label, all of them false alarms, and photos with a face."""
    blobs = [path.read_bytes() for path in bench.paths]
    runs = stock_scores(blobs, bench.cache), *(bench.scores(setting, blobs) for setting in bench.settings)
    columns = [found(run, labels).max(axis=1) for labels in (PRESETS["explicit"], FACE) for run in runs]
    yield "Set", "Photos", "False alarms: stock", *bench.settings, "Faces: stock", *bench.settings
    for name in bench.sets:
        member = bench.set_names == name
        yield name, member.sum(), *(column[member].sum() for column in columns)
    yield "all", len(blobs), *(column.sum() for column in columns)


def kept(bench: Bench) -> Rows:
    """Of the reference's findings (a label in a photo), those that each setting also makes."""
    yield "Setting", "Photos", "Faces", "Worst portrait group", "Body stand-ins", "Body and covered"
    groups = [bench.set_names == name for name in bench.sets if name.startswith("portraits")]
    for variant in VARIANTS:
        blobs = [altered(path, variant) for path in bench.paths]
        reference = reference_scores(blobs, bench.cache)
        telling = np.flatnonzero(found(reference, FACE + OTHER).any(axis=1))
        for setting in bench.settings:
            ours = np.zeros_like(reference)
            ours[telling] = bench.scores(setting, [blobs[index] for index in telling])
            worst = min((_share(reference[g], ours[g], FACE) for g in groups), key=lambda share: share[0])
            face, body, other = (_share(reference, ours, labels)[1] for labels in (FACE, BODY, OTHER))
            yield setting, variant, face, worst[1], body, other


def _share(reference: Scores, ours: Scores, labels: Sequence[str]) -> tuple[float, str]:
    wanted = found(reference, labels)
    both, total = int((wanted & found(ours, labels)).sum()), int(wanted.sum())
    share = both / total if total else 1.0
    return share, f"{both}/{total} ({share:.1%})"


def tiling(bench: Bench) -> Rows:
    """One street photo among dishes, 40 times for each layout."""
    yield (
        "Layout",
        "Face found: stock",
        "tile = false",
        "default",
        "False alarms: stock",
        "tile = false",
        "default",
    )
    chance = random.Random(0)
    for name, count, columns in (("tall, 1x8", 8, 1), ("wide, 8x1", 8, 8), ("sheet, 4x4", 16, 4)):
        blobs = []
        for person in bench.sets["fashion"][:40]:
            cells = chance.choices(bench.sets["food"], k=count)
            cells[chance.randrange(count)] = person
            blobs.append(sheet(cells, columns))
        runs = (
            stock_scores(blobs, bench.cache),
            bench.scores("tile = false", blobs),
            bench.scores("default", blobs),
        )
        yield (
            name,
            *(found(run, labels).any(axis=1).sum() for labels in (FACE, PRESETS["explicit"]) for run in runs),
        )


def speed(bench: Bench) -> Rows:
    """CPU time from bytes to scores. The contenders take turns, so that other load weighs on all alike."""
    stock = stock_nudenet()
    contenders: dict[str, Callable[[list[bytes]], object]] = {"stock NudeNet": lambda b: list(map(stock, b))}
    contenders |= {setting: bench.chain(setting).classify for setting in bench.settings}
    blobs = [path.read_bytes() for path in bench.paths[::6]]
    random.Random(0).shuffle(blobs)
    seconds = dict.fromkeys(contenders, 0.0)
    for run in contenders.values():
        run(blobs[::4])  # Compiles the shapes.
    for start in range(0, len(blobs), 32):
        for name, run in contenders.items():
            began = time.process_time()
            run(blobs[start : start + 32])
            seconds[name] += time.process_time() - began
    yield "Setting", "CPU ms a photo", "Times as fast as stock"
    for name, spent in seconds.items():
        yield name, f"{1000 * spent / len(blobs):.1f}", f"{seconds['stock NudeNet'] / spent:.1f}"


def parity(bench: Bench) -> Rows:
    """Our f32 network beside ONNX Runtime on the same tensor, over every label and cell."""
    network, session = Network(Runtime(cache_dir=bench.cache, precision="f32")), onnx_session()
    paths, largest = bench.paths[::20], 0.0
    for path in paths:
        rgb = square(fit(decode(path.read_bytes()).frames[0], SIDE))
        theirs = session.run(None, {"images": rgb.transpose(2, 0, 1)[None] / np.float32(255)})[0][0, 4:]
        by_label = [theirs[np.equal(CLASSES, label)].max(axis=0) for label in LABELS]
        largest = max(largest, np.abs(expit(network.look(rgb).logits) - by_label).max())
    yield "Photos", "Largest difference in a score"
    yield len(paths), f"{largest:.6f}"


TABLES = {table.__name__: table for table in (parity, alarms, kept, tiling, speed)}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}; all by default")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "pixsieve-accuracy"))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use one photo in N")
    parser.add_argument("--precision", choices=get_args(Precision), default="auto")
    parser.add_argument("--setting", action="append", help="`default`, or a line of a chain file; repeatable")
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}")
    sets = {name: paths[:: arguments.every] for name, paths in photo_sets(arguments.data).items()}
    bench = Bench(sets, arguments.cache, arguments.setting or ["default"], arguments.precision)
    for name in arguments.tables or TABLES:
        print(f"{TABLES[name].__doc__}\n")
        rows = TABLES[name](bench)
        print_table(list(map(str, next(rows))), rows)


if __name__ == "__main__":
    main()
