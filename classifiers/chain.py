"""Run a chain: decode a file, pass it through the stages and gather the scores."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from classifiers.decode import Picture, decode
from classifiers.errors import ClassifierError, RefusedImageError
from classifiers.evidence import is_blank, is_graphic, skin_share
from classifiers.phash import perceptual_hash
from classifiers.results import ImageLimits, Refusal, Refused, Scored
from classifiers.spec import ChainSpec, installed_version
from classifiers.stages import Finding, Precision, Runtime, stage_module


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


class Chain:
    """Takes one picture at a time, so memory holds one and no score depends on the rest of a batch."""

    def __init__(self, spec: ChainSpec, limits: ImageLimits, runtime: Runtime) -> None:
        self.spec = spec
        self._limits = limits
        self._short_side = max(stage.short_side for stage in spec.stages)
        self._stages = [stage_module(stage.use).load(stage.options, runtime) for stage in spec.stages]
        self._one_at_a_time = threading.Lock()

    def classify(self, blobs: Sequence[bytes]) -> list[Scored | Refused]:
        """A result for each file, in order. Bad input is a `Refused`, never an exception."""
        return [self._run(blob, explain=False).result for blob in blobs]

    def explain(self, blob: bytes) -> Explanation:
        """The result of `classify`, with each step's finding and time."""
        return self._run(blob, explain=True)

    def _run(self, blob: bytes, explain: bool) -> Explanation:
        with self._one_at_a_time:
            try:
                return self._judge(blob, explain)
            except RefusedImageError as error:
                return Explanation(error.refused, (), None)

    def _judge(self, blob: bytes, explain: bool) -> Explanation:
        steps: list[Step] = []
        started = time.perf_counter()

        def record(name: str, finding: Finding) -> None:
            nonlocal started
            now = time.perf_counter()
            steps.append(Step(name, now - started, finding))
            started = now

        picture = decode(blob, self._limits, short_side=self._short_side)
        size = f"{picture.width}x{picture.height}"
        record("decode", Finding({}, f"{picture.format}, {size}, frames seen: {len(picture.frames)}"))

        shown = [frame for frame in picture.frames if not is_blank(frame)]
        if not shown:
            raise RefusedImageError(Refusal.BLANK, "the image is one flat colour")
        skin = max(map(skin_share, shown))
        graphic = all(map(is_graphic, shown))
        phash = perceptual_hash(shown[0])
        record("evidence", Finding({}, f"{skin:.0%} skin colour; a {'graphic' if graphic else 'picture'}"))

        scores: dict[str, float] = {}
        for spec, stage in zip(self.spec.stages, self._stages, strict=True):
            if spec.gate and max(scores[label] for label in spec.gate_labels) < spec.gate:
                finding = Finding(dict.fromkeys(spec.labels, 0.0), f"not run: no score reached {spec.gate:g}")
            else:
                finding = stage.examine(picture, explain=explain)
                if spec.confirm:
                    opinion = max(finding.scores[label] for label in spec.confirm)
                    scores = {label: min(score, opinion) for label, score in scores.items()}
            scores.update(finding.scores)
            record(spec.use, finding)
        scored = Scored(scores, phash, picture.width, picture.height, skin, graphic)
        return Explanation(scored, tuple(steps), picture)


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
