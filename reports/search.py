"""Searching names by what people have at hand: a part of one, a pasted address, or an international name."""

import re
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, or_, select

from reports.blocklist.targets import names_around, parse_target
from store.errors import BadValue
from store.names.international import ASCII_PREFIX, readable

INTERNATIONAL_MATCHES = 500
PLACES_AROUND = 30
_ADDRESS = re.compile(r"(?:https?://)?[^\s./]+\.[^\s./]\S*", re.I)
_SPELLINGS = list(product(("", "https://", "http://"), ("", "www."), ("", "/")))


class Search(NamedTuple):
    parts: set[str]
    """A name matches if it holds one of these, in any case."""
    names: set[str]
    """Or if it is one of these."""

    def matches(self, column: ColumnElement[str]) -> ColumnElement[bool]:
        holding = (column.icontains(part, autoescape=True) for part in sorted(self.parts))
        return or_(*holding, *[column.in_(sorted(self.names))] * bool(self.names))


def search_for(connection: Connection, text: str, column: ColumnElement[str]) -> Search:
    """`column` holds the names to be searched. An address also finds the sites and parts that it lies in."""
    text = text.strip()
    search = Search({text}, set())
    with suppress(BadValue):
        if _ADDRESS.fullmatch(text) and not text.replace(".", "").isdigit():
            place = parse_target(text).identity
            search.parts.add(place)
            around = list(filter(str.isprintable, names_around(place)))[-PLACES_AROUND:]
            search.names.update(scheme + www + one + end for one in around for scheme, www, end in _SPELLINGS)
    if not text.isascii():  # a part of a name has another ASCII form than it has within the name
        stored = connection.scalars(select(column).where(column.contains(ASCII_PREFIX)).distinct())
        found = sorted(name for name in stored if text.lower() in readable(name))
        search.names.update(found[:INTERNATIONAL_MATCHES])
    return search._replace(parts=set(filter(str.isprintable, search.parts)) or {text})


def anywhere_in(connection: Connection, text: str, table: Table) -> ColumnElement[bool]:
    """In a row's target, author or note."""
    written = (table.c[name].icontains(text.strip(), autoescape=True) for name in ("author", "note"))
    return or_(search_for(connection, text, table.c.target).matches(table.c.target), *written)
