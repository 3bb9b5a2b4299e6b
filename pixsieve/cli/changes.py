"""`report changes` and `report digest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pixsieve.cli.output import Format, FormatOption, print_rows, say
from pixsieve.cli.report import Limit
from reports.changes.kinds import ChangeKind
from reports.times import parse_time


def changes(
    after: Annotated[
        int, Option(min=0, max=2**53, metavar="ID", help="The id of the last change that you have.")
    ] = 0,
    kind: Annotated[list[ChangeKind] | None, Option(help="Only this kind. Repeatable.")] = None,
    since: Annotated[str | None, Option(metavar="TIME", help="A date, or a span such as 7d.")] = None,
    limit: Limit = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """What was listed, released, sent to review or flagged, and why; the oldest first."""
    from pixsieve.stores import current_view
    from reports.changes.record import COLUMNS, read_changes

    start = parse_time(since) if since else None
    with current_view() as connection:
        rows = read_changes(connection, after=after, kinds=kind or (), since=start, limit=limit)
        if not print_rows(rows, format, COLUMNS) and format is Format.TABLE:
            say("Nothing has changed.")


def digest(
    since: Annotated[str, Option(metavar="TIME", help="A date, or a span such as 30d.")] = "7d",
    html: Annotated[bool, Option("--html", help="A self-contained page with charts, not text.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write it to this file; a page if it ends in .html.")
    ] = None,
) -> None:
    """A summary for people: what was newly blocked, what waits, and what could not be judged."""
    from pixsieve.digest import digest_page
    from pixsieve.stores import current_view
    from reports.changes.digest import make_digest

    start = parse_time(since)
    with current_view() as connection:
        found = make_digest(connection, start)
    as_page = html or (output is not None and output.suffix.lower() in (".html", ".htm"))
    text = digest_page(found) if as_page else found.text()
    if output:
        output.write_text(text, encoding="utf-8")
        say(f"Wrote {output}.")
    else:
        print(text, end="")
