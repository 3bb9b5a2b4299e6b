"""`classify`: the chain on local files."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pixsieve.cli.output import Format, FormatOption, print_images
from pixsieve.cli.policy_options import PolicyOptions, effective_policy


def classify(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Pictures, videos, PDFs, or folders.")
    ],
    *,
    options: PolicyOptions,
    format: FormatOption = Format.TABLE,
) -> None:
    """Classify local files under the store's policy, or these options. Nothing is written."""
    from pixsieve.classifying import classified_row, subject_at
    from pixsieve.settings import load_settings
    from pixsieve.stores import store_if_any
    from store.names.file_names import name_of_path

    settings = load_settings()
    policy, chain = effective_policy(options)
    store, outcomes = store_if_any(settings), Counter[str]()

    def row_for(path: Path) -> dict[str, Any]:
        name, source = name_of_path(str(path.absolute())), name_of_path(str(path.absolute().parent))
        row = classified_row(name, source, partial(subject_at, path, settings.limits), chain, policy, store)
        outcomes[row["outcome"]] += 1
        return row

    paths = (
        path
        for given in files
        for path in (sorted(filter(Path.is_file, given.rglob("*"))) if given.is_dir() else [given])
    )
    print_images(map(row_for, paths), format)
    if outcomes["failed"] == outcomes.total():
        raise typer.Exit(1)
