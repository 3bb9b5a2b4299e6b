"""How often each kind of site is blocked: simulated crawls through the real sampling and verdict code."""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from benchmarks.timing import print_table
from reports.verdicts.evidence import Image
from reports.verdicts.policy import VerdictRules
from reports.verdicts.verdict import Judgement, judge
from scheduler.crawl.sampling import Progress, Round, next_round
from store.codes import Verdict
from store.queue.job_options import JobOptions

PAGES, IMAGES_PER_PAGE = 100, 20
RULES, OPTIONS = VerdictRules(), JobOptions()
KINDS = {(1, 99): 500_000, (6, 94): 40_000, (10, 10): 40_000}
"""The Beta distribution of a kind's flag rates, and how many such sites are crawled."""
CORRELATIONS = (0.0, 0.3, 1.0)
CORRELATED_SITES = 10_000


class Crawl(NamedTuple):
    """A crawl between two rounds. It depends only on the flags so far, so sites share their first steps."""

    flags: tuple[bool, ...]
    shown_on: tuple[int, ...]
    """The page of each image so far, then of those to fetch next."""
    pages_read: int
    so_far: Judgement


@lru_cache(maxsize=50_000)
def _after(flags: tuple[bool, ...], shown_on: tuple[int, ...], pages_read: int) -> Crawl:
    images = [Image(flag, pages={str(page)}) for flag, page in zip(flags, shown_on, strict=True)]
    so_far, taken = judge(images, RULES), Counter(shown_on)
    while True:
        image_leads = pages_read * IMAGES_PER_PAGE - len(flags)
        wanted = next_round(
            Progress(pages_read, len(flags), PAGES - pages_read, image_leads), so_far, OPTIONS, RULES
        )
        if wanted.images or wanted == Round():
            break
        pages_read += wanted.pages
    # As the crawler ranks its leads: every page's first image comes before any page's second.
    ranks = range(wanted.images // pages_read + 1)
    leads = sorted((taken[page] + rank, page) for page in range(pages_read) for rank in ranks)
    chosen = tuple(page for _, page in leads[: wanted.images])
    return Crawl(flags, shown_on + chosen, pages_read + wanted.pages, so_far)


def crawl(is_flagged: Callable[[int], bool]) -> Judgement:
    """`is_flagged` draws one more image of a page."""
    state = _after((), (), 1)
    while pages := state.shown_on[len(state.flags) :]:
        state = _after(state.flags + tuple(map(is_flagged, pages)), state.shown_on, state.pages_read)
    return state.so_far


def site(chance: random.Random, rate: float, correlation: float) -> Callable[[int], bool]:
    """Each page has a rate of its own around the site's, so that two of its images correlate by this much."""
    if not correlation:
        return lambda page: chance.random() < rate
    rates: dict[int, float] = {}
    weight = 1 / correlation - 1

    def is_flagged(page: int) -> bool:
        if page not in rates:
            rates[page] = (
                chance.betavariate(rate * weight, (1 - rate) * weight) if weight else chance.random() < rate
            )
        return chance.random() < rates[page]

    return is_flagged


def simulate(kind: tuple[int, int], sites: int, correlation: float = 0) -> Counter[str]:
    """Sites by verdict; `any` counts those with a flag in their sample, and `images` the images fetched."""
    chance, counts = random.Random(0), Counter[str]()
    for _ in range(sites):
        found = crawl(site(chance, chance.betavariate(*kind), correlation))
        counts[found.verdict] += 1
        counts["any"] += found.flagged > 0
        counts["images"] += found.images
    return counts


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of sites")
    scale = parser.parse_args(argv).scale

    def row(kind: tuple[int, int], correlation: float) -> list[object]:
        sites = max(1, round(scale * (CORRELATED_SITES if correlation else KINDS[kind])))
        counts = simulate(kind, sites, correlation)
        blocked = f"{counts[Verdict.ADULT]:,} ({counts[Verdict.ADULT] / sites:.3%})"
        shares = (f"{counts[name] / sites:.1%}" for name in (Verdict.MIXED, Verdict.CLEAN, "any"))
        return [
            f"Beta({kind[0]},{kind[1]})",
            f"{correlation:g}",
            f"{sites:,}",
            blocked,
            *shares,
            round(counts["images"] / sites),
        ]

    print_table(
        ["Flag rate", "Correlation", "Sites", "Blocked", "Mixed", "Clean", "Block on any flag", "Images"],
        (row(kind, correlation) for correlation in CORRELATIONS for kind in KINDS),
    )


if __name__ == "__main__":
    main()
