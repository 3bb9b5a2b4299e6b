"""Tell a list's format from its first lines, and read it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from scheduler.inputs.lists.entries import (
    MAX_LINE_CHARACTERS,
    TOO_LONG,
    BadLine,
    Entry,
    Line,
    ListError,
    is_comment_or_blank,
    trim,
)
from scheduler.inputs.lists.json_lines import read_json_lines
from scheduler.inputs.lists.lines import read_lines
from scheduler.inputs.lists.logs import is_log_line, read_log
from scheduler.inputs.lists.plain import read_plain
from scheduler.inputs.lists.tables import find_delimiter, read_table

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 20
_JSON_DOCUMENT = re.compile(r'\[\s*+(?:[{"]|\Z)|\{\Z')


def read_list(stream: BinaryIO, name: str, column: str | None = None) -> Iterator[Entry | BadLine]:
    """Stream a list's entries. `column` is a table's header or number (from 1), or a JSON key.

    Raises ListError before the first entry, except for damaged gzip data, which shows when it is reached.
    """
    try:
        lines = read_lines(stream)
        sample = _take_sample(lines)
        if sample:
            yield from _read(sample, chain(sample, lines), name, column)
    except ListError as error:
        raise ListError(f"{name}: {error}") from error


def _take_sample(lines: Iterable[Line]) -> list[Line]:
    sample: list[Line] = []
    size = 0
    for number, text in lines:
        if not sample and text == TOO_LONG:
            raise ListError(f"line {number} is longer than the limit of {MAX_LINE_CHARACTERS} characters")
        # "#,url" is a header whose first column numbers the rows.
        if sample or not is_comment_or_blank(text) or text.startswith(("#,", "#;", "#\t")):
            sample.append((number, text))
            size += len(text)
            if len(sample) == _SAMPLE_LINES or size > _SAMPLE_CHARACTERS:
                break
    return sample


def _read(
    sample: list[Line], lines: Iterator[Line], name: str, column: str | None
) -> Iterator[Entry | BadLine]:
    first = trim(sample[0][1])
    if "\0" in first or sum("\0" in text for _, text in sample) > 1 + len(sample) // 4:
        raise ListError("this is not a text file in UTF-8, or in UTF-16 with a byte-order mark")
    if first.lower().startswith(("<?xml", "<!doctype", "<html", "<urlset")):
        raise ListError("this is HTML or XML, not a list; give a page or a sitemap by its URL")
    if _JSON_DOCUMENT.match(first):
        raise ListError("this is one JSON document; write one object a line, as jq -c '.[]' does")
    if first.startswith("{"):
        return read_json_lines(sample, lines, column)
    if any(is_log_line(text) for _, text in sample):
        return read_log(lines)
    if delimiter := find_delimiter(sample, name, column):
        return read_table(sample, lines, delimiter, column)
    return read_plain(lines, column)
