"""JSON Lines: an object a line. Nested keys are joined with dots, as in `image.url`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from scheduler.inputs.lists.columns import choose_column, fold
from scheduler.inputs.lists.entries import (
    BadLine,
    Entry,
    Line,
    ListError,
    bad_line,
    is_comment_or_blank,
    to_entry,
    trim,
)

_MAX_DEPTH = 4
_MAX_KEY_LENGTH = 200


def read_json_lines(
    sample: list[Line], lines: Iterable[Line], column: str | None
) -> Iterator[Entry | BadLine]:
    key = _choose_key(sample, column)
    folded_key = fold(key)
    for number, text in lines:
        if is_comment_or_blank(text):
            continue
        record = _parse(text)
        if record is None:
            yield bad_line(number, text, "not a JSON object")
            continue
        if isinstance(exact := record.get(key), str):
            values = [exact]
        else:
            values = [value for name, value in _strings(record) if fold(name) == folded_key]
        if not values:
            yield BadLine(number, f"no text under the key {key!r}")
        yield from (to_entry(number, value) for value in values)


def _choose_key(sample: list[Line], column: str | None) -> str:
    values: dict[str, list[str]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for _, text in sample:
        for name, value in _strings(_parse(text)):
            values[spellings.setdefault(fold(name), name)].append(value)
    if not values:
        raise ListError(
            f"line {sample[0][0]} starts like JSON Lines, but no line is an object with text in it"
        )
    names = list(values)
    return names[choose_column(names, dict(enumerate(values.values())), column)]


def _parse(text: str) -> dict[str, Any] | None:
    try:
        record = json.loads(trim(text).removesuffix(","))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _strings(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif depth < _MAX_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            yield from _strings(inner, (f"{name}.{key}" if name else key)[:_MAX_KEY_LENGTH], depth + 1)
    elif depth < _MAX_DEPTH and isinstance(value, list):
        for inner in value:
            yield from _strings(inner, name, depth + 1)
