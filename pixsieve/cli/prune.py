"""`prune`: make the store smaller."""

from typing import Annotated

from typer import Option

from pixsieve.cli.output import Format, FormatOption, print_record
from reports.times import parse_time


def prune(
    older_than: Annotated[
        str, Option(metavar="TIME", help="Jobs that ended before this date, or this long ago.")
    ] = "30d",
    format: FormatOption = Format.TABLE,
) -> None:
    """Delete old jobs, and rows that have expired. Verdicts, their evidence and overrides stay."""
    before = parse_time(older_than)
    from pixsieve.stores import existing_store
    from scheduler.upkeep.pruning import prune_store

    print_record(prune_store(existing_store(), before), format)
