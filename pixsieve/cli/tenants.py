"""`tenants`: how buckets and folders are split."""

from typing import Annotated

from typer import Argument

from pixsieve.cli.output import Format, FormatOption, print_rows, say


def list_(format: FormatOption = Format.TABLE) -> None:
    """A row for each pattern, with its tenants counted by verdict."""
    from pixsieve.stores import current_view
    from reports.queries.tenants import COLUMNS, list_splits

    with current_view() as connection:
        if not print_rows(list_splits(connection), format, COLUMNS) and format is Format.TABLE:
            say("Nothing is split. Scan or watch a pattern, such as 's3://media/customers/*/'.")


def join(pattern: Annotated[str, Argument(help="As `tenants list` shows it.")]) -> None:
    """Undo a split: the tenants' evidence goes to the bucket or folder around them."""
    from pixsieve.stores import existing_store
    from reports.verdicts import tenants
    from store.names.extents import Extent

    extent = Extent.parse(pattern)
    tenants.join(existing_store(), extent)
    say(f"The evidence counts against {extent.source}. Scan all of it to make that a fair sample.")
