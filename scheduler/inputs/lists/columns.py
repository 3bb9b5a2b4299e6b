"""Which column of a table, or key of a JSON object, holds the things to scan."""

import re
from collections.abc import Mapping, Sequence

from scheduler.inputs.lists.entries import ListError, is_host, is_path, is_url, names_a_picture, unwrap
from store.names.urls import is_address

_HEADING = re.compile(
    r"(?:image|img|photo|picture|media|page|site|web|file)?(?:url|uri|link|href|src|path)s?"
    r"|(?:domain|host|site|website|file)(?:name)?s?|images?|fqdn|webaddress"
)
_ABOUT_A_PERSON = re.compile(r"client|user|mail|author|owner|login|device|student|referr?er")
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_NAMES_SHOWN = 12


def fold(name: str) -> str:
    return _NOT_IN_A_NAME.sub("", name).casefold()


def is_heading(cell: str, column: str | None) -> bool:
    """Whether this is the name that the user gave, or one that such a column usually has."""
    name = fold(cell)
    if column is not None and not column.isdecimal() and name == fold(column):
        return True
    return "/" not in cell and _HEADING.fullmatch(name) is not None


def choose_column(names: Sequence[str], values: Mapping[int, Sequence[str]], column: str | None) -> int:
    """The index of the column. `names` is empty without a header; `values` holds a sample of each column."""
    if column is not None:
        return _given_column(names, max(len(names), len(values)), column)
    named = [index for index, name in enumerate(names) if is_heading(name, None)]
    ranks = {index: _rank(cells, index in named) for index, cells in values.items()}
    for index, name in enumerate(names):
        if _ABOUT_A_PERSON.search(name.lower()):
            ranks.pop(index, None)
    candidates = [index for index in named if ranks.get(index)] or [index for index in ranks if ranks[index]]
    best = max((ranks[index] for index in candidates), default=0)
    # "domain" beside a column of URLs under some other name could be meant either way.
    found = [i for i, rank in ranks.items() if rank > best or (rank == best and i in candidates)] or named
    if len(found) == 1:
        return found[0]
    if found:
        raise ListError(f"several columns could be meant ({_listed(names, found)}); choose one with --column")
    raise ListError("found no column of URLs, domains or paths; name one with --column")


def _given_column(names: Sequence[str], width: int, column: str) -> int:
    found = [index for index, name in enumerate(names) if name == column]
    found = found or [index for index, name in enumerate(names) if fold(name) == fold(column)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ListError(f"several columns are called {column!r}; give --column a number, counted from 1")
    if column.isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    raise ListError(f"there is no column {column!r}; there are: {_listed(names, range(width))}")


def _rank(cells: Sequence[str], named: bool) -> int:
    """3 for URLs, 2 for domains, 1 for paths, 0 for a column that mostly holds something else."""
    ranks = [rank_of(cell) for cell in map(unwrap, cells) if cell]
    fitting = [rank for rank in ranks if rank]
    return max(fitting) if fitting and (named or 2 * len(fitting) >= len(ranks)) else 0


def rank_of(cell: str) -> int:
    if is_url(cell):
        return 3
    if names_a_picture(cell) and not ("/" in cell and is_host(cell)):
        return 1
    if is_host(cell):
        return 0 if is_address(cell.partition(":")[0]) or is_address(cell) else 2  # may be the clients'
    return int(is_path(cell) and cell[0] in "/.~")


def _listed(names: Sequence[str], indexes: Sequence[int]) -> str:
    return ", ".join(repr(names[i][:40]) if i < len(names) else str(i + 1) for i in indexes[:_NAMES_SHOWN])
