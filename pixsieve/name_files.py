"""The files that `allow`, `block` and `check --log` read, in any form that `scan` takes a list in."""

import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from reports.blocklist.targets import Target, TargetKind, domains_around, parse_target, scopes_around, url_of
from scheduler.inputs.lists import BadLine, Entry, Fault, ListError, Side, read_list
from scheduler.inputs.lists.columns import side_named
from scheduler.inputs.lists.entries import names_a_picture, trim
from scheduler.inputs.lists.lines import read_lines
from scheduler.inputs.lists.reader import EXCEPTIONS_SUFFIX, UT1_FILES, UT1_FOLDERS
from scheduler.inputs.lists.typed import TypedList
from store.errors import BadValue, UserError
from store.names.urls import BadUrl

STDIN = "-"
PROBLEMS_SHOWN = 10
# First on its line, as sha256sum and a table's first column have it.
_HASH_LINE = re.compile(r"""["']?(?:sha-?256:)?([0-9a-f]{64})["']?(?:[\s,;]|\Z)""", re.I)
_SQUID_MARKS = (".", "^http")
_DELIMITER = re.compile(r"[,;\t]")
_HASH_HEADING = re.compile(r"""["']?(?:sha-?256|hash)["']?[\s,;]*""", re.I)


@dataclass
class NameFile:
    unsided: list[Target] = field(default_factory=list)
    """Those of which the file does not say what to do with them."""
    blocks: list[Target] = field(default_factory=list)
    exceptions: list[Target] = field(default_factory=list)
    is_for_squid: bool = False
    """It is in Squid's syntax, which is the same for blocks and for exceptions."""
    remarks: list[str] = field(default_factory=list)
    """How it was read, for the user to see."""


class Traffic(NamedTuple):
    requests: Counter[str]
    """By host."""
    bad_lines: int
    read_as: str


def read_names(name: str, column: str | None = None) -> NameFile:
    """One bad line refuses the whole file: an allow that was quietly left out would keep a site blocked."""
    found = NameFile()
    for part in (parts := parts_of(name)):
        _read_part(part, column, found)
    if len(parts) > 1:  # a list whose exceptions stand beside it is one of blocks
        found.blocks, found.unsided = found.blocks + found.unsided, []
    if not (found.unsided or found.blocks or found.exceptions):
        raise UserError(f"{name} names nothing.")
    return found


def read_typed_names(text: str, side: Side) -> list[Target]:
    """The same for a form. Lines in a filter's syntax must be of the `side` that was asked for."""
    typed, found = TypedList(text), NameFile()
    try:
        problems = _read_stream(typed.open(), typed.name, None, found)
    except ListError as error:
        raise UserError(
            "This cannot be read as a list. Give one domain, URL or SHA-256 on each line."
        ) from error
    own, others = (found.blocks, found.exceptions) if side is Side.BLOCK else (found.exceptions, found.blocks)
    _refuse("Nothing was changed.", [f"{typed.where(line)}: {problem}" for line, problem in problems])
    _refuse("Nothing was changed. The text says the opposite of these:", [one.name for one in others])
    if not (found.unsided or own):
        raise UserError("Give a domain, a URL or a SHA-256.")
    return [*found.unsided, *own]


def covered_by(outer: Iterable[Target], inner: Iterable[Target]) -> list[Target]:
    """Those of `inner` that a ruling on one of `outer` would reach."""
    reached = {target.identity for target in outer}

    def around(target: Target) -> Iterator[str]:
        yield from scopes_around(target.identity)
        if target.kind is not TargetKind.IMAGE:
            yield from domains_around(target.identity.partition("/")[0])

    return [target for target in inner if not reached.isdisjoint(around(target))]


def count_requests(name: str, column: str | None = None) -> Traffic:
    requests, bad_lines = Counter[str](), 0
    with _opened(name) as stream:
        entries = read_list(stream, name, column, traffic=True)
        for entry in entries:
            try:
                text = entry.text if isinstance(entry, Entry) else ""
                requests[text.strip("[]") if text and entries.hosts_only else url_of(text).host] += 1
            except BadUrl:
                bad_lines += 1
    return Traffic(requests, bad_lines, entries.read_as or "as a list with one request on each line")


def parts_of(name: str) -> list[str]:
    """A list that keeps its exceptions in other files is read whole."""
    if name == STDIN:
        return [name]
    path = Path(name)
    if path.is_dir():
        others = [path / folder / file for folder in UT1_FOLDERS for file in UT1_FILES]
        return [str(other) for other in others if other.is_file()] or [name]
    path = path.absolute()
    if UT1_FOLDERS.get(path.parent.name) is Side.BLOCK and path.stem in UT1_FILES:
        others = [path.parent.with_name("allowed") / file for file in UT1_FILES]
    else:
        others = [Path(name + EXCEPTIONS_SUFFIX)]
    return [name, *(str(other) for other in others if other.is_file())]


def _read_part(name: str, column: str | None, found: NameFile) -> None:
    with _opened(name) as stream:
        problems = _read_stream(stream, name, column, found)
    _refuse(f"Nothing was changed. In {name}:", [f"line {line}: {problem}" for line, problem in problems])


def _read_stream(stream: BinaryIO, name: str, column: str | None, found: NameFile) -> list[BadLine]:
    problems, rest = [], io.BytesIO()
    sides = {None: found.unsided, Side.BLOCK: found.blocks, Side.EXCEPTION: found.exceptions}
    try:
        for _, line in read_lines(stream):
            if image := column is None and _HASH_LINE.match(trim(line)):
                side = next(filter(None, map(side_named, _DELIMITER.split(line))), None)
                sides[side].append(Target(TargetKind.IMAGE, image[1].lower()))
            found.is_for_squid |= trim(line).startswith(_SQUID_MARKS)
            rest.write(b"\n" if image or _HASH_HEADING.fullmatch(trim(line)) else line.encode())
    except ListError as error:
        raise ListError(f"{name}: {error}") from error
    rest.seek(0)
    entries = read_list(rest, name if name == STDIN else str(Path(name).absolute()), column)
    found.remarks += [f"Reading {name} {entries.read_as}."] if entries.read_as else []
    for entry in entries:
        if isinstance(entry, Entry):
            try:
                target = _target(entry)
                sides[entry.side].append(target)
            except BadValue as error:
                problems.append(BadLine(entry.line, str(error)))
        elif entry.problem is Fault.COMMENTED_OUT:
            found.remarks.append(f"Left out {name}, line {entry.line}: {entry.problem}")
        else:
            problems.append(BadLine(entry.line, _problem(entry)))
    return problems


def _refuse(heading: str, problems: list[str]) -> None:
    if problems:
        more = [f"and {len(problems) - PROBLEMS_SHOWN:,} more"] * (len(problems) > PROBLEMS_SHOWN)
        raise UserError("\n".join([heading, *problems[:PROBLEMS_SHOWN], *more]))


def _problem(line: BadLine) -> str:
    return "not a URL, a domain or a SHA-256" if line.problem is Fault.NO_TARGET else line.problem


def _target(entry: Entry) -> Target:
    if entry.side is Side.UNCLEAR:
        raise BadValue("it says neither allow nor block, as the other rows do")
    target = parse_target(entry.text)
    if target.kind is TargetKind.DOMAIN and names_a_picture(target.name):
        raise BadValue("a file's name; name an image by its URL or its SHA-256")
    return target


@contextmanager
def _opened(name: str) -> Iterator[BinaryIO]:
    try:
        with (
            open(sys.stdin.fileno(), "rb", closefd=False)
            if name == STDIN
            else Path(name).open("rb") as stream
        ):
            yield stream
    except ListError as error:
        raise UserError(f"Cannot read {error}.") from error
