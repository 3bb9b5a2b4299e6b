"""Whether a finished crawl's sample takes the place of the one that its site has. Pure functions."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from reports.verdicts.verdict import Judgement
from store.codes import Verdict


class Decision(StrEnum):
    ACCEPT = "accept"
    RELEASE = "release"
    """Accept it, and so take a site off the lists. That waits for the end of the job: see `doubtful`."""
    REJECT = "reject"
    OVERTAKEN = "overtaken"
    """Another crawl settled the site meanwhile. Which of the two saw it later cannot be told."""


class Recheck(StrEnum):
    """How the crawl of a listed site came out."""

    CONFIRMED = "confirmed"
    """It found flagged pictures again."""
    CLEANED = "cleaned"
    FAILED = "failed"


class Standing(NamedTuple):
    """The site as it is without this crawl."""

    verdict: Verdict
    images: int = 0
    flagged: int = 0
    crawled: bool = False
    """Another crawl's sample counts for it."""
    changed: bool = False
    """That sample came after this crawl began."""
    elsewhere: bool = False
    """That sample is of another port, or this one is only of a part that the user named."""
    odd_port: bool = False
    """And this crawl's port is not one that browsers use unasked."""


def decide(found: Judgement, site: Standing) -> Decision:
    if site.changed and site.verdict is not Verdict.UNKNOWN:
        settles = site.verdict is Verdict.MIXED and found.verdict is Verdict.ADULT
        return Decision.ACCEPT if settles else Decision.OVERTAKEN
    if site.odd_port and site.verdict is not Verdict.UNKNOWN:
        return Decision.REJECT
    if found.verdict is Verdict.ADULT:
        return Decision.ACCEPT
    if site.verdict is Verdict.ADULT:
        cleaned = found.verdict is Verdict.CLEAN and not site.elsewhere
        return Decision.RELEASE if cleaned else Decision.REJECT
    if found.settled or not site.crawled or not site.images:
        return Decision.ACCEPT
    adds = found.review if site.verdict is Verdict.CLEAN else found.images and found.flagged >= site.flagged
    return Decision.ACCEPT if adds else Decision.REJECT


def recheck_of(found: Judgement, site: Standing, decision: Decision) -> Recheck | None:
    if site.verdict is not Verdict.ADULT or decision is Decision.OVERTAKEN:
        return None
    if decision is Decision.RELEASE:
        return Recheck.CLEANED
    return Recheck.CONFIRMED if found.verdict in (Verdict.ADULT, Verdict.MIXED) else Recheck.FAILED


def doubtful(rechecks: Sequence[tuple[Recheck, int | None]]) -> int:
    """Count the failed ones, and those that share their front page's hash, if they are most of a job's.

    From behind the filter that it feeds, the crawler finds every listed site dead, or showing one block page.
    """
    pages = Counter(page for recheck, page in rechecks if recheck == Recheck.CLEANED)
    count = sum(recheck == Recheck.FAILED for recheck, _ in rechecks)
    count += sum(sites for sites in pages.values() if sites > 1)
    return count if 2 * count > len(rechecks) else 0
