"""JSON Lines: an object a line. Nested keys are joined with dots, as in `image.url`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from scheduler.inputs.lists.columns import Column, Wanted, choose_column, fold
from scheduler.inputs.lists.entries import (
    BadLine,
    Entry,
    Line,
    ListError,
    bad_line,
    is_comment_or_blank,
    json_object,
)

_MAX_DEPTH = 4
_MAX_KEY_LENGTH = 200


def read_json_lines(
    sample: list[Line], lines: Iterable[Line], wanted: Wanted
) -> tuple[Column, Iterator[Entry | BadLine]]:
    values: dict[str, list[str]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for line in sample:
        for name, value in _strings(json_object(line.text)):
            values[spellings.setdefault(fold(name), name)].append(value)
    if not values:
        raise ListError(
            f"line {sample[0].number} starts like JSON Lines, but no line is an object with text in it"
        )
    keys = list(values)
    column = choose_column(keys, dict(enumerate(values.values())), wanted)
    return column, _entries(lines, keys, column)


def _entries(lines: Iterable[Line], keys: list[str], column: Column) -> Iterator[Entry | BadLine]:
    for number, text in lines:
        if is_comment_or_blank(text):
            continue
        if (record := json_object(text)) is None:
            yield bad_line(number, text, "not a JSON object")
        elif values := _under(record, keys[column.index]):
            side = "" if column.side_index is None else "".join(_under(record, keys[column.side_index]))
            yield from (column.entry(number, value, side) for value in values)
        else:
            yield BadLine(number, f"no text under the key {column.label}")


def _under(record: dict[str, Any], key: str) -> list[str]:
    if isinstance(exact := record.get(key), str):
        return [exact]
    folded = fold(key)
    return [value for name, value in _strings(record) if fold(name) == folded]


def _strings(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif depth < _MAX_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            yield from _strings(inner, (f"{name}.{key}" if name else key)[:_MAX_KEY_LENGTH], depth + 1)
    elif depth < _MAX_DEPTH and isinstance(value, list):
        for inner in value:
            yield from _strings(inner, name, depth + 1)
