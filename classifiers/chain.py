"""Run a chain: decode a file, pass it through the stages and gather the scores."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from classifiers.decode import Picture, decode
from classifiers.errors import ClassifierError, RefusedImageError
from classifiers.evidence import is_blank, is_blurred, is_graphic, skin_share
from classifiers.phash import perceptual_hash
from classifiers.results import ImageLimits, Refusal, Refused, Scored
from classifiers.spec import ChainSpec, StageSpec, installed_version
from classifiers.stages import Finding, Precision, Runtime, stage_module

_WAITING_BYTES = 16 * 2**20
"""Of decoded pixels, held between decoding and scoring."""


@dataclass(frozen=True)
class ChainStep:
    """What one part of the chain did with a file."""

    name: str
    seconds: float
    finding: Finding


@dataclass(frozen=True)
class Explanation:
    result: Scored | Refused
    steps: tuple[ChainStep, ...]
    picture: Picture | None
    """What the stages saw; None if the file was refused."""


@dataclass
class _Case:
    """A file on its way through the chain."""

    picture: Picture
    evidence: Scored
    """Everything but the scores."""
    steps: list[ChainStep]
    scores: dict[str, float] = field(default_factory=dict)
    refused: Refused | None = None

    def passes_gate(self, spec: StageSpec) -> bool:
        return not spec.gate or max(self.scores[label] for label in spec.gate_labels) >= spec.gate

    def add(self, spec: StageSpec, seconds: float, finding: Finding) -> None:
        self.scores |= finding.scores
        self.steps.append(ChainStep(spec.use, seconds, finding))

    def cap_scores(self, ceiling: float) -> None:
        self.scores = {label: min(score, ceiling) for label, score in self.scores.items()}

    @property
    def result(self) -> Scored | Refused:
        return self.refused or replace(self.evidence, scores=self.scores)


class Chain:
    """No score depends on the rest of a batch, and a file that a stage refuses is refused alone."""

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
                    self._score(list(waiting.values()), explain=False)
                    results |= {number: case.result for number, case in waiting.items()}
                    waiting.clear()
        return [results[index] for index in range(len(blobs))]

    def explain(self, blob: bytes) -> Explanation:
        """The result of `classify`, with each step's finding and time."""
        with self._one_at_a_time:
            if isinstance(case := self._open(blob), Refused):
                return Explanation(case, (), None)
            self._score([case], explain=True)
            return Explanation(case.result, tuple(case.steps), case.picture)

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
        blurred = not graphic and all(map(is_blurred, shown))
        size = picture.width, picture.height
        evidence = Scored({}, perceptual_hash(shown[0]), *size, skin, graphic, blurred, picture.gap)
        form = f"{picture.format}, {picture.width}x{picture.height}, frames seen: {len(picture.frames)}"
        content = f"{skin:.0%} skin colour; a {'graphic' if graphic else 'picture'}"
        steps = [
            ChainStep("decode", decoded - started, Finding({}, form)),
            ChainStep("evidence", time.perf_counter() - decoded, Finding({}, content)),
        ]
        return _Case(picture, evidence, steps)

    def _score(self, cases: list[_Case], explain: bool) -> None:
        # Like shapes go together, so that their work stays in the CPU's caches.
        cases = sorted(cases, key=lambda case: case.picture.width / case.picture.height)
        for spec, stage in zip(self.spec.stages, self._stages, strict=True):
            asked = []
            for case in cases:
                if case.passes_gate(spec):
                    asked.append(case)
                else:
                    note = f"not run: no score reached {spec.gate:g}"
                    case.add(spec, 0.0, Finding(dict.fromkeys(spec.labels, 0.0), note))
            started = time.perf_counter()
            answers = stage.examine([case.picture for case in asked], explain=explain)
            seconds = time.perf_counter() - started
            for case, answer in zip(asked, answers, strict=True):
                if isinstance(answer, Refused):
                    case.refused = answer
                    continue
                if spec.confirm:
                    case.cap_scores(spec.opinion(answer.scores))
                case.add(spec, seconds / len(asked), answer)
            cases = [case for case in cases if case.refused is None]


def load_chain(
    spec: ChainSpec,
    *,
    limits: ImageLimits = ImageLimits(),  # noqa: B008 (frozen)
    threads: int = 1,
    cache_dir: Path | None = None,
    precision: Precision = "auto",
) -> Chain:
    """Load the stages of `spec`. `cache_dir` keeps compiled models between runs."""
    if (installed := installed_version(spec, cache_dir)) != spec.version:
        raise ClassifierError(
            f"The chain {spec.name!r} was saved as version {spec.version}, but this installation has "
            f"version {installed}. Install the same release and models everywhere, or adopt this one "
            "with `pixsieve policy set --chain`."
        )
    return Chain(spec, limits, Runtime(threads, cache_dir, precision))
