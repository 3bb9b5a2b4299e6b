"""Which column of a table, or key of a JSON object, holds the things to scan.

A column is taken unasked only if no other could be meant: the wrong one may hold people's names or links.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from ipaddress import ip_address
from unicodedata import normalize

from scheduler.inputs.lists.entries import (
    BadLine,
    Entry,
    ListError,
    Side,
    is_host,
    is_path,
    is_url,
    names_a_picture,
    to_entry,
    unwrap,
)
from scheduler.inputs.lists.hosts import host_in, is_local, is_public_name
from store.names.urls import is_address

HOSTS_ONLY = ":host"
"""After a column's name, it asks for the hosts of its URLs."""

_HEADING = re.compile(
    r"(?:image|img|photo|picture|media|page|site|web|file)?(?:url|uri|link|href|src|path)s?"
    r"|(?:domain|host|site|website|file)(?:name)?s?|images?|fqdn|webaddress"
)
_VISIT = r"client|referr?er|visit|user.?agent|(?:src|source|remote).?(?:ip|addr)"
_VISITOR = r"user|login|device|student|pupil"
_ABOUT_A_VISIT, _ABOUT_A_VISITOR = re.compile(_VISIT, re.I), re.compile(_VISITOR, re.I)
_ABOUT_A_PERSON = re.compile(
    rf"{_VISIT}|{_VISITOR}|mail|author|owner|teacher|staff|reporter|person|account|[\W_]by\b", re.I
)
_ABOUT_SITES = re.compile(r"site|domain|host|url|link|page|image|picture|photo|block|allow", re.I)
_ABOUT_A_TIME = re.compile(r"time|date|when|\bts\b", re.I)
_ABOUT_A_RULING = re.compile(r"action|decision|ruling|policy|status|list|type", re.I)
_SIDES = {
    **dict.fromkeys(("block", "blocked", "deny", "denied", "blocklist", "denylist", "blacklist"), Side.BLOCK),
    **dict.fromkeys(("allow", "allowed", "permit", "exception", "allowlist", "whitelist"), Side.EXCEPTION),
}
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_NAMES_SHOWN = 12

Values = Mapping[int, Sequence[str]]
"""A sample of each column, by its index."""


class Rank(IntEnum):
    OTHER = 0
    PATH = 1
    DOMAIN = 2
    URL = 3


@dataclass(frozen=True)
class Wanted:
    column: str | None = None
    """A header, a number from 1, or a JSON key."""
    hosts_only: bool = False


@dataclass(frozen=True)
class Column:
    index: int
    label: str
    hosts_only: bool
    side_index: int | None
    """The column that says `allow` or `block` of each row."""

    def entry(self, line: int, value: str, side_word: str) -> Entry | BadLine:
        side = side_named(side_word) if side_word else None
        entry = to_entry(line, value, side)
        if isinstance(entry, BadLine):
            return entry
        if self.hosts_only:
            host = host_in(entry.text) if is_url(entry.text) or is_host(entry.text) else None
            return Entry(line, host, side) if host else BadLine(line, "names no host")
        return entry if side or self.side_index is None else entry._replace(side=Side.UNCLEAR)


def fold(name: str) -> str:
    return _NOT_IN_A_NAME.sub("", normalize("NFKC", name)).casefold()


def side_named(cell: str) -> Side | None:
    return _SIDES.get(fold(cell))


def is_heading(cell: str, column: str | None) -> bool:
    """Whether this is the name that the user gave, or one that such a column usually has."""
    name = fold(cell)
    if column is not None and not column.isdecimal() and name == fold(column):
        return True
    return "/" not in cell and _HEADING.fullmatch(name) is not None


def refuse_list_of_people(first_line: str) -> None:
    """A table of one column reads as a plain list, and a user's name can look like a domain."""
    if "." not in first_line and _ABOUT_A_PERSON.search(first_line) and not _ABOUT_SITES.search(first_line):
        raise ListError(
            f"its heading, {first_line[:40]!r}, may be about people; to read it, name it with --column"
        )


def rank_of(cell: str) -> Rank:
    """By its shape alone."""
    if is_url(cell):
        return Rank.URL
    if names_a_picture(cell) and not ("/" in cell and is_host(cell)):
        return Rank.PATH
    if is_host(cell):
        return Rank.OTHER if _address_in(cell) else Rank.DOMAIN  # an address may be a client's
    return Rank.PATH if is_path(cell) and cell[0] in "/.~" else Rank.OTHER


def choose_column(names: Sequence[str], values: Values, wanted: Wanted) -> Column:
    """`names` is empty without a header."""
    values = {index: [cell for cell in map(unwrap, cells) if cell] for index, cells in values.items()}
    hosts_only = wanted.hosts_only
    if wanted.column is not None:
        index = _given_column(names, max(len(names), len(values)), wanted.column)
    else:
        index = _only_column(names, values)
        if not hosts_only and _lists_visits(names, values, index):
            _refuse_visited_links(names, values.get(index, ()), index)
            hosts_only = True
    return Column(index, _listed(names, [index]), hosts_only, _side_column(names, values))


def _side_column(names: Sequence[str], values: Values) -> int | None:
    for index, cells in values.items():
        known = sum(side_named(cell) is not None for cell in cells)
        if 2 * known > len(cells) or (known and index < len(names) and _ABOUT_A_RULING.search(names[index])):
            return index
    return None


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


def _only_column(names: Sequence[str], values: Values) -> int:
    usual = [index for index, name in enumerate(names) if is_heading(name, None)]
    personal = [index for index, name in enumerate(names) if _ABOUT_A_PERSON.search(name)]
    ranks = {index: rank for index, cells in values.items() if (rank := _rank(cells, index in usual))}
    if best := max((ranks[index] for index in usual if index in ranks), default=None):
        # "url" stands above other links, such as a thumbnail's. "host" may well be a server's or a device's.
        rivals = usual if best is Rank.URL else [index for index in ranks if index not in personal]
        found = [index for index in rivals if ranks.get(index, Rank.OTHER) >= best]
    else:
        found = [index for index in ranks if ranks[index] > Rank.PATH] or list(ranks) or usual
    if len(found) > 1:
        raise ListError(f"several columns could be meant ({_listed(names, found)}); choose one with --column")
    if not found:
        raise ListError("found no column of URLs, domains or paths; name one with --column")
    if found[0] in personal:
        raise ListError(
            f"the only likely column, {_listed(names, found)}, may be about people; name it with --column, "
            f"and add {HOSTS_ONLY} to take only its hosts"
        )
    return found[0]


def _rank(cells: Sequence[str], usual: bool) -> Rank:
    """What a column holds. Without a usual name, most of its cells must show it."""
    ranks = [rank_of(cell) for cell in cells]
    fitting = [
        rank
        for rank, cell in zip(ranks, cells, strict=True)
        if rank and (rank is not Rank.DOMAIN or usual or is_public_name(cell))
    ]
    return max(fitting) if fitting and (usual or 2 * len(fitting) >= len(ranks)) else Rank.OTHER


def _lists_visits(names: Sequence[str], values: Values, chosen: int) -> bool:
    """Whether the other columns tell who asked, as a log's do. A table of pictures is about uploads."""
    if (own := values.get(chosen)) and all(names_a_picture(cell) or cell.startswith("s3:") for cell in own):
        return False
    others = "\n".join(name for index, name in enumerate(names) if index != chosen)
    if _ABOUT_A_VISIT.search(others) or (_ABOUT_A_VISITOR.search(others) and _ABOUT_A_TIME.search(others)):
        return True
    columns = (cells for index, cells in values.items() if index != chosen)
    return any(2 * sum(map(_is_clients_address, cells)) > len(cells) for cells in columns)


def _refuse_visited_links(names: Sequence[str], cells: Iterable[str], index: int) -> None:
    if any(is_url(cell) or "/" in cell for cell in cells):
        name = names[index] if index < len(names) else str(index + 1)
        raise ListError(
            f"this looks like a record of people's visits, whose links may be private; take only the hosts "
            f"with --column {name[:40] + HOSTS_ONLY!r}, or the whole links with --column {name[:40]!r}"
        )


def _address_in(cell: str) -> str | None:
    return next(filter(is_address, (cell, cell.partition(":")[0])), None)


def _is_clients_address(cell: str) -> bool:
    address = _address_in(cell)
    if address is None or ip_address(address).is_unspecified:  # a hosts file's
        return False
    return is_local(address) or not ip_address(address).is_global


def _listed(names: Sequence[str], indexes: Sequence[int]) -> str:
    return ", ".join(repr(names[i][:40]) if i < len(names) else str(i + 1) for i in indexes[:_NAMES_SHOWN])
