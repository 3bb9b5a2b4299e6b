"""Measure a chain on folders of images that should and should not be flagged."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from classifiers.chain import Chain
from classifiers.datasets import image_files, read_file, subfolder
from classifiers.errors import ClassifierError
from classifiers.evaluation.metrics import Confusion, Roc
from classifiers.evaluation.outcome import Evaluation
from classifiers.results import Refused


@dataclass(frozen=True)
class LabelledFile:
    path: Path
    positive: bool
    group: str


def labelled_files(positives: Sequence[Path], negatives: Sequence[Path]) -> list[LabelledFile]:
    """Each image once, grouped by the folder given and its first subfolder."""
    found: dict[Path, LabelledFile] = {}
    for positive, folders in (True, positives), (False, negatives):
        for folder in folders:
            for path in image_files(folder):
                file = LabelledFile(path, positive, str(folder / subfolder(path, folder)))
                if found.setdefault(path.resolve(), file).positive != positive:
                    raise ClassifierError(f"{path} is among both the positives and the negatives.")
    return list(found.values())


def evaluate_chain(
    chain: Chain,
    files: Iterable[LabelledFile],
    score_of: Callable[[Mapping[str, float]], float],
    threshold: float,
) -> Evaluation:
    """`score_of` turns an image's scores by label into the one that meets the threshold."""
    groups: dict[str, Confusion] = defaultdict(Confusion)
    scores: dict[bool, list[float]] = {True: [], False: []}
    unjudged: dict[Path, str] = {}
    started = time.process_time()
    for file in files:
        (result,) = chain.classify([read_file(file.path)])
        if isinstance(result, Refused):
            unjudged[file.path] = result.detail
            continue
        score = score_of(result.scores)
        if result.gap and score < threshold:
            unjudged[file.path] = result.gap.detail
            continue
        scores[file.positive].append(score)
        groups[file.group] += Confusion.of(score >= threshold, file.positive)
    seconds = time.process_time() - started
    if not groups:
        path, why = next(iter(unjudged.items()))
        raise ClassifierError(f"No image could be judged. The first was {path}: {why}.")
    images = len(scores[True]) + len(scores[False])
    return Evaluation(dict(groups), Roc.of(scores[True], scores[False]), images, seconds, unjudged)
