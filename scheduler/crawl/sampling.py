"""What a crawl fetches next, as a pure function of how far it has come."""

from math import ceil, log
from typing import NamedTuple

from reports.verdicts.policy import VerdictRules
from reports.verdicts.verdict import Judgement
from store.queue.job_options import JobOptions

SAMPLE_PAGES = 13
"""Read before the first image is chosen, so that the sample is spread over the site."""
PAGES_PER_ROUND = 6
"""Each round can reach one link deeper than the last."""
FIRST_IMAGES = 12
IMAGES_PER_ROUND = 8
EVERYTHING = 2000
"""With --all-images, so many at a time."""


class Progress(NamedTuple):
    pages_asked: int
    images_asked: int
    page_leads: int
    image_leads: int


class Round(NamedTuple):
    pages: int = 0
    images: int = 0


def next_round(progress: Progress, so_far: Judgement, options: JobOptions, rules: VerdictRules) -> Round:
    """An empty round ends the crawl."""
    pages_left = max(0, min(options.max_pages - progress.pages_asked, progress.page_leads))
    if options.all_images:
        return Round(pages_left, 0 if pages_left else min(progress.image_leads, EVERYTHING))
    if pages_left and progress.pages_asked < SAMPLE_PAGES:
        return Round(min(pages_left, PAGES_PER_ROUND, SAMPLE_PAGES - progress.pages_asked))
    images_left = rules.max_images - progress.images_asked
    if so_far.settled or images_left <= 0:
        return Round()
    wanted = min(images_left, images_wanted(so_far, rules) if progress.images_asked else FIRST_IMAGES)
    pages = max(PAGES_PER_ROUND // 2, wanted - progress.image_leads) if progress.images_asked else 0
    images = min(wanted, progress.image_leads)
    return Round(min(pages_left, pages if images else wanted), images)


def is_cut_short(progress: Progress, options: JobOptions) -> bool:
    """Whether the job's options may have hidden pages that an ordinary crawl would have read."""
    out_of_pages = (
        progress.page_leads > 0 and options.max_pages <= progress.pages_asked < JobOptions.max_pages
    )
    return out_of_pages or options.depth < JobOptions.depth


def images_wanted(so_far: Judgement, rules: VerdictRules) -> int:
    enough_to_clear = ceil(log(1 - rules.confidence) / log(1 - rules.adult_share))
    missing = enough_to_clear - so_far.images
    return missing if missing > 0 and not so_far.flagged else IMAGES_PER_ROUND
