"""Results to stdout as a table, JSON or CSV; messages to stderr."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import chain, islice
from typing import Annotated, Any

import typer

Row = Mapping[str, Any]


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]

ROWS_FOR_WIDTHS = 1000
MAX_PADDED_WIDTH = 80
NOTABLE_SCORE = 0.2
# Control characters, and those that reorder or hide the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]")


def printable(text: str) -> str:
    """Text that cannot control a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def print_rows(rows: Iterable[Row], format: Format, columns: Sequence[str] = ()) -> int:
    """Print rows as they come, and count them. `columns` heads a CSV that may have no rows."""
    rows = iter(rows)
    first = list(islice(rows, ROWS_FOR_WIDTHS))
    columns = columns or list(dict.fromkeys(name for row in first for name in row))
    count = 0
    if format is Format.JSON:
        for count, row in enumerate(chain(first, rows), 1):
            print("[" if count == 1 else ",", json.dumps(dict(row), default=str), sep="\n", end="")
        print("\n]" if count else "[]")
    elif format is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        for row in chain(first, rows):
            writer.writerow([_csv_cell(row.get(name)) for name in columns])
            count += 1
    elif first:
        widths = [
            min(max(len(name), *(len(_table_cell(row.get(name))) for row in first)), MAX_PADDED_WIDTH)
            for name in columns
        ]
        print(_line([name.upper() for name in columns], widths))
        for row in chain(first, rows):
            print(_line([_table_cell(row.get(name)) for name in columns], widths))
            count += 1
    return count


def print_images(rows: Iterable[Row], format: Format) -> int:
    """Rows of `report images`. A table has room only for the scores that matter."""
    from reports.queries.images import COLUMNS
    from reports.queries.places import place_in_words

    if format is not Format.TABLE:
        return print_rows(rows, format, COLUMNS)
    brief = (
        {
            **row,
            "scores": {label: score for label, score in row["scores"].items() if score >= NOTABLE_SCORE},
            "sha256": (row["sha256"] or "")[:12],
            "detail": row["detail"] or place_in_words(row),
        }
        for row in rows
    )
    return print_rows(
        brief, format, ("url", "source", "outcome", "reason", "score", "scores", "sha256", "detail")
    )


def print_record(record: Row, format: Format) -> None:
    """One object. In a table, a field that holds rows follows as a table of its own."""
    if format is Format.JSON:
        print(json.dumps(dict(record), indent=2, default=str))
        return
    if format is Format.CSV:
        print_rows([record], format)
        return
    nested = {
        name: value
        for name, value in record.items()
        if isinstance(value, list) and value and isinstance(value[0], Mapping)
    }
    width = max(map(len, record))
    for name, value in record.items():
        if name not in nested:
            print(_line([name, _table_cell(value)], [width, 0]))
    for name, rows in nested.items():
        print(f"\n{name}:")
        print_rows(rows, format)


def _line(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()


def _table_cell(value: object) -> str:
    match value:
        case None | "" | []:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}".rstrip("0").rstrip(".")
        case Mapping():
            return " ".join(f"{_table_cell(name)}={_table_cell(part)}" for name, part in value.items()) or "-"
        case list() | tuple():
            return ", ".join(map(_table_cell, value))
    return printable(str(value))


def _csv_cell(value: object) -> object:
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, default=str)
    if isinstance(value, str):
        # A spreadsheet would run such a cell as a formula.
        return ("'" if _FORMULA.match(value) else "") + printable(value)
    return value
