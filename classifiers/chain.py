"""Run a chain: decode a file, pass it through the stages and gather the scores."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from classifiers.decode import Picture, decode
from classifiers.errors import ClassifierError, RefusedImageError
from classifiers.evidence import is_blank, is_graphic, skin_share
from classifiers.phash import perceptual_hash
from classifiers.results import ImageLimits, Refusal, Refused, Scored
from classifiers.spec import ChainSpec, installed_version
from classifiers.stages import Finding, Precision, Runtime, stage_module

_WAITING_BYTES = 16 * 2**20
"""Of decoded pixels, held between decoding and scoring."""


@dataclass(frozen=True)
class Step:
    """What one part of the chain did with a file."""

    name: str
    seconds: float
    finding: Finding


@dataclass(frozen=True)
class Explanation:
    result: Scored | Refused
    steps: tuple[Step, ...]
    picture: Picture | None
    """What the stages saw; None if the file was refused."""


@dataclass
class _Case:
    """A file on its way through the chain."""

    picture: Picture
    evidence: Scored
    """Everything but the scores."""
    steps: list[Step]


class Chain:
    """Each picture is scored alone, so no score depends on the rest of a batch."""

    def __init__(self, spec: ChainSpec, limits: ImageLimits, runtime: Runtime) -> None:
        self.spec = spec
        self._limits = limits
        self._short_side = max(stage.short_side for stage in spec.stages)
        self._stages = [stage_module(stage.use).load(stage.options, runtime) for stage in spec.stages]
        self._one_at_a_time = threading.Lock()

    def classify(self, blobs: Sequence[bytes]) -> list[Scored | Refused]:
        """A result for each file, in order. Bad input is a `Refused`, never an exception."""
        results: dict[int, Scored | Refused] = {}
        waiting: dict[int, _Case] = {}
        with self._one_at_a_time:
            for index, blob in enumerate(blobs):
                if isinstance(case := self._open(blob), Refused):
                    results[index] = case
                else:
                    waiting[index] = case
                held = sum(frame.nbytes for case in waiting.values() for frame in case.picture.frames)
                if held > _WAITING_BYTES or index == len(blobs) - 1:
                    # Like work is done together, and like shapes, so that it stays in the CPU's caches.
                    for number in sorted(
                        waiting, key=lambda n: waiting[n].picture.width / waiting[n].picture.height
                    ):
                        results[number] = self._score(waiting.pop(number), explain=False)
        return [results[index] for index in range(len(blobs))]

    def explain(self, blob: bytes) -> Explanation:
        """The result of `classify`, with each step's finding and time."""
        with self._one_at_a_time:
            if isinstance(case := self._open(blob), Refused):
                return Explanation(case, (), None)
            result = self._score(case, explain=True)
            return Explanation(result, tuple(case.steps), case.picture)

    def _open(self, blob: bytes) -> _Case | Refused:
        started = time.perf_counter()
        try:
            picture = decode(blob, self._limits, short_side=self._short_side)
        except RefusedImageError as error:
            return error.refused
        decoded = time.perf_counter()
        shown = [frame for frame in picture.frames if not is_blank(frame)]
        if not shown:
            return Refused(Refusal.BLANK, "the image is one flat colour")
        skin, graphic = max(map(skin_share, shown)), all(map(is_graphic, shown))
        evidence = Scored({}, perceptual_hash(shown[0]), picture.width, picture.height, skin, graphic)
        form = f"{picture.format}, {picture.width}x{picture.height}, frames seen: {len(picture.frames)}"
        content = f"{skin:.0%} skin colour; a {'graphic' if graphic else 'picture'}"
        steps = [
            Step("decode", decoded - started, Finding({}, form)),
            Step("evidence", time.perf_counter() - decoded, Finding({}, content)),
        ]
        return _Case(picture, evidence, steps)

    def _score(self, case: _Case, explain: bool) -> Scored | Refused:
        scores: dict[str, float] = {}
        for spec, stage in zip(self.spec.stages, self._stages, strict=True):
            started = time.perf_counter()
            if spec.gate and max(scores[label] for label in spec.gate_labels) < spec.gate:
                finding = Finding(dict.fromkeys(spec.labels, 0.0), f"not run: no score reached {spec.gate:g}")
            else:
                try:
                    finding = stage.examine(case.picture, explain=explain)
                except RefusedImageError as error:  # A stage may decode again, in more detail.
                    return error.refused
                if spec.confirm:
                    opinion = max(finding.scores[label] for label in spec.confirm)
                    scores = {label: min(score, opinion) for label, score in scores.items()}
            scores.update(finding.scores)
            case.steps.append(Step(spec.use, time.perf_counter() - started, finding))
        return replace(case.evidence, scores=scores)


def load_chain(
    spec: ChainSpec,
    *,
    limits: ImageLimits = ImageLimits(),  # noqa: B008 (frozen)
    threads: int = 1,
    cache_dir: Path | None = None,
    precision: Precision = "auto",
) -> Chain:
    """Load the stages of `spec`. `cache_dir` keeps compiled models between runs."""
    if (installed := installed_version(spec)) != spec.version:
        raise ClassifierError(
            f"The chain {spec.name!r} was saved as version {spec.version}, but this installation has "
            f"version {installed}. Install the same release and models everywhere, or adopt this one "
            "with `pixsieve policy set --chain`."
        )
    return Chain(spec, limits, Runtime(threads, cache_dir, precision))
