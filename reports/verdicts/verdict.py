"""The verdict on a source, as a pure function of its distinct images."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reports.verdicts.bounds import lower_bound, upper_bound
from reports.verdicts.evidence import Image
from reports.verdicts.policy import VerdictRules
from store.codes import Cause, Verdict

SELF_LABEL = "self_label"
UNREAD = "unread"
_NEVER_CLEAN = {SELF_LABEL: "labels itself as adult", "age_gate": "has an age gate"}
_NOT_FAIR = (
    "not a fair sample: crawl a site with `scan --mixed`, scan all of a bucket or folder, "
    "or scan a fair list with --representative"
)
_OBSTACLES = {"challenge": "a bot challenge hides its pages", "script_only": "its pages are built by scripts"}


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    cause: Cause
    reason: str
    images: int
    flagged: int
    lower: float
    upper: float
    review: bool
    settled: bool
    """More images are unlikely to change it, so a crawl may stop."""


def judge(
    images: Sequence[Image],
    rules: VerdictRules,
    *,
    shared: bool = False,
    signs: Collection[str] = (),
    problem: str | None = None,
) -> Judgement:
    """`signs` are what a crawl noticed on the pages; `problem` is what stood in the way at the last try."""
    total, flagged = _count(images)
    lower, upper = (
        lower_bound(flagged, total, rules.confidence),
        upper_bound(flagged, total, rules.confidence),
    )
    warning = next((text for sign, text in _NEVER_CLEAN.items() if sign in signs), None)
    pages = set().union(*(image.pages for image in images))
    one_page = len(pages) == 1 and all(image.only_crawled for image in images)
    rarely_flagged = upper < rules.adult_share and not one_page and not all(image.partial for image in images)

    def say(verdict: Verdict, cause: Cause, reason: str) -> Judgement:
        review = verdict is Verdict.MIXED or (warning is not None and verdict is not Verdict.ADULT)
        settled = verdict is Verdict.ADULT or rarely_flagged
        return Judgement(verdict, cause, reason, total, flagged, lower, upper, review, settled)

    lacking = "a shared host is never listed" if shared else _lacking_for_adult(images, rules)
    if lacking is None:
        return say(Verdict.ADULT, Cause.FLAGGED, "a fair sample is flagged well above the limit")
    if SELF_LABEL in signs and rules.trust_self_label and not shared:
        return say(Verdict.ADULT, Cause.SELF_LABEL, "it labels itself as adult")
    if lower > rules.false_alarm_rate:
        return say(Verdict.MIXED, Cause.UNPROVEN, lacking)
    if warning:
        return say(
            Verdict.UNKNOWN, Cause.SELF_LABEL if SELF_LABEL in signs else Cause.AGE_GATE, f"it {warning}"
        )
    if rarely_flagged and UNREAD in signs:
        return say(
            Verdict.UNKNOWN, Cause.UNREAD, f"most of its pages or images could not be fetched ({problem})"
        )
    if rarely_flagged:
        return say(Verdict.CLEAN, Cause.FEW_FLAGS, "few or no images are flagged")
    obstacle = next((text for sign, text in _OBSTACLES.items() if sign in signs), problem)
    if obstacle and not flagged:
        return say(Verdict.UNKNOWN, Cause.UNREAD, obstacle)
    if upper < rules.adult_share:
        return say(Verdict.UNKNOWN, Cause.TOO_FEW, "too few pages: one clean page does not clear a site")
    return say(Verdict.UNKNOWN, Cause.TOO_FEW, f"too few images: {total} distinct, {flagged} flagged")


def is_fairly_clean(images: Sequence[Image], rules: VerdictRules) -> bool:
    """Whether a fair sample alone clears the source, as an exception from a blocked parent needs."""
    crawled = [image for image in images if image.pages]
    samples = [[image for image in images if image.sampled]]
    if len(set().union(*(image.pages for image in crawled))) > 1:
        samples.append(crawled)
    return any(upper_bound(_count(one)[1], len(one), rules.confidence) < rules.adult_share for one in samples)


def _lacking_for_adult(images: Sequence[Image], rules: VerdictRules) -> str | None:
    """What the evidence lacks for `adult`; None if nothing."""
    sampled = [image for image in images if image.sampled]
    crawled = [image for image in images if image.pages]
    if not sampled and not crawled:
        return _NOT_FAIR
    if upper_bound(_count(crawled)[1], len(crawled), rules.confidence) < rules.adult_share:
        return "our own crawl of it finds few or no flags"
    lacks = [_lacking_in_share(sampled, rules)] if sampled else []
    if crawled:
        lacks.append(_lacking_in_share(crawled, rules) or _lacking_in_pages(crawled, rules))
    return None if None in lacks else lacks[-1]


def _lacking_in_share(images: Sequence[Image], rules: VerdictRules) -> str | None:
    total, flagged = _count(images)
    if flagged < rules.min_flags:
        return f"its fair sample has {flagged} distinct flagged images, and {rules.min_flags} are needed"
    if lower_bound(flagged, total, rules.adult_confidence) <= rules.adult_share:
        return f"{flagged} of {total} in its fair sample is not surely above {rules.adult_share:.0%}"
    return None


def _lacking_in_pages(images: Sequence[Image], rules: VerdictRules) -> str | None:
    flags_by_page = Counter(page for image in images if image.flagged for page in image.pages)
    if len(flags_by_page) < rules.min_pages:
        return f"its flags are on {len(flags_by_page)} of the {rules.min_pages} pages needed"
    # Whatever one page holds, the rest of the site must bear it out.
    alone = Counter((min(image.pages), image.flagged) for image in images if len(image.pages) == 1)
    worst = max(flags_by_page, key=lambda page: (alone[page, True], -alone[page, False]))
    total, flagged = _count(images)
    total, flagged = total - alone[worst, True] - alone[worst, False], flagged - alone[worst, True]
    if rules.min_pages > 1 and lower_bound(flagged, total, rules.confidence) <= rules.adult_share:
        return "its flags come mostly from one page"
    return None


def _count(images: Sequence[Image]) -> tuple[int, int]:
    return len(images), sum(image.flagged for image in images)
