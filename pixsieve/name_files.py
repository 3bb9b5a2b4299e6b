"""The files that `allow`, `block` and `check --log` read, in any form that `scan` takes a list in."""

import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from reports.blocklist.targets import Target, TargetKind, parse_target, url_of
from scheduler.inputs.lists.entries import BadLine, Entry, ListError, names_a_picture, trim
from scheduler.inputs.lists.lines import read_lines
from scheduler.inputs.lists.reader import read_list
from store.errors import BadValue, UserError
from store.names.urls import BadUrl

PROBLEMS_SHOWN = 10
# First on its line, as sha256sum and a table's first column have it.
_HASH_LINE = re.compile(r"""["']?(?:sha-?256:)?([0-9a-f]{64})["']?(?:[\s,;]|\Z)""", re.I)
_HASH_HEADING = re.compile(r"""["']?(?:sha-?256|hash)["']?[\s,;]*""", re.I)


def read_targets(name: str, column: str | None = None) -> list[Target]:
    """One bad line refuses the whole file: an allow that was quietly left out would keep a site blocked."""
    targets, problems, rest = [], [], io.BytesIO()
    with _opened(name) as stream:
        for _, line in read_lines(stream):
            if found := column is None and _HASH_LINE.match(trim(line)):
                targets.append(Target(TargetKind.IMAGE, found[1].lower()))
            rest.write(b"\n" if found or _HASH_HEADING.fullmatch(trim(line)) else line.encode())
    rest.seek(0)
    try:
        for entry in read_list(rest, name, column):
            try:
                targets.append(_target(entry))
            except BadValue as error:
                problems.append(f"line {entry.line}: {error}")
    except ListError as error:
        raise UserError(str(error)) from error
    if problems:
        more = [f"and {len(problems) - PROBLEMS_SHOWN:,} more"] * (len(problems) > PROBLEMS_SHOWN)
        raise UserError("\n".join([f"Nothing was changed. In {name}:", *problems[:PROBLEMS_SHOWN], *more]))
    if not targets:
        raise UserError(f"{name} names nothing.")
    return targets


def count_requests(name: str, column: str | None) -> tuple[Counter[str], int]:
    """Requests by host, and the number of lines that could not be read."""
    requests, bad_lines = Counter[str](), 0
    with _opened(name) as stream:
        for entry in read_list(stream, name, column):
            try:
                requests[url_of(entry.text if isinstance(entry, Entry) else "").host] += 1
            except BadUrl:
                bad_lines += 1
    if bad_lines and not requests:
        raise UserError(f"{name} is not a Squid, dnsmasq or Unbound log, nor a list of hosts.")
    return requests, bad_lines


def _target(entry: Entry | BadLine) -> Target:
    if isinstance(entry, BadLine):
        raise BadValue(entry.problem.replace("a path", "a SHA-256"))
    target = parse_target(entry.text)
    if target.kind is TargetKind.DOMAIN and names_a_picture(target.name):
        raise BadValue("a file's name; name an image by its URL or its SHA-256")
    return target


@contextmanager
def _opened(name: str) -> Iterator[BinaryIO]:
    try:
        with (
            open(sys.stdin.fileno(), "rb", closefd=False) if name == "-" else Path(name).open("rb") as stream
        ):
            yield stream
    except ListError as error:
        raise UserError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from error
