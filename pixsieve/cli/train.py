"""`pixsieve train`: fit a method to a user's own pictures."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from classifiers.skin.methods import TRAINABLE
from pixsieve.cli.output import Format, FormatOption, print_rows, say

_CHAIN_TRAINERS = {"park": "classifiers.park.training", "bytes": "classifiers.byte_stats.training"}
_NAMES = ", ".join([*TRAINABLE, *_CHAIN_TRAINERS])


def train(
    method: Annotated[str, typer.Argument(metavar="METHOD", help=f"One of: {_NAMES}.")],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the tables.")],
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="Photos, for a skin method.")] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Their masks, under the same names, white for skin.")
    ] = None,
    positives: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Images that park or bytes should flag. Repeatable."),
    ] = None,
    negatives: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Images that it should pass. Repeatable.")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Fit a skin method to images and masks, or park or bytes to labelled folders."""
    if method in TRAINABLE:
        if not (images and masks) or positives or negatives:
            raise typer.BadParameter(f"{method} learns from --images and --masks: give both, and only those.")
        from classifiers.skin import training

        say(f"Fitting {method}. Hundreds of images can take several minutes.")
        written, used = training.train(method, images, masks, out)
        say(f"Learnt from {used} images. Give `skin` or `evaluate`: --method {method} --tables {out}")
    elif method in _CHAIN_TRAINERS:
        if not (positives and negatives) or images or masks:
            raise typer.BadParameter(
                f"{method} learns from --positives and --negatives: give both, and only those."
            )
        written = import_module(_CHAIN_TRAINERS[method]).train(positives, negatives, out)
        say(f"Use it as the `tables` of a {method} stage in a chain file.")
    else:
        raise typer.BadParameter(f"choose from {_NAMES}.", param_hint="METHOD")
    print_rows([{"method": method, "tables": str(written)}], format)
