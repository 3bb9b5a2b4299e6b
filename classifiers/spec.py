"""Which stages a chain has, in a form that a store can keep and any worker can load."""

import hashlib
import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from classifiers.errors import ClassifierError
from classifiers.model.source import Pin
from classifiers.stages import Options, Runtime, stage_module

BUILT_IN = {"default": "detector", "park": "park", "bytes": "bytes"}
DECODER_REVISION = 1
"""Raise this with any change to decoding that moves the scores of every chain."""
SECOND_OPINION_GATE = 0.2
"""Below any threshold in sensible use, so that every flagged image gets the second opinion."""


@dataclass(frozen=True)
class StageSpec:
    use: str
    options: Options
    labels: tuple[str, ...]
    version: str
    short_side: int
    gate: float
    """The stage runs when an earlier score among `gate_labels` reaches this; otherwise its labels are 0."""
    gate_labels: tuple[str, ...]
    confirm: tuple[str, ...]
    """Labels of this stage whose score caps every earlier score: a second opinion."""
    softmax: bool = False

    def opinion(self, scores: Mapping[str, float]) -> float:
        confirming = [scores[label] for label in self.confirm]
        return sum(confirming) if self.softmax else max(confirming)


@dataclass(frozen=True)
class ChainSpec:
    name: str
    stages: tuple[StageSpec, ...]
    default_flags: tuple[str, ...]
    presets: Mapping[str, tuple[str, ...]]
    version: str

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for stage in self.stages for label in stage.labels)

    @property
    def softmaxes(self) -> list[tuple[str, ...]]:
        """The labels of each stage whose scores add up. Scores that a second opinion caps do not."""
        return [
            stage.labels
            for position, stage in enumerate(self.stages)
            if stage.softmax and not any(later.confirm for later in self.stages[position + 1 :])
        ]

    @property
    def converted_models(self) -> list[Pin]:
        pins = (Pin(**stage.options["pin"]) for stage in self.stages if stage.use == "model")
        return [pin for pin in pins if pin.converted]

    def __hash__(self) -> int:
        return hash(self.version)

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            saved = _with_tuples(json.loads(text))
            stages = tuple(StageSpec(**_with_tuples(stage)) for stage in saved["stages"])
            saved.update(stages=stages, presets=_with_tuples(saved["presets"]))
            return cls(**saved)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ClassifierError(
                "The saved chain cannot be read. Choose it again with `pixsieve policy set --chain`."
            ) from error


def resolve_chain(
    chain: str = "default",
    model: str | None = None,
    second_opinion: bool = False,
    cache_dir: Path | None = None,
) -> ChainSpec:
    """The chain of that name, or in that TOML file.

    A `model` stands alone in place of the default chain, or follows any chain as its `second_opinion`.
    """
    if model is None and second_opinion:
        raise ClassifierError("A second opinion needs a model: name one with --model.")
    if model is not None and not second_opinion:
        if chain != "default":
            raise ClassifierError(
                f"A model runs alone or as a second opinion. To join it to {chain!r} in another way, "
                "make it a stage of a chain file."
            )
        return _compose(model, [{"use": "model", "model": model}], cache_dir)
    tables = [{"use": BUILT_IN[chain]}] if chain in BUILT_IN else _read_chain_file(Path(chain).expanduser())
    if model is None:
        return _compose(chain, tables, cache_dir)
    opinion = {"use": "model", "model": model, "gate": SECOND_OPINION_GATE, "confirm": True}
    return _compose(f"{chain} + {model}", [*tables, opinion], cache_dir)


def installed_version(spec: ChainSpec, cache_dir: Path | None = None) -> str:
    """The version that these stages have with this installation's code, weights and tables."""
    runtime = Runtime(cache_dir=cache_dir)
    return _version(
        spec.stages, [stage_module(s.use).describe(s.options, runtime).version for s in spec.stages]
    )


def _version(stages: Sequence[StageSpec], versions: Sequence[str]) -> str:
    parts = [(s.use, v, s.gate, s.gate_labels, s.confirm) for s, v in zip(stages, versions, strict=True)]
    summed_opinions = [s.confirm for s in stages if s.softmax and len(s.confirm) > 1]
    return hashlib.sha256(json.dumps([DECODER_REVISION, parts, *summed_opinions]).encode()).hexdigest()[:16]


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


def _read_chain_file(path: Path) -> list[dict[str, Any]]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ClassifierError(
            f"The chain {str(path)!r} is not one of {', '.join(BUILT_IN)}, "
            f"and cannot be read as a file: {error.strerror}."
        ) from error
    except ValueError as error:
        raise ClassifierError(f"The chain file {path} is not TOML in UTF-8: {error}.") from error
    tables = document.pop("stage", None)
    if document or not tables or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise ClassifierError(
            f"The chain file {path} must hold one or more [[stage]] tables and nothing else."
        )
    for table in tables:
        for key in ("model", "tables"):  # Paths are relative to the chain file.
            if isinstance(value := table.get(key), str) and value and (path.parent / value).exists():
                table[key] = str(path.parent / value)
    return tables


def _compose(name: str, tables: Sequence[Mapping[str, Any]], cache_dir: Path | None) -> ChainSpec:
    """The last stage that is not a second opinion decides what is flagged by default."""
    stages: list[StageSpec] = []
    flags: tuple[str, ...] = ()
    presets: dict[str, tuple[str, ...]] = {}
    for table in tables:
        options = dict(table)
        use = options.pop("use", None)
        if not isinstance(use, str):
            raise ClassifierError(f'Stage {len(stages) + 1} of {name} needs a line such as use = "detector".')
        gate, gate_labels = options.pop("gate", 0), options.pop("gate_labels", None)
        confirm = options.pop("confirm", False)
        info = stage_module(use).describe(options, Runtime(cache_dir=cache_dir))
        where = f"Stage {len(stages) + 1} ({use}) of {name}"
        earlier = tuple(label for stage in stages for label in stage.labels)
        if repeated := sorted(set(earlier) & set(info.labels)):
            raise ClassifierError(f"{where} repeats the label {repeated[0]!r} of an earlier stage.")
        if isinstance(gate, bool) or not isinstance(gate, int | float) or not 0 <= gate <= 1:
            raise ClassifierError(f"{where}: gate must be a number from 0 to 1, not {gate!r}.")
        if (gate or gate_labels or confirm) and not earlier:
            raise ClassifierError(f"{where} has no earlier stage to be gated by or to confirm.")
        watched = earlier if gate_labels is None else _chosen(gate_labels, earlier, f"{where}: gate_labels")
        if confirm is False:
            confirming: tuple[str, ...] = ()
            flags = info.default_flags
        else:
            wanted = list(info.default_flags) if confirm is True else confirm
            confirming = _chosen(
                wanted, info.labels, f"{where} is a second opinion: in a chain file, confirm"
            )
        presets |= info.presets
        kept = json.loads(json.dumps(dict(info.options)))
        stages.append(
            StageSpec(
                use,
                kept,
                info.labels,
                info.version,
                info.short_side,
                float(gate),
                watched,
                confirming,
                info.softmax,
            )
        )
    return ChainSpec(name, tuple(stages), flags, presets, _version(stages, [s.version for s in stages]))


def _chosen(value: object, among: Sequence[str], what: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not value or not all(label in among for label in value):
        shown = ", ".join(among[:20]) + (", ..." if len(among) > 20 else "")
        raise ClassifierError(f"{what} must list one or more of: {shown}.")
    return tuple(value)
