"""The list of shared hosts: its syntax, and look-ups by name. See docs/shared-hosts.md."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib.resources import files

import ada_url

from store.names.urls import is_host_name

_PATH_RULE = re.compile(r"(?:/(?:[\w.~@-]+\*?|\*))+(?<=\*)", re.A)
# No platform has longer names, and a source's name must fit in an index entry.
_TENANT_NAME = "[^/?]{1,255}(?![^/?])"


class BadSharedHost(ValueError):
    """A line of a shared-host list cannot be understood."""


@dataclass(frozen=True)
class SharedHost:
    name: str  # may hold "*" within labels
    subdomain_tenants: bool
    tenant_paths: tuple[re.Pattern[str], ...]

    def tenant_path(self, path: str) -> str | None:
        """The start of the path that names a tenant, by the first rule that fits."""
        return next((found[0] for rule in self.tenant_paths if (found := rule.match(path))), None)


@dataclass
class _Node:
    entry: SharedHost | None = None
    children: dict[str, "_Node"] = field(default_factory=dict)
    patterns: dict[str, "_Node"] = field(default_factory=dict)

    def below(self, label: str) -> Iterator["_Node"]:
        if label in self.children:
            yield self.children[label]
        yield from (node for pattern, node in self.patterns.items() if fnmatchcase(label, pattern))


class SharedHosts:
    """The shipped entries and the operator's, as a tree of labels. A later line replaces an earlier one."""

    def __init__(self, extra_lines: Iterable[str] = ()) -> None:
        self._root = _Node()
        shipped = files(__package__).joinpath("shared_hosts.txt").read_text("utf-8").splitlines()
        for line in (*shipped, *extra_lines):
            if entry := _parse_line(line):
                node = self._root
                for label in reversed(entry.name.split(".")):
                    node = (node.patterns if "*" in label else node.children).setdefault(label, _Node())
                node.entry = entry

    def look_up(self, host: str) -> tuple[SharedHost | None, bool]:
        """The nearest entry at or above the host, and whether any entry is at or below it."""
        nodes, nearest = [self._root], None
        for label in reversed(host.split(".")):
            nodes = [child for node in nodes for child in node.below(label)]
            if not nodes:
                break
            nearest = next((node.entry for node in nodes if node.entry), nearest)
        return nearest, bool(nodes)

    def reaches(self, top_level: str, second: str) -> bool:
        """Whether any entry lies above, at or below this pair of labels."""
        if (node := self._root.children.get(top_level)) is None:
            return False
        return bool(node.entry or second in node.children or (node.patterns and any(node.below(second))))


def to_ascii(name: str) -> str:
    """A name as browsers send it to DNS; empty if it has no such form."""
    return name.lower() if name.isascii() else str(ada_url.idna_to_ascii(name).decode())


def _parse_line(line: str) -> SharedHost | None:
    words = line.lstrip("\ufeff").partition("#")[0].split()
    if not words:
        return None
    name, rules = to_ascii(words[0]).strip(".").removeprefix("www."), words[1:]
    if not is_host_name(name.replace("*", "x")) or "*" in name.rpartition(".")[2]:
        raise BadSharedHost(f"shared host {line.strip()!r}: start with a host name, such as cdn.example")
    paths = [rule for rule in rules if rule != "subdomain"]
    for rule in paths:
        if not _PATH_RULE.fullmatch(rule):
            raise BadSharedHost(
                f"shared host {line.strip()!r}: {rule!r} is neither 'subdomain' nor a path such as /users/*"
            )
    patterns = tuple(re.compile(re.escape(rule).replace(r"\*", _TENANT_NAME)) for rule in paths)
    return SharedHost(name, "subdomain" in rules, patterns)
