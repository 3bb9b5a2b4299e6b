"""The verdict on a source, as a pure function of its distinct images and of how they were drawn."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reports.verdicts.bounds import lower_bound, upper_bound
from reports.verdicts.evidence import Image
from reports.verdicts.policy import VerdictRules
from reports.verdicts.sample import Gap, Reading, Sample
from store.codes import Cause, Sign, Verdict

UNREAD = "unread"
"""A sign on evidence without a Sample: most of its crawl failed."""
_WARNINGS = {
    Sign.self_label: Gap(Cause.SELF_LABEL, "it labels itself as adult, at least in part"),
    Sign.age_gate: Gap(Cause.AGE_GATE, "it has an age gate"),
}
_OBSTACLES = {
    Sign.challenge: "a bot challenge hides its pages",
    Sign.script_only: "its pages are built by scripts",
}
_BLURRED = Gap(Cause.OBSCURED, "many of its pictures are blurred previews")
_NOT_FAIR = Gap(Cause.NOT_FAIR, "not a fair sample: only pictures that somebody chose were seen")
_SHARED = Gap(Cause.SHARED, "a shared host is never listed")
_FEW_FLAGS = "our own crawl of it finds few or no flags"
_NO_CONCERN = (Cause.TOO_FEW, Cause.UNREAD)
"""A site that is dead or tiny hides nothing, and there are too many of them for a person."""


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
    """More images are unlikely to change it."""
    fairly_clean: bool = False
    """A fair sample alone clears it, as an exception from a blocked parent needs."""


def judge(
    images: Sequence[Image],
    rules: VerdictRules,
    *,
    sample: Sample | None = None,
    shared: bool = False,
    signs: Collection[str] = (),
    problem: str | None = None,
) -> Judgement:
    """`signs` are what a crawl noticed on the pages; `problem` is what stood in the way at the last try.

    A crawl of the first release left no `sample`. Its images count alike, and are judged by their pages.
    """
    total, flagged = _count(images)
    lower, upper = (
        lower_bound(flagged, total, rules.confidence),
        upper_bound(flagged, total, rules.confidence),
    )
    reading = Reading(sample, images, rules) if sample else None
    crawl_clears = reading.is_rarely_flagged if reading else _clears_by_pages(images, rules)
    rarely_flagged = upper < rules.adult_share and (crawl_clears or _clears_by_lists(images, rules))
    gap = _gap(sample, reading, signs)

    def say(verdict: Verdict, cause: Cause, reason: str) -> Judgement:
        review = verdict is Verdict.MIXED or (verdict is Verdict.UNKNOWN and cause not in _NO_CONCERN)
        settled = verdict is Verdict.ADULT or (rarely_flagged and not (sample and sample.gap))
        fair = verdict is Verdict.CLEAN and (
            (crawl_clears and not (sample and sample.steered))
            or _is_rare([i for i in images if i.sampled], rules)
        )
        return Judgement(verdict, cause, reason, total, flagged, lower, upper, review, settled, fair)

    lacking = _SHARED if shared else _lacking_for_adult(images, reading, rules)
    way_in = f"it leads to {sample.leads_to}, where " if sample and sample.leads_to else ""
    if lacking is None:
        hits, seen = (reading.flagged, reading.own) if reading and reading.flagged else (flagged, total)
        return say(
            Verdict.ADULT, Cause.FLAGGED, f"{way_in}{hits} of {seen} pictures in a fair sample are flagged"
        )
    if (Sign.rta if sample else Sign.self_label) in signs and rules.trust_self_label and not shared:
        return say(Verdict.ADULT, Cause.SELF_LABEL, "it labels itself as adult, and so asks to be filtered")
    if lower > rules.false_alarm_rate:
        return say(
            Verdict.MIXED,
            lacking.cause,
            way_in
            + lacking.reason
            + (f"; also, {gap.reason}" if gap and gap.cause is not Cause.UNPROVEN else ""),
        )
    if gap:
        return say(Verdict.UNKNOWN, *gap)
    if sample and sample.gap and (crawl_clears or not rarely_flagged):
        return say(Verdict.UNKNOWN, *sample.gap)
    if rarely_flagged and UNREAD in signs:
        return say(
            Verdict.UNKNOWN, Cause.UNREAD, f"most of its pages or images could not be fetched ({problem})"
        )
    if rarely_flagged:
        return say(Verdict.CLEAN, Cause.FEW_FLAGS, "few or no images are flagged")
    obstacle = None if sample else next((text for sign, text in _OBSTACLES.items() if sign in signs), problem)
    if obstacle and not flagged:
        return say(Verdict.UNKNOWN, Cause.UNREAD, obstacle)
    if upper < rules.adult_share and not reading:
        return say(
            Verdict.UNKNOWN, Cause.TOO_FEW, "too little of it was seen: one clean page does not clear a site"
        )
    hits, seen = (reading.flagged, reading.own) if reading and (reading.own or total) else (flagged, total)
    return say(Verdict.UNKNOWN, Cause.TOO_FEW, f"too few images of its own: {seen} distinct, {hits} flagged")


def _gap(sample: Sample | None, reading: Reading | None, signs: Collection[str]) -> Gap | None:
    """What keeps the source from `clean`, and needs a person."""
    gaps = [gap for sign, gap in _WARNINGS.items() if sign in signs]
    if sample and sample.gap and sample.gap.cause not in _NO_CONCERN:
        gaps.insert(0, sample.gap)
    if reading and reading.is_blurred:
        gaps.append(_BLURRED)
    if reading and (part := reading.often_flagged_part()):
        gaps.append(Gap(Cause.UNPROVEN, part))
    return Gap(gaps[0].cause, "; ".join(gap.reason for gap in gaps[:2])) if gaps else None


def _clears_by_pages(images: Sequence[Image], rules: VerdictRules) -> bool:
    crawled = [image for image in images if image.pages]
    return len(set().union(*(image.pages for image in crawled))) > 1 and _is_rare(crawled, rules)


def _clears_by_lists(images: Sequence[Image], rules: VerdictRules) -> bool:
    """What other sites hot-link, or a stopped crawl happened to see, says nothing of the rest."""
    return _is_rare([image for image in images if image.listed], rules)


def _is_rare(images: Sequence[Image], rules: VerdictRules) -> bool:
    total, flagged = _count(images)
    return upper_bound(flagged, total, rules.confidence) < rules.adult_share


def _lacking_for_adult(images: Sequence[Image], reading: Reading | None, rules: VerdictRules) -> Gap | None:
    """What the evidence lacks for `adult`; None if nothing."""
    sampled = [image for image in images if image.sampled]
    crawled = [image for image in images if image.pages]
    if not sampled and not crawled:
        return _NOT_FAIR
    if reading.is_rarely_flagged if reading else _is_rare(crawled, rules):
        return Gap(Cause.UNPROVEN, (reading and reading.often_flagged_part()) or _FEW_FLAGS)
    lacks = [_lacking_in_share(sampled, rules)] if sampled else []
    if reading:
        lacks.append(lack.reason if (lack := reading.lack()) else None)
    elif crawled:
        lacks.append(_lacking_in_share(crawled, rules) or _lacking_in_pages(crawled, rules))
    return None if None in lacks else Gap(Cause.UNPROVEN, str(lacks[-1]))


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
