"""Backgrounds from linked style sheets, given to the tags that their selectors match.

A selector is matched by its names, ids, classes and ancestors. Other conditions are taken to hold, so a tag
may get several backgrounds, and a sheet's rules for other pages give none.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from store.names.urls import BadUrl, Url, parse_url
from worker.discovery import css, furniture
from worker.discovery.markup import Tag, scan

STYLED = "styled by a sheet"
"""The attribute that marks such a tag. No page can write it."""
MAX_SHEETS = 6
"""Of one site. They cost a request each."""
MAX_RULES = 3000
MAX_SHEET_BYTES = 2 << 20
_MAX_ANCESTORS = 64
_MAX_MATCHES = 20_000
_MAX_SELECTOR_CHARACTERS = 200

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_PIECE = re.compile(r"""((?:url\([^)]*+\)?|"[^"\n]*+"?|'[^'\n]*+'?|[^{}"'u]++|u)*+)([{}]|\Z)""", re.I)
_IMPORT = re.compile(r"""@import\s*+(?:url\(\s*+)?["']?([^\s"');]++)""", re.I)
_POSITION = re.compile(r"(?<![\w-])(?:background-position|width|height)\s*+:[\w\s.%-]{1,60}+", re.I)
_ON_ACTION = re.compile(r":(?:hover|focus|active|checked|visited|disabled|invalid|valid)\b", re.I)
_CONDITION = re.compile(r"\[[^\]]*+\]?|(?<!\\)::?[\w-]++(?:\([^)]*+\)?)?|\*")
_SIBLING = re.compile(r"[^\s>+~]*+\s*+[+~]")
_NAME = re.compile(r"[.#]?(?:[\w-]|\\.)++")
_LIBRARY = re.compile(
    r"font|icon|bootstrap|normalize|reset|jquery|slick|swiper|animate|print|cookie|/wp-includes/|/plugins/",
    re.I,
)
_VOID = frozenset("area base br col embed frame hr img input link meta source track wbr".split())  # noqa: SIM905


class Rule(NamedTuple):
    selector: str
    style: str
    """Declarations, with absolute URLs."""


class Sheet(NamedTuple):
    rules: Sequence[Rule] = ()
    imports: Sequence[str] = ()


def linked_sheets(text: str, page: Url) -> list[str]:
    """Those that may hold the page's own pictures."""
    if not re.search("stylesheet|@import", text, re.I):
        return []
    base, references = page.href, []
    for name, attributes, content in scan(text):
        if name == "link" and attributes.get("rel", "").lower().split() == ["stylesheet"]:
            references += [attributes.get("href", "")] if attributes.get("media") != "print" else []
        elif name == "style":
            references += _IMPORT.findall(content)
        elif name == "base":
            base = _absolute(attributes.get("href", ""), page.href) or base
        elif name == "body" and references:
            break
    return _worth_fetching(references, base)


def read_sheet(text: str, url: str) -> Sheet:
    text = _COMMENT.sub("", text)
    return Sheet(list(islice(_rules(text, url), MAX_RULES)), _worth_fetching(_IMPORT.findall(text), url))


def dump_sheets(sheets: Mapping[str, Sheet]) -> str:
    return json.dumps(sheets, separators=(",", ":"))


def load_sheets(text: str | None) -> dict[str, Sheet]:
    stored = json.loads(text or "{}")
    return {url: Sheet(list(map(Rule._make, rules)), imports) for url, (rules, imports) in stored.items()}


def styled(tags: Iterable[Tag], rules: Sequence[Rule]) -> Iterator[Tag]:
    """The tags, with what the rules give them in front of their own `style`."""
    if not rules:
        yield from tags
        return
    by_name = defaultdict(list)
    for rule in rules:
        if steps := _steps(rule.selector):
            by_name[min(steps[-1])].append((steps, rule.style))  # "#" and "." sort before a tag's name
    ancestors: list[tuple[str, set[str]]] = []
    tries = 0
    for tag in tags:
        name, attributes, _ = tag
        if name.startswith("/"):
            opened = [ancestor[0] for ancestor in ancestors]
            if name[1:] in opened:
                del ancestors[len(opened) - 1 - opened[::-1].index(name[1:]) :]
        elif name and tries < _MAX_MATCHES:
            names = {
                name,
                f"#{attributes.get('id')}",
                *(f".{word}" for word in attributes.get("class", "").split()),
            }
            candidates = [rule for key in sorted(names & by_name.keys()) for rule in by_name[key]]
            tries += len(candidates)
            if found := [
                style for steps, style in candidates if steps[-1] <= names and _within(steps[:-1], ancestors)
            ]:
                style = ";".join([*found, attributes.get("style", "")])
                tag = tag._replace(attributes={**attributes, "style": style, STYLED: ""})
            if name not in _VOID and len(ancestors) < _MAX_ANCESTORS:
                ancestors.append((name, names))
        yield tag


def _rules(text: str, url: str) -> Iterator[Rule]:
    selectors = ""
    for before, brace in map(re.Match.groups, _PIECE.finditer(text)):
        if brace == "{":
            selectors = before.rpartition(";")[2]
            continue
        pictures = [href for href in (_absolute(found, url) for found in css.backgrounds(before)) if href]
        if pictures := [href for href in pictures if not furniture.is_named(href.partition("?")[0])]:
            layers = ",".join('url("' + href.replace("\\", "\\\\") + '")' for href in pictures)
            style = ";".join([f"background-image:{layers}", *_POSITION.findall(before)])
            for selector in selectors.split(","):
                if len(selector) <= _MAX_SELECTOR_CHARACTERS and not _ON_ACTION.search(selector):
                    yield Rule(selector.strip(), style)
        selectors = ""


def _steps(selector: str) -> list[set[str]]:
    """What an element and, before it, its ancestors must be called."""
    compounds = re.split(r"[\s>]++", _SIBLING.sub("", _CONDITION.sub("", selector)).strip())
    steps = [
        {name.replace("\\", "") if name[0] in ".#" else name.lower() for name in _NAME.findall(compound)}
        for compound in compounds
    ]
    # A page need not write these two out.
    return [step for step in steps[:-1] if step - {"html", "body"}] + steps[-1:] if steps[-1] else []


def _within(steps: Sequence[set[str]], ancestors: Sequence[tuple[str, set[str]]]) -> bool:
    downwards = iter(ancestors)
    return all(any(step <= names for _, names in downwards) for step in steps)


def _worth_fetching(references: Iterable[str], base: str) -> list[str]:
    hrefs = dict.fromkeys(filter(None, (_absolute(reference, base) for reference in islice(references, 100))))
    return [href for href in hrefs if not _is_library(parse_url(href))]


def _is_library(url: Url) -> bool:
    return url.host.startswith("fonts.") or _LIBRARY.search(url.path) is not None


def _absolute(reference: str, base: str) -> str | None:
    try:
        return parse_url(reference, base).href if reference.strip() else None
    except BadUrl:
        return None
