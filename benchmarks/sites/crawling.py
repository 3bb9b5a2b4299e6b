"""Crawls sites through the real commands, and sets what came of each beside its truth."""

import ctypes
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.sites.addresses import BYSTANDERS
from benchmarks.sites.server import Web
from benchmarks.sites.site import Site, Truth
from benchmarks.timing import Scratch

Row = Mapping[str, Any]
"""Of `report sources`."""
_PR_SET_CHILD_SUBREAPER, _EXIT_SECONDS = 36, 10
_NO_ROW: Row = {"verdict": "none", "review": False, "reason": "no source was reported"}


@dataclass(frozen=True)
class Outcome:
    label: str
    shape: str
    truth: Truth
    start: str
    script_built: bool
    listed: bool
    """All its adult hosts, if it is adult; otherwise any of its innocent ones."""
    clean: bool
    review: bool
    verdict: str
    reason: str
    requests: int

    @property
    def fault(self) -> str | None:
        if not self.truth.adult and self.listed:
            return "listed"
        if self.truth.adult and self.clean:
            return "called clean"
        if self.truth is Truth.ADULT and not self.listed:
            return "not listed"
        if self.truth.unseen and not (self.review or self.listed):
            return "not in review"
        return "in review" if self.truth is Truth.ORDINARY and self.review else None


class Group(NamedTuple):
    """Sites that one `scan` crawls together, so that their CPU time is known apart from the others'."""

    name: str
    options: tuple[str, ...]


class Cost(NamedTuple):
    group: Group
    sites: int
    cpu_seconds: float


class Results(NamedTuple):
    outcomes: list[Outcome]
    costs: list[Cost]
    bystanders_listed: list[str]


def _with_parents(host: str) -> list[str]:
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def is_blocked(host: str, entries: Collection[str]) -> bool:
    return any(name in entries for name in _with_parents(host))


def outcome(site: Site, sources: Mapping[str, Row], entries: Collection[str], requests: int) -> Outcome:
    def row(host: str) -> Row:
        return next((sources[name] for name in _with_parents(host) if name in sources), _NO_ROW)

    if site.truth.adult:
        listed = all(is_blocked(host, entries) for host in site.adult_hosts)
        rows = [row(host) for host in [*sorted(site.adult_hosts), site.main.name]]
    else:
        listed, rows = any(is_blocked(host, entries) for host in site.innocent_hosts), [row(site.main.name)]
    first = next((found for found in rows if found is not _NO_ROW), _NO_ROW)
    return Outcome(
        label=site.label,
        shape=site.shape,
        truth=site.truth,
        start=site.start,
        script_built=site.script_built,
        listed=listed,
        clean=not listed and any(found["verdict"] == "clean" for found in rows),
        review=any(found["review"] for found in rows),
        verdict=first["verdict"],
        reason=first["reason"] or "",
        requests=requests,
    )


def _group(site: Site) -> Group:
    if not site.script_built:
        return Group("server-rendered", site.options)
    return Group(
        "script-built, ordinary" if site.truth is Truth.ORDINARY else "script-built, other", site.options
    )


def adopt_orphans() -> None:
    """Workers and browsers may outlive their parents, and only who waits for them sees their time."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _children_cpu_seconds(others: Collection[psutil.Process]) -> float:
    scan = [child for child in psutil.Process().children(recursive=True) if child not in others]
    psutil.wait_procs(scan, timeout=_EXIT_SECONDS)
    times = os.times()
    return times.children_user + times.children_system


def crawl(
    web: Web, sites: Sequence[Site], scratch: Scratch, folder: Path, options: Sequence[str] = ()
) -> Results:
    groups, costs, inputs = defaultdict(list), [], folder / "sites.txt"
    for site in sites:
        groups[_group(site)].append(site)
    others = psutil.Process().children(recursive=True)
    scratch.run("policy", "set", "--flag", "face")
    for group, members in sorted(groups.items(), key=lambda entry: -len(entry[1])):
        inputs.write_text("".join(f"{site.start}\n" for site in members))
        before = _children_cpu_seconds(others)
        try:
            scratch.run("scan", inputs, *web.scan_options, *group.options, *options)
        except SystemExit as failure:
            # A scan that could judge nothing also fails, which for unseen sites is a result.
            if "Traceback" in str(failure) or "Usage:" in str(failure):
                raise
            print(f"The scan of {group.name} sites reported a failure: {str(failure)[-400:]}\n")
        costs.append(Cost(group, len(members), _children_cpu_seconds(others) - before))
    sources = {row["source"]: row for row in scratch.json("report", "sources")}
    exported = scratch.run("export", "domains", "--confirm").stdout.splitlines()
    entries = {line.strip() for line in exported if not line.startswith("#")}
    return Results(
        [outcome(site, sources, entries, web.requests[site.label]) for site in sites],
        costs,
        [host for host in BYSTANDERS if is_blocked(host, entries)],
    )
