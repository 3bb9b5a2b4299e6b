"""What a crawl fetches next and when it stops, as a pure function of what it has seen."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil, log
from typing import NamedTuple

from reports.verdicts.evidence import Sighting, distinct_images
from reports.verdicts.policy import VerdictRules
from reports.verdicts.verdict import UNREAD, Judgement, judge
from store.codes import Kind, Reason
from store.keys import key_of
from store.names.source_names import front_page
from store.names.urls import parse_url
from store.queue.job_options import JobOptions
from store.queue.visits import Visit

SAMPLE_PAGES = 13
"""Read before the first image is chosen, so that the sample is spread over the site."""
PAGES_PER_ROUND = 6
PAGES_PER_SHAPE = 4
FIRST_IMAGES = 12
IMAGES_PER_ROUND = 8
TOLERATED_FAILURES = 0.25
_STARTS = (Kind.SITE, Kind.LISTED)


class Lead(NamedTuple):
    kind: Kind
    url: str
    pages: Sequence[str]
    via: str = "link"
    depth: int = 0


class Plan(NamedTuple):
    leads: Sequence[Lead]
    """With none, the crawl is over."""
    found: Judgement
    signs: str
    problem: str | None
    thorough: bool


def plan(
    start_url: str,
    visits: Sequence[Visit],
    seen: Sequence[Sighting],
    options: JobOptions,
    rules: VerdictRules,
) -> Plan:
    visits = [visit for visit in visits if visit.round or visit.kind in _STARTS]
    failed = [v for v in visits if v.failure and v.kind != Kind.SITEMAP and (not v.skipped or not v.round)]
    failed += [v for v in visits if v.failure == Reason.ROBOTS and v.round]
    images = [visit for visit in visits if visit.kind == Kind.IMAGE]
    pages = [visit for visit in visits if visit.kind != Kind.IMAGE]
    lost_pages = sum(v.kind != Kind.IMAGE and v.failure != Reason.NOT_FOUND for v in failed)
    lost = max(
        lost_pages / max(1, len(pages)), sum(v.kind == Kind.IMAGE for v in failed) / max(1, len(images))
    )
    signs = {sign for visit in visits for sign in visit.signs} | ({UNREAD} if lost > 0.5 else set())
    problem = failed[-1].problem if failed else None
    found = judge(distinct_images(seen), rules, signs=signs, problem=problem)
    page_leads, image_leads = _leads(start_url, visits, options, rules)
    cut_short = page_leads and options.max_pages <= len(pages) < JobOptions.max_pages
    page_leads = page_leads[: max(0, options.max_pages - len(pages))]
    if options.all_images:
        leads = page_leads or image_leads
    elif page_leads and len(pages) < SAMPLE_PAGES:
        leads = page_leads[: min(PAGES_PER_ROUND, SAMPLE_PAGES - len(pages))]
    elif found.settled or len(images) >= rules.max_images:
        leads = []
    else:
        wanted = min(rules.max_images - len(images), _images_wanted(found, rules) if images else FIRST_IMAGES)
        more_pages = max(PAGES_PER_ROUND // 2, wanted - len(image_leads)) if images else 0
        leads = page_leads[: more_pages if image_leads else wanted] + image_leads[:wanted]
    thorough = lost <= TOLERATED_FAILURES and not cut_short and options.depth >= JobOptions.depth
    return Plan(leads, found, " ".join(sorted(signs)), problem, thorough)


def _images_wanted(so_far: Judgement, rules: VerdictRules) -> int:
    missing = ceil(log(1 - rules.confidence) / log(1 - rules.adult_share)) - so_far.images
    return missing if missing > 0 and not so_far.flagged else IMAGES_PER_ROUND


def _leads(
    start_url: str, visits: Sequence[Visit], options: JobOptions, rules: VerdictRules
) -> tuple[list[Lead], list[Lead]]:
    """Pages and images, the best first. A sample drawn around a listed inner page would not be fair."""
    if not any(visit.final_url for visit in visits):
        return [] if visits else [Lead(Kind.SITE, start_url, [])], []
    start = parse_url(start_url)
    front = front_page(start, rules.namer.source_of(start))
    asked = {url for visit in visits for url in (visit.url, visit.final_url)}
    ranked = (
        [(-1, Lead(Kind.PAGE, front, []))]
        if options.depth and not any(v.url == front for v in visits)
        else []
    )
    linked = {url for visit in visits if visit.round for urls in visit.links.values() for url in urls}
    inner = [
        v for v in visits if v.is_page and v.kind in _STARTS and not {front, *linked} & {v.url, v.final_url}
    ]
    shown_on, pictures, sitemaps = defaultdict(list), [], []
    for group in ([visit for visit in visits if visit not in inner], inner):
        if group is inner and not options.all_images and any(lead.url not in asked for _, lead in ranked):
            break
        for visit in group:
            here, depth = visit.final_url or visit.url, visit.depth + visit.is_page
            for urls in visit.links.values() if depth <= options.depth else ():
                ranked += [
                    (n // PAGES_PER_SHAPE, Lead(Kind.PAGE, url, [here], depth=depth))
                    for n, url in enumerate(urls)
                ]
            sitemaps += [Lead(Kind.SITEMAP, url, [here], depth=1) for url in visit.sitemaps if options.depth]
            on_page = Counter[str]()
            for url, via, page in visit.pictures:
                shown_on[url].append(page or here)
                pictures.append((on_page[page or here], Lead(Kind.IMAGE, url, shown_on[url], via)))
                on_page[page or here] += 1

    def untaken(leads: list[tuple[int, Lead]]) -> list[Lead]:
        in_order = sorted(leads, key=lambda lead: (lead[0], key_of(lead[1].url)))
        return list({lead.url: lead for _, lead in in_order if lead.url not in asked}.values())

    return untaken(ranked) or untaken([(0, lead) for lead in sitemaps])[:2], untaken(pictures)
