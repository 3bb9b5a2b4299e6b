"""Prints a run's results."""

from collections.abc import Callable, Mapping, Sequence
from statistics import mean

from benchmarks.sites.crawling import Outcome, Results
from benchmarks.sites.site import Truth
from benchmarks.timing import print_table


def _share(outcomes: Sequence[Outcome], test: Callable[[Outcome], bool]) -> str:
    count = sum(map(test, outcomes))
    return f"{count} of {len(outcomes)} ({count / len(outcomes):.1%})" if outcomes else "-"


def _requests(outcomes: Sequence[Outcome]) -> str:
    counts = [found.requests for found in outcomes if not found.script_built]
    return f"{mean(counts):.1f}" if counts else "-"


def print_results(results: Results) -> None:
    outcomes = results.outcomes
    by_shape = {found.shape: list[Outcome]() for found in outcomes}
    for found in outcomes:
        by_shape[found.shape].append(found)
    print_table(
        ["Shape", "Truth", "Sites", "Listed", "`clean`", "In review", "Wrong", "Requests, server-rendered"],
        (
            [
                shape,
                members[0].truth.value,
                len(members),
                sum(found.listed for found in members),
                sum(found.clean for found in members),
                sum(found.review for found in members),
                sum(found.fault is not None for found in members) or "",
                _requests(members),
            ]
            for shape, members in by_shape.items()
        ),
    )
    if misses := [found for found in outcomes if found.fault]:
        print_table(
            ["Rerun with `--site`", "Fault", "Verdict", "Requests", "Reason"],
            ([found.label, found.fault, found.verdict, found.requests, found.reason] for found in misses),
        )
    print_table(
        ["Scan", "Sites", "CPU seconds", "For each site"],
        (
            [" ".join([group.name, *group.options]), sites, f"{seconds:.1f}", f"{seconds / sites:.2f}"]
            for group, sites, seconds in results.costs
        ),
    )
    _print_overall(results)


def _print_overall(results: Results) -> None:
    outcomes = results.outcomes
    visible = [found for found in outcomes if found.truth is Truth.ADULT]
    ordinary = [found for found in outcomes if found.truth is Truth.ORDINARY]
    adult = [found for found in outcomes if found.truth.adult]
    innocent = [found for found in outcomes if not found.truth.adult]
    unseen = [found for found in outcomes if found.truth.unseen]
    print_table(
        ["Overall", "Result"],
        [
            ["Adult sites that can be seen, listed", _share(visible, lambda found: found.listed)],
            ["Adult sites called `clean`", _share(adult, lambda found: found.clean)],
            ["Innocent sites listed", _share(innocent, lambda found: found.listed)],
            ["Shared CDNs and linked sites listed", ", ".join(results.bystanders_listed) or "none"],
            ["Ordinary sites in review", _share(ordinary, lambda found: found.review)],
            ["Unseen sites in review or listed", _share(unseen, lambda found: found.review or found.listed)],
            ["Script-built sites", _share(outcomes, lambda found: found.script_built)],
            ["Requests for a server-rendered site", _requests(outcomes)],
            ["Requests for an ordinary server-rendered site", _requests(ordinary)],
            ["CPU seconds of the scans", f"{sum(cost.cpu_seconds for cost in results.costs):.0f}"],
        ],
    )


def print_request_ratios(outcomes: Sequence[Outcome], baseline: Mapping[str, int]) -> None:
    """Over the server-rendered sites that both runs crawled."""
    both = [found for found in outcomes if not found.script_built and found.label in baseline]
    groups = {truth.value: [found for found in both if found.truth is truth] for truth in Truth}
    rows = []
    for name, members in (groups | {"all": both}).items():
        if earlier := sum(baseline[found.label] for found in members):
            requests = sum(found.requests for found in members)
            rows.append([name, len(members), requests, earlier, f"{requests / earlier:.2f}"])
    print_table(["Server-rendered", "Sites", "Requests", "In the baseline", "Ratio"], rows)
