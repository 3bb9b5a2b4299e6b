"""The filter of Park et al. as a stage."""

from classifiers.errors import ClassifierError
from classifiers.park.critical import LABEL, SHIPPED, CriticalValues
from classifiers.stages import Options, Runtime, Stage, StageInfo, reject_unknown_options
from classifiers.stages.tables import digest, read_tables

REVISION = 1
"""Raise this with any change to the code that moves scores."""


def describe(options: Options, runtime: Runtime) -> StageInfo:
    reject_unknown_options("park", options, "tables", "quantise")
    tables = read_tables("park", options.get("tables", SHIPPED))
    CriticalValues.from_tables(tables)
    quantise = options.get("quantise", False)
    if not isinstance(quantise, bool):
        raise ClassifierError(f"The stage 'park': quantise must be true or false, not {quantise!r}.")
    kept = {"tables": tables, "quantise": quantise}
    return StageInfo((LABEL,), digest(REVISION, kept), (LABEL,), options=kept)


def load(options: Options, runtime: Runtime) -> Stage:
    from classifiers.park.pipeline import Park

    return Park(CriticalValues.from_tables(options["tables"]), options["quantise"])
