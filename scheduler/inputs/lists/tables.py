"""CSV and TSV, with or without a header, as spreadsheets save them."""

import csv
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.inputs.lists.columns import Column, Wanted, choose_column, is_heading, rank_of
from scheduler.inputs.lists.entries import (
    BadLine,
    Entry,
    Fault,
    Line,
    bad_line,
    is_comment_or_blank,
    is_host,
    is_target,
    is_url,
    names_a_picture,
    trim,
    unwrap,
)
from store.names.urls import is_address

_DELIMITERS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*+$', re.I)
_TABLE_NAME = re.compile(r"\.[ct]sv(?:\.gz)?\Z", re.I)
# Not a row number ("#12"), a header ("#,url"), a spreadsheet's error ("#N/A") or a row with a hashtag.
_COMMENT = re.compile(r'\s*+"?(?:// |```|#(?!"?[,;\t]|\w[\w/!?]*+"?[,;\t]))')
_MAX_LINES_IN_ROW = 50


class Row(NamedTuple):
    number: int
    cells: list[str]
    commented: bool = False
    """Its line starts as a comment does."""

    def cell(self, index: int | None) -> str:
        return self.cells[index] if index is not None and index < len(self.cells) else ""


def find_delimiter(sample: list[Line], name: str, column: str | None) -> str | None:
    """The table's delimiter, or None for a list with one value a line, in which URLs may hold commas."""
    first = next((line.text for line in sample if not is_comment_or_blank(line.text)), "")
    if declared := _SEPARATOR_LINE.match(first):
        return declared[1]
    expected = column is not None or _TABLE_NAME.search(name) is not None
    best, best_count = None, 0
    for delimiter in _DELIMITERS:
        rows = [row.cells for row in _rows(sample, delimiter) if not row.commented]
        header = _named_header(rows, column)
        if header is not None and len(rows[header]) > 1:
            return delimiter
        rows = [cells for cells in rows if any(rank_of(unwrap(cell)) for cell in cells)]
        count = sum(_is_split(cells, delimiter, expected) for cells in rows)
        if header is None and count > best_count and 2 * count > len(rows):
            best, best_count = delimiter, count
    return best


def read_table(
    sample: list[Line], lines: Iterable[Line], delimiter: str, wanted: Wanted
) -> tuple[Column, Iterator[Entry | BadLine]]:
    sampled = [
        row for row in _rows(sample, delimiter) if not _SEPARATOR_LINE.match(delimiter.join(row.cells))
    ]
    rows = [row for row in sampled if not row.commented]
    position = _find_header([row.cells for row in rows], wanted.column)
    # Without a header, all below a `sep=` line is data.
    header = (
        Row(sampled[0].number - 1 if sampled else sample[-1].number, [])
        if position is None
        else rows[position]
    )
    data = [row for row in sampled if row.number > header.number]
    values: dict[int, list[str]] = defaultdict(list)
    for row in [row for row in data if not row.commented] or data:
        for index, cell in enumerate(row.cells):
            values[index].append(cell)
    column = choose_column([trim(cell) for cell in header.cells], values, wanted)
    numbered = bool(values[0]) and all(trim(cell).isdecimal() for cell in values[0])
    table = _Table(header, column, delimiter, len(header.cells) or len(values), numbered)
    return column, filter(None, map(table.entry, _rows(lines, delimiter)))


@dataclass(frozen=True)
class _Table:
    header: Row
    column: Column
    delimiter: str
    width: int
    numbered: bool
    """Its first column holds only numbers."""

    def entry(self, row: Row) -> Entry | BadLine | None:
        number, cells, column, named = row.number, row.cells, self.column, len(self.header.cells)
        if number <= self.header.number or cells == self.header.cells:
            return None
        value = row.cell(column.index)
        if row.commented:
            if not is_target(unwrap(value.lstrip("# "))):
                return None
            # `# 1 of 3,URL` is a row. A row with `#` put before it, or a sentence with a comma, is not.
            if column.index == 0 or self.numbered or len(cells) != self.width or value[0] == " ":
                return BadLine(number, Fault.COMMENTED_OUT)
        if not trim(value):
            return bad_line(number, cells[0], f"column {column.index + 1} is empty")
        if named and len(cells) > named and any(cells[named:]) and not _is_complete(value):
            return BadLine(
                number, f"more cells than the header has; quote values that hold {self.delimiter!r}"
            )
        return column.entry(number, value, row.cell(column.side_index))


def _is_complete(value: str) -> bool:
    """Whether a delimiter after this value is unlikely to be a part of it."""
    value = unwrap(value)
    if value.endswith("/") or names_a_picture(value):
        return "?" not in value
    return "/" not in value.split("://")[-1]


def _is_split(cells: list[str], delimiter: str, expected: bool) -> bool:
    """Whether the row is several cells, and not one URL that holds the delimiter or a hosts file's line."""
    cells = [cell for cell in map(unwrap, cells) if cell and not cell.startswith("#")]
    if len(cells) < 2 or (delimiter == "\t" and is_address(cells[0]) and not expected):
        return False
    if delimiter == "\t" or not (is_url(cells[0]) or is_host(cells[0])):
        more = cells[0].split()[1:]  # words, and then a URL that holds the delimiter, are one line
        return expected or (not (more and is_url(more[-1])) and any(map(rank_of, cells)))
    if _is_complete(cells[0]) or is_url(cells[1]):
        return True
    return expected and not names_a_picture(cells[-1])


def _named_header(rows: list[list[str]], column: str | None) -> int | None:
    """The fullest row above the data that holds a known heading: titles may stand above it."""
    found: list[int] = []
    for position, cells in enumerate(rows):
        if any(rank_of(unwrap(cell)) and not is_heading(cell, column) for cell in cells):
            if found or len([cell for cell in cells if cell]) > 1:
                break
        elif any(is_heading(cell, column) for cell in cells):
            found.append(position)
    return max(found, key=lambda position: sum(map(bool, rows[position])), default=None)


def _find_header(rows: list[list[str]], column: str | None) -> int | None:
    named = _named_header(rows, column)
    if named is not None:
        return named
    values = (any(rank_of(cell) or is_host(cell) for cell in map(unwrap, cells)) for cells in rows)
    above_data = next((position for position, found in enumerate(values) if found), 0)
    return max(range(above_data), key=lambda position: sum(map(bool, rows[position])), default=None)


def _rows(lines: Iterable[Line], delimiter: str) -> Iterator[Row]:
    """Rows that are not blank. A stray quote spoils its own line at most."""
    source = iter(lines)
    ahead: deque[Line] = deque()

    def continued(first: str) -> Iterator[str]:
        yield first
        for position in range(_MAX_LINES_IN_ROW - 1):
            if position == len(ahead):
                if (following := next(source, None)) is None:
                    return
                ahead.append(following)
            yield ahead[position].text

    while line := ahead.popleft() if ahead else next(source, None):
        number, text = line
        cells = text.rstrip("\n").split(delimiter)
        commented = _COMMENT.match(text) is not None
        if '"' in text:
            reader = csv.reader(
                [text] if commented else continued(text),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=True,
            )
            try:
                quoted = next(reader)
            except csv.Error:
                pass
            else:
                extra = reader.line_num - 1
                if not (extra and _are_two_rows(text, ahead[extra - 1].text, delimiter)):
                    cells = quoted
                    for _ in range(extra):
                        ahead.popleft()
        if trim("".join(cells)):
            yield Row(number, cells, commented)


def _are_two_rows(first: str, last: str, delimiter: str) -> bool:
    """Unquoted TSV can open a quote in one row's caption and close it in another's."""
    return "://" in first and "://" in last and first.count(delimiter) == last.count(delimiter) > 0
