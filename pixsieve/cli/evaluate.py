"""`pixsieve evaluate`: measure a chain on labelled folders, or a skin method on masks."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Option

from classifiers.skin.methods import DEFAULT_METHOD, METHODS, load_method
from pixsieve.cli.output import Format, FormatOption, Row, print_record, print_rows, say
from pixsieve.cli.policy_options import PolicyOptions, effective_policy
from store.errors import BadValue

if TYPE_CHECKING:
    from classifiers.evaluation.metrics import Confusion, Roc
    from classifiers.evaluation.outcome import Evaluation

UNJUDGED_SHOWN = 10
NEGATIVES_PER_FALSE_ALARM = 3
"""No false alarm among n images bounds the rate at 3/n, with 95% confidence."""
_Item = TypeVar("_Item")


def evaluate(
    options: PolicyOptions,
    positives: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Images that should be flagged. Repeatable.")
    ] = None,
    negatives: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Images that should be clear. Repeatable.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="FOLDER", help="Images for a skin method.")] = None,
    masks: Annotated[Path | None, Option(metavar="FOLDER", help="Their masks: white is skin.")] = None,
    method: Annotated[str | None, Option(help=f"{', '.join(METHODS)}. Default: {DEFAULT_METHOD}.")] = None,
    tables: Annotated[Path | None, Option(metavar="FOLDER", help="The method's trained tables.")] = None,
    false_alarm_rate: Annotated[float, Option(help="Suggest a threshold for this rate: 0.01 is 1%.")] = 0.01,
    plot: Annotated[Path | None, Option(metavar="FILE.svg", help="Draw the ROC curve.")] = None,
    curve: Annotated[bool, Option("--curve", help="Print the errors at every threshold instead.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Measure a chain on --positives and --negatives, or a skin method on --images and --masks."""
    if not 0 <= false_alarm_rate < 1:
        raise BadValue(
            f"--false-alarm-rate is a share below 1, such as 0.01 for 1%, not {false_alarm_rate:g}."
        )
    if plot and (plot.suffix.lower() != ".svg" or not plot.parent.is_dir()):
        raise BadValue(f"--plot needs an .svg file in a folder that exists, not {plot}.")
    if images and masks and not (positives or negatives) and options == PolicyOptions():
        name = method or DEFAULT_METHOD
        subject: Row = {"method": name, "counted": "pixels"}
        found = _on_masks(name, tables, images, masks)
    elif (positives or negatives) and not (images or masks or method or tables):
        subject, found = _on_folders(options, positives or (), negatives or ())
        name = subject["chain"]
    else:
        raise BadValue(
            "Give --positives, --negatives or both, with a chain's options; "
            "or --images and --masks, with --method and --tables."
        )
    summary = {**subject, **_summary(found, false_alarm_rate)}
    _caution(found, false_alarm_rate, summary["suggested_threshold"])
    folders = [{"folder": folder, **_rates(counts)} for folder, counts in sorted(found.groups.items())]
    if curve:
        print_rows(_curve(found.roc), format)
    elif format is Format.CSV:
        print_rows([{"folder": "all", **summary}, *folders], format)
    else:
        print_record({**summary, "folders": folders}, format)
    if plot:
        _plot(plot, name, found, summary["suggested_threshold"])


def _on_masks(method: str, tables: Path | None, images: Path, masks: Path) -> "Evaluation":
    from classifiers.datasets import mask_pairs
    from classifiers.evaluation.masks import evaluate_masks

    pairs = mask_pairs(images, masks)
    return evaluate_masks(load_method(method, tables), _with_progress(pairs))


def _on_folders(
    options: PolicyOptions, positives: Sequence[Path], negatives: Sequence[Path]
) -> "tuple[Row, Evaluation]":
    from classifiers.evaluation.folders import evaluate_chain, labelled_files
    from reports.verdicts.policy import rounded

    files = labelled_files(positives, negatives)
    policy, chain = effective_policy(options)
    rule = policy.rule
    found = evaluate_chain(
        chain, _with_progress(files), lambda scores: rule.score(rounded(scores)), rule.threshold
    )
    return {"chain": policy.chain.name, "flags": rule.flags, "threshold": rule.threshold}, found


def _with_progress(items: Sequence[_Item]) -> Iterable[_Item]:
    from rich.console import Console
    from rich.progress import track

    return track(
        items, "Measuring", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )


def _rates(counts: "Confusion") -> Row:
    """A rate that the examples cannot show is left empty, not given as 0."""
    both = counts.positives and counts.negatives
    return {
        "positives": counts.positives,
        "negatives": counts.negatives,
        "found": counts.true_positives,
        "false_alarms": counts.false_positives,
        "precision": counts.precision if both and counts.flagged else None,
        "recall": counts.recall if counts.positives else None,
        "f1": counts.f1 if both else None,
        "false_alarm_rate": counts.false_alarm_rate if counts.negatives else None,
    }


def _summary(found: "Evaluation", false_alarm_rate: float) -> Row:
    from classifiers.evaluation.outcome import suggest_threshold

    suggested = suggest_threshold(found.roc, false_alarm_rate)
    there = {} if suggested is None else _rates(found.roc.at(suggested))
    return {
        "images": found.images,
        "unjudged": len(found.unjudged),
        "cpu_ms_per_image": round(1000 * found.cpu_seconds / found.images, 1),
        **_rates(found.total),
        "roc_area": found.roc.area if found.total.positives and found.total.negatives else None,
        "suggested_threshold": suggested,
        "suggested_recall": there.get("recall"),
        "suggested_false_alarm_rate": there.get("false_alarm_rate"),
    }


def _caution(found: "Evaluation", rate: float, suggested: float | None) -> None:
    for path, why in list(found.unjudged.items())[:UNJUDGED_SHOWN]:
        say(f"Not judged: {path}: {why}.")
    negatives = found.total.negatives
    if negatives and suggested is None:
        say(f"No threshold finds anything with false alarms within {100 * rate:g}%.")
    elif negatives and 0 < rate * negatives < NEGATIVES_PER_FALSE_ALARM:
        say(
            f"{negatives} negatives are too few to trust a threshold for {100 * rate:g}% false alarms: "
            f"use at least {NEGATIVES_PER_FALSE_ALARM / rate:.0f}."
        )


def _curve(roc: "Roc") -> Iterable[Row]:
    for threshold, recall, rate in list(zip(roc.thresholds, roc.recall, roc.false_alarm_rate, strict=True))[
        1:
    ]:
        yield {
            "threshold": float(threshold),
            "false_alarm_rate": float(rate) if roc.false_alarms[-1] else None,
            "miss_rate": float(1 - recall) if roc.hits[-1] else None,
        }


def _plot(path: Path, title: str, found: "Evaluation", suggested: float | None) -> None:
    from classifiers.evaluation.plot import roc_svg

    if not (found.total.positives and found.total.negatives):
        raise BadValue("A ROC curve needs both positives and negatives, so none was drawn.")
    marks = {"as set": found.total}
    if suggested is not None:
        marks[f"at the suggested {suggested:g}"] = found.roc.at(suggested)
    path.write_text(roc_svg(found.roc, title, marks), encoding="utf-8", errors="replace")
    say(f"Drew {path}.")
