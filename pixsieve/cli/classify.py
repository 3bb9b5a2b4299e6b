"""`classify`: the chain on local files."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from pixsieve.cli.output import Format, FormatOption, print_images
from pixsieve.cli.policy_options import PolicyOptions, effective_policy


def classify(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Image files, or folders of them.")],
    *,
    options: PolicyOptions,
    format: FormatOption = Format.TABLE,
) -> None:
    """Classify local files under the store's policy, or these options. Nothing is written."""
    from pixsieve.classifying import classified_row
    from pixsieve.settings import load_settings
    from pixsieve.stores import store_if_any
    from reports.queries.images import image_row
    from store.names.file_names import name_of_path
    from worker.fetch.files import image_size, read_file
    from worker.outcomes import Failure, outcome_of

    settings = load_settings()
    policy, chain = effective_policy(options)
    store, outcomes = store_if_any(settings), Counter[str]()

    def row_for(path: Path) -> dict[str, Any]:
        name, source = name_of_path(str(path.absolute())), name_of_path(str(path.absolute().parent))
        try:
            row = classified_row(
                name, source, read_file(path, image_size(path, settings.limits)), chain, policy, store
            )
        except Failure as failure:
            row = image_row(
                name, source, outcome_of(failure.reason), reason=failure.reason, detail=failure.detail
            )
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
