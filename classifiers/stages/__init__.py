"""The stages that a chain is made of.

A stage is one module, with the two functions of `StageModule`, and one line in `STAGES`. Commands that only
read a policy import these modules, so each imports NumPy and its model inside `load`, not at the top.
"""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, cast

from classifiers.errors import ClassifierError, RefusedImageError
from classifiers.results import Refused

if TYPE_CHECKING:
    from classifiers.decode import Picture

STAGES = {
    "bytes": "classifiers.stages.bytes",
    "detector": "classifiers.stages.detector",
    "model": "classifiers.stages.model",
    "park": "classifiers.stages.park",
    "skin": "classifiers.stages.skin",
}

Options = Mapping[str, Any]
Precision = Literal["auto", "f32"]


@dataclass(frozen=True)
class StageInfo:
    """What a stage will do with given options, known without loading it."""

    labels: tuple[str, ...]
    version: str
    """Changes whenever the scores would: a digest of the weights or tables, and a revision of the code."""
    default_flags: tuple[str, ...] = ()
    presets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    options: Options = field(default_factory=dict)
    """The options to keep, as JSON values, with paths made absolute and revisions pinned."""
    short_side: int = 0
    """Frames are decoded with a long side of at least 320 px; this asks for a least short side as well."""
    softmax: bool = False
    """Whether the labels exclude each other, so that their scores add up to 1."""


@dataclass(frozen=True)
class Runtime:
    """How to run on this machine. None of it is part of a chain's version."""

    threads: int = 1
    cache_dir: Path | None = None
    precision: Precision = "auto"


@dataclass(frozen=True)
class Box:
    """A detection. The edges are fractions of the upright picture's width and height."""

    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float
    frame: int = 0
    """An index into `Picture.frames`."""


@dataclass(frozen=True)
class Finding:
    scores: Mapping[str, float]
    """Every label of the stage, from 0 to 1; the highest over the picture's frames."""
    note: str = ""
    """One line for `explain`."""
    boxes: tuple[Box, ...] = ()


class Stage(Protocol):
    def examine(self, pictures: Sequence[Picture], *, explain: bool = False) -> list[Finding | Refused]:
        """An answer for each picture, in order, that owes nothing to the other pictures.

        `explain` asks for the note and boxes too, and never changes the scores.
        """


class PerPictureStage(ABC):
    """A stage that gains nothing from seeing its pictures together."""

    @abstractmethod
    def examine_one(self, picture: Picture, *, explain: bool = False) -> Finding:
        """May raise RefusedImageError."""

    def examine(self, pictures: Sequence[Picture], *, explain: bool = False) -> list[Finding | Refused]:
        answers: list[Finding | Refused] = []
        for picture in pictures:
            try:
                answers.append(self.examine_one(picture, explain=explain))
            except RefusedImageError as error:
                answers.append(error.refused)
        return answers


class StageModule(Protocol):
    def describe(self, options: Options, runtime: Runtime) -> StageInfo:
        """Check the options, or raise ClassifierError. Given its own `StageInfo.options`, says the same."""

    def load(self, options: Options, runtime: Runtime) -> Stage:
        """Build the stage from the options that `describe` returned."""


def stage_module(name: str) -> StageModule:
    if name not in STAGES:
        raise ClassifierError(f"There is no stage {name!r}. The stages are: {', '.join(sorted(STAGES))}.")
    return cast(StageModule, importlib.import_module(STAGES[name]))


def reject_unknown_options(stage: str, options: Options, *known: str) -> None:
    if unknown := sorted(set(options) - set(known)):
        takes = f"It takes: {', '.join(known)}." if known else "It takes none."
        raise ClassifierError(f"The stage {stage!r} has no option {unknown[0]!r}. {takes}")
