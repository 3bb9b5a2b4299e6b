"""The lines of filters' own lists: adblock, RPZ, dnsmasq, Unbound, Squid's patterns and nftables.

A rule that does more than block a name or except it is a bad line: a guess could make it its opposite.
"""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote

from scheduler.inputs.lists.entries import Side
from store.names.urls import is_address

SINKHOLES = frozenset({"0.0.0.0", "::", "127.0.0.1", "::1"})

_ADBLOCK = re.compile(r"(@@)?\|\|?([^\s^$|*]++)(?:\^\|?|\|)?(?:\$(\S++))?\s*+(?:[#!].*)?")
_OTHER_ADBLOCK = re.compile(r"@@|\|\|\S|[\w.,~*-]++#@?[$?%]?#")
_DNSMASQ = re.compile(r"(local|server|address)\s*+=\s*+/(\S++)(?:\s++#.*)?")
_LOCAL_ZONE = re.compile(r"""local-zone:\s*+["']?([^\s"']++)["']?\s++["']?(\w++)""")
_LOCAL_DATA = re.compile(r"""local-data:\s*+["']([^"']++)""")
_RECORD = re.compile(
    r"(?:(\S++)\s++)??(?:(?:\d++[smhdw]?|IN)\s++){0,2}(SOA|NS|CNAME|A|AAAA)\s++([^\s;]++)(.*)"
)
_ZONE_DIRECTIVE = re.compile(r"\$(TTL|ORIGIN)\s++(\S++)")
_LITERAL = r"(?:\[\[:blank:\]\]|\\\W|[^.\[\\()*+?{|^$])"
_ANY_FIELDS = "(.*&)?"  # where a signature may stand
_SQUID_PATTERN = re.compile(
    rf"\^https\?://\(www\\\.\)\*({_LITERAL}++)\(:\[0-9\]\+\)\?((?:{_LITERAL}|{re.escape(_ANY_FIELDS)})*+)"
    r"(?:\((?:\[/\?\]|&|\\\?)\|\$\)|\$)"
)
_NFTABLES = re.compile(r"(?:add|flush) (table|set|element) \w++ \S++(?: \S++(?: \{([^}]*+)\})?)?")

_UNBOUND_SIDES = {
    **dict.fromkeys(("always_nxdomain", "always_refuse", "always_null", "always_nodata"), Side.BLOCK),
    **dict.fromkeys(("always_deny", "refuse", "deny", "inform_deny", "static"), Side.BLOCK),
    **dict.fromkeys(("always_transparent", "transparent", "typetransparent"), Side.EXCEPTION),
}
_RPZ_SIDES = {**dict.fromkeys((".", "*.", "rpz-drop."), Side.BLOCK), "rpz-passthru.": Side.EXCEPTION}
_RPZ_TRIGGERS = (".rpz-ip", ".rpz-nsip", ".rpz-nsdname", ".rpz-client-ip")


class Syntax(StrEnum):
    ADBLOCK = "an adblock list"
    DNSMASQ = "dnsmasq configuration"
    UNBOUND = "Unbound configuration"
    RPZ = "a response policy zone"
    SQUID = "Squid URL patterns"
    NFTABLES = "nftables sets"


class FilterRule(NamedTuple):
    syntax: Syntax
    names: dict[str, Side | None] | None
    """None for a rule that we cannot follow. A name's side is None if only the file can tell it."""


class RuleReader:
    """For one file: a zone's lines depend on those above them."""

    def __init__(self) -> None:
        self._origin = self._zone = ""
        self._in_parentheses = False
        self._last_record: dict[str, Side | None] = {}
        self._readers: tuple[Callable[[str], FilterRule | None], ...]
        self._readers = _adblock, _dnsmasq, _unbound, _squid, _nftables, self._rpz

    def rule(self, text: str) -> FilterRule | None:
        """None if the line, which is trimmed, is in no filter's syntax."""
        for read in self._readers:
            if rule := read(text):
                return rule
        return None

    def _rpz(self, text: str) -> FilterRule | None:
        if self._in_parentheses:
            self._in_parentheses = ")" not in text.partition(";")[0]
        elif directive := _ZONE_DIRECTIVE.match(text):
            if directive[1] == "ORIGIN":
                self._origin = self._absolute(directive[2])
        elif (record := _RECORD.fullmatch(text)) and (record[2][0] != "A" or is_address(record[3])):
            owner, kind, value, rest = record.groups("@")
            if kind == "SOA":
                fields = rest.partition(";")[0]
                self._zone, self._in_parentheses = self._absolute(owner), "(" in fields and ")" not in fields
            elif kind != "NS":
                return FilterRule(Syntax.RPZ, self._policy(owner, kind, value))
        elif not text.startswith(";"):
            return None
        return FilterRule(Syntax.RPZ, {})

    def _absolute(self, name: str) -> str:
        name = name.lower()
        return (
            self._origin
            if name == "@"
            else (name if name[-1] == "." else f"{name}.{self._origin}").strip(".")
        )

    def _policy(self, owner: str, kind: str, value: str) -> dict[str, Side | None] | None:
        name = self._absolute(owner).removesuffix(f".{self._zone or self._origin}").removeprefix("*.")
        side = (
            _RPZ_SIDES.get(value.lower()) if kind == "CNAME" else Side.BLOCK if value in SINKHOLES else None
        )
        if side is None or owner == "@" or name.endswith(_RPZ_TRIGGERS):
            return None
        previous, self._last_record = self._last_record, {name: side}
        return {} if previous == self._last_record else self._last_record  # `d`, then `*.d`


def _adblock(text: str) -> FilterRule | None:
    if text.startswith(("!", "[Adblock")):
        return FilterRule(Syntax.ADBLOCK, {})
    if (found := _ADBLOCK.fullmatch(text)) is None:
        return FilterRule(Syntax.ADBLOCK, None) if _OTHER_ADBLOCK.match(text) else None
    is_exception, name, modifiers = found.groups("")
    names: dict[str, Side | None] = {name: Side.EXCEPTION if is_exception else Side.BLOCK}
    for modifier in filter(None, modifiers.split(",")):
        key, _, value = modifier.partition("=")
        if key not in ("denyallow", "important", "all", "document"):
            return FilterRule(Syntax.ADBLOCK, None)
        if key == "denyallow" and not is_exception:
            names |= {hole: Side.EXCEPTION for hole in value.split("|") if hole.endswith(f".{name}")}
    return FilterRule(Syntax.ADBLOCK, names)


def _dnsmasq(text: str) -> FilterRule | None:
    if (found := _DNSMASQ.fullmatch(text)) is None:
        return None
    option, (names, _, answer) = found[1], found[2].rpartition("/")
    if not answer or (option == "address" and (answer == "#" or answer in SINKHOLES)):
        return FilterRule(Syntax.DNSMASQ, dict.fromkeys(names.split("/"), Side.BLOCK))
    return FilterRule(
        Syntax.DNSMASQ, dict.fromkeys(names.split("/"), Side.EXCEPTION) if answer == "#" else None
    )


def _unbound(text: str) -> FilterRule | None:
    text = text.removeprefix("server:").lstrip()
    if zone := _LOCAL_ZONE.match(text):
        if zone[2] == "redirect":  # the local-data that follows says where to
            return FilterRule(Syntax.UNBOUND, {})
        side = _UNBOUND_SIDES.get(zone[2])
        return FilterRule(Syntax.UNBOUND, {zone[1].removesuffix("."): side} if side else None)
    if (data := _LOCAL_DATA.match(text)) and (words := data[1].split()):
        return FilterRule(
            Syntax.UNBOUND, {words[0].removesuffix("."): Side.BLOCK} if words[-1] in SINKHOLES else None
        )
    return None if text else FilterRule(Syntax.UNBOUND, {})


def _squid(text: str) -> FilterRule | None:
    """Only patterns of the shape that we write. They spell a URL with its escapes undone."""
    if (found := _SQUID_PATTERN.fullmatch(text)) is None:
        return FilterRule(Syntax.SQUID, None) if text.startswith("^") else None
    parts = (part.replace(_ANY_FIELDS, "").replace("[[:blank:]]", " ") for part in found.groups())
    host, path = (re.sub(r"\\(.)", r"\1", part) for part in parts)
    return FilterRule(Syntax.SQUID, {host + escaped(path): None})


def _nftables(text: str) -> FilterRule | None:
    if (found := _NFTABLES.fullmatch(text)) is None:
        return None
    addresses = (found[2] or "").replace(",", " ").split() if found[1] == "element" else []
    return FilterRule(Syntax.NFTABLES, dict.fromkeys(addresses, Side.BLOCK))


def escaped(path: str) -> str:
    """A path and query as a URL spells them."""
    return quote(path, safe="/?=&:@!$'()*+,;[]|^")
