"""Tell a list's format from its first lines, and read it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO
from urllib.parse import unquote

from scheduler.inputs.arrivals import arrivals
from scheduler.inputs.lists.columns import HOSTS_ONLY, Column, Wanted
from scheduler.inputs.lists.entries import (
    MAX_LINE_CHARACTERS,
    PLAIN_URL,
    TOO_LONG,
    BadLine,
    Entry,
    Line,
    ListError,
    Side,
    is_comment_or_blank,
    is_host,
    trim,
)
from scheduler.inputs.lists.hosts import is_local
from scheduler.inputs.lists.json_lines import read_json_lines
from scheduler.inputs.lists.lines import read_lines
from scheduler.inputs.lists.logs.reader import LogReader, programs_in
from scheduler.inputs.lists.plain import read_plain
from scheduler.inputs.lists.rules import RuleReader, Syntax, escaped
from scheduler.inputs.lists.tables import find_delimiter, read_table

EXCEPTIONS_SUFFIX = ".allow"
UT1_FOLDERS = {"adult": Side.BLOCK, "allowed": Side.EXCEPTION}
UT1_FILES = ("domains", "urls")

_SAMPLE_LINES = 200
_SAMPLE_LINES_WITH_COMMENTS = 5000
_SAMPLE_CHARACTERS = 1 << 20
_JSON_DOCUMENT = re.compile(r'\[\s*+(?:[{"]|\Z)|\{\Z')
_EXCEPTIONS_TITLE = "# pixsieve: allow"


@dataclass(frozen=True)
class ListFile:
    items: Iterator[Entry | BadLine]
    read_as: str | None = None
    """Which column or format was taken, for the user to see. None for a plain list."""
    hosts_only: bool = False

    def __iter__(self) -> Iterator[Entry | BadLine]:
        return self.items


def read_list(
    stream: BinaryIO, name: str, column: str | None = None, *, traffic: bool = False, is_pipe: bool = False
) -> ListFile:
    """Stream a list's entries. `column` is a table's header or number (from 1), or a JSON key.

    With `traffic`, the entries are only to be counted: a table gives hosts, and local hosts are kept.
    Raises ListError at once, except for damaged gzip data, which shows when it is reached.
    """
    hosts_only = column is not None and column.endswith(HOSTS_ONLY)
    wanted = Wanted(column and column.removesuffix(HOSTS_ONLY), hosts_only or traffic)
    with _naming(name):
        lines = read_lines(stream)
        sample, lines = _sample_of_pipe(lines) if is_pipe else (_take_sample(lines), lines)
        found = _read(sample, chain(sample, lines), name, wanted)
    return replace(found, items=_finished(found.items, name, drop_local=found.hosts_only and not traffic))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ListError as error:
        raise ListError(f"{name}: {error}") from error


def _finished(items: Iterator[Entry | BadLine], name: str, *, drop_local: bool) -> Iterator[Entry | BadLine]:
    with _naming(name):
        if drop_local:
            items = (item for item in items if isinstance(item, BadLine) or not is_local(item.text))
        yield from items


def _sample_of_pipe(lines: Iterator[Line]) -> tuple[list[Line], Iterator[Line]]:
    """With the lines after it. A log or a plain list needs no more than its first lines."""
    groups = arrivals(lines, _SAMPLE_LINES_WITH_COMMENTS)
    come: list[Line] = []
    for group in groups:
        come += group
        sample = _take_sample(come)
        content = [trim(line.text) for line in sample if not is_comment_or_blank(line.text)]
        if (
            len(sample) < len(come)
            or programs_in(sample) is not None
            or (content and all(map(_is_plain, content)))
        ):
            return sample, chain(come[len(sample) :], chain.from_iterable(groups))
    return come, iter(())


def _is_plain(text: str) -> bool:
    return (PLAIN_URL.fullmatch(text) is not None or is_host(text)) and not re.search("[,;|]", text)


def _take_sample(lines: Iterable[Line]) -> list[Line]:
    sample: list[Line] = []
    size = counted = 0
    for line in lines:
        number, text = line
        if not counted and text == TOO_LONG:
            raise ListError(f"line {number} is longer than the limit of {MAX_LINE_CHARACTERS} characters")
        sample.append(line)
        size, counted = size + len(text), counted + (not is_comment_or_blank(text))
        if (
            counted == _SAMPLE_LINES
            or len(sample) == _SAMPLE_LINES_WITH_COMMENTS
            or size > _SAMPLE_CHARACTERS
        ):
            break
    return sample


def _read(sample: list[Line], lines: Iterator[Line], name: str, wanted: Wanted) -> ListFile:
    if (programs := programs_in(sample)) is not None:
        by = f" of {' and '.join(programs)}" if programs else ""
        return ListFile(LogReader().read(lines), f"as a log{by}, hosts only", hosts_only=True)
    content = [line for line in sample if not is_comment_or_blank(line.text)]
    first = trim(content[0].text) if content else ""
    if "\0" in first or sum("\0" in line.text for line in content) > 1 + len(content) // 4:
        raise ListError("this is not a text file in UTF-8, or in UTF-16 with a byte-order mark")
    if first.lower().startswith(("<?xml", "<!doctype", "<html", "<urlset")):
        raise ListError("this is HTML or XML, not a list; give a page or a sitemap by its URL")
    if _JSON_DOCUMENT.match(first):
        raise ListError("this is one JSON document; write one object a line, as jq -c '.[]' does")
    if first.startswith("{"):
        return _by_column("key", *read_json_lines(content, lines, wanted))
    side = _side_of_file(sample, PurePath(name))
    if syntax := _syntax_of(content):
        # A bare name among such rules is blocked; Squid's patterns serve both ways.
        usual = None if syntax is Syntax.SQUID else Side.BLOCK
        return ListFile(read_plain(lines, None, side or usual), f"as {syntax}")
    if side:
        lines = map(_escaped_ut1_url, lines) if _is_ut1(PurePath(name)) else lines
        return ListFile(read_plain(lines, None, side), f"as a list of {side}s")
    if delimiter := find_delimiter(sample, name, wanted.column):
        return _by_column("column", *read_table(sample, lines, delimiter, wanted))
    if wanted.column is not None and wanted.hosts_only:
        return _by_column("column", *read_table(sample, lines, "\t", wanted))
    return ListFile(read_plain(lines, wanted.column, None))


def _by_column(word: str, column: Column, items: Iterator[Entry | BadLine]) -> ListFile:
    return ListFile(
        items, f"by its {word} {column.label}{', hosts only' * column.hosts_only}", column.hosts_only
    )


def _syntax_of(content: list[Line]) -> Syntax | None:
    """The filter whose rules most of the lines are. A table may have a cell that looks like one."""
    reader = RuleReader()
    rules = [rule for line in content if (rule := reader.rule(trim(line.text)))]
    telling = [rule.syntax for rule in rules if rule.names]
    if telling and 2 * len(rules) > len(content):
        return max(telling, key=telling.count)
    return telling[0] if telling and all(len(line.text.split()) < 2 for line in content) else None


def _side_of_file(sample: list[Line], path: PurePath) -> Side | None:
    """Squid and UT1 keep their exceptions in a second file, whose lines look like the blocks."""
    if sample and trim(sample[0].text) == _EXCEPTIONS_TITLE:
        return Side.EXCEPTION
    if _is_ut1(path):
        return UT1_FOLDERS[path.parent.name]
    return Side.EXCEPTION if path.name.removesuffix(".gz").endswith(EXCEPTIONS_SUFFIX) else None


def _is_ut1(path: PurePath) -> bool:
    return path.parent.name in UT1_FOLDERS and path.name.partition(".")[0] in UT1_FILES


def _escaped_ut1_url(line: Line) -> Line:
    """These filters match a URL with its escapes undone, so a blank or a `#` is a part of its path."""
    if is_comment_or_blank(line.text):
        return line
    host, slash, path = trim(line.text).partition("/")
    return Line(line.number, host + slash + escaped(unquote(path)))
