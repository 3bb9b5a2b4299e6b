"""The byte statistics of Shupo et al. as a stage."""

from enum import StrEnum
from typing import TypeVar

from classifiers.errors import ClassifierError
from classifiers.stages import Options, Runtime, Stage, StageInfo, reject_unknown_options
from classifiers.stages.tables import digest, read_tables

REVISION = 1
"""Raise this with any change to the code that moves scores."""
_Choice = TypeVar("_Choice", bound=StrEnum)


def describe(options: Options, runtime: Runtime) -> StageInfo:
    from classifiers.byte_stats.classifier import LABEL, SHIPPED, ByteClassifier, Distance
    from classifiers.byte_stats.estimators import Estimator

    reject_unknown_options("bytes", options, "tables", "estimator", "distance")
    tables = read_tables("bytes", options.get("tables", SHIPPED))
    estimator = _choice(options, "estimator", Estimator.MLE)
    distance = _choice(options, "distance", Distance.WEIGHTED)
    ByteClassifier.from_tables(tables, estimator, distance)
    kept = {**options, "estimator": estimator, "distance": distance}
    if "tables" in options:
        kept["tables"] = tables
    return StageInfo((LABEL,), digest(REVISION, tables, estimator, distance), (LABEL,), options=kept)


def load(options: Options, runtime: Runtime) -> Stage:
    from classifiers.byte_stats.classifier import SHIPPED, ByteClassifier, Distance
    from classifiers.byte_stats.estimators import Estimator

    tables = read_tables("bytes", options.get("tables", SHIPPED))
    return ByteClassifier.from_tables(tables, Estimator(options["estimator"]), Distance(options["distance"]))


def _choice(options: Options, name: str, default: _Choice) -> _Choice:
    choices = type(default)
    try:
        return choices(options.get(name, default))
    except ValueError as error:
        raise ClassifierError(
            f"The stage 'bytes': {name} must be {' or '.join(choices)}, not {options[name]!r}."
        ) from error
