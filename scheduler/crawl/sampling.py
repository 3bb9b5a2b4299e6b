"""What a crawl fetches next and when it stops, as a pure function of what it has seen."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import ceil, log
from typing import NamedTuple

from reports.verdicts.evidence import Sighting, distinct_images
from reports.verdicts.policy import VerdictRules
from reports.verdicts.sample import Gap, Reading, Sample
from reports.verdicts.verdict import Judgement, judge
from scheduler.crawl.content import Content, Placed, Role
from scheduler.crawl.corners import Corners
from scheduler.crawl.draws import Draws
from scheduler.crawl.frontier import Frontier
from scheduler.crawl.gaps import find_gap
from scheduler.crawl.rendering import Rendering
from scheduler.crawl.shapes import host_of
from scheduler.crawl.site_map import Page, SiteMap
from scheduler.crawl.starts import Lead, first_leads, sitemap_leads
from store.codes import Cause, Kind, Reason, Sign, Verdict
from store.keys import key_of
from store.names.source_names import front_page
from store.names.urls import Url, parse_url
from store.queue.job_options import JobOptions
from store.queue.visits import Visit

FIRST_PAGES = 10
"""Read before the first picture is chosen, so that the sample is spread over the site."""
PAGES_PER_ROUND = 6
PAGES_TO_CLEAR = 14
"""With pictures of their own, if the site has so many. A page's pictures tend to be alike."""
RENDERED_PAGES_TO_CLEAR = 8
PAGES_WITHOUT_PICTURES = 40
FIRST_PICTURES = 12
PICTURES_PER_ROUND = 8
CONFIRMING_PAGES = 4
DRAWS_TO_CLEAR = 24
"""A part of the site needs its share of these."""
PROBED_GROUPS = 12
OTHER_GROUPS, OTHER_PROBES = 3, 2
FOLLOW_UP_DRAWS = 7
FOLLOW_UP_SITES = 5


class Ending(NamedTuple):
    found: Judgement
    sample: Sample
    signs: str
    problem: str | None
    title: str
    description: str
    ignore_robots: bool
    further: Sequence[str]
    """Front pages of other sources on which it found flags. They get crawls of their own."""


def plan(
    start_url: str,
    visits: Sequence[Visit],
    seen: Sequence[Sighting],
    options: JobOptions,
    rules: VerdictRules,
) -> list[Lead] | Ending:
    visits = [visit for visit in visits if visit.round or visit.is_start]
    start = parse_url(start_url)
    front_url = front_page(start, rules.namer.source_of(start))
    # The front page may have led to another scheme, to `www.`, or to a path such as /home.
    front_url = next(
        (v.url for v in visits if v.is_start and v.is_page and _is_front(v.url, rules, start)), front_url
    )
    if leads := first_leads(start_url, front_url, visits, options):
        return leads
    crawl = _Crawl(front_url, visits, seen, options, rules)
    return crawl.next_leads() or crawl.ending()


def _is_front(href: str, rules: VerdictRules, start: Url) -> bool:
    url = parse_url(href)
    source = rules.namer.source_of(url)
    return source == rules.namer.source_of(start) and href == front_page(url, source)


class _Crawl:
    def __init__(
        self,
        front_url: str,
        visits: Sequence[Visit],
        seen: Sequence[Sighting],
        options: JobOptions,
        rules: VerdictRules,
    ) -> None:
        self._visits, self._options, self._rules = visits, options, rules
        self._images = distinct_images(seen)
        self._flagged = {one.draw for one in seen if one.flagged}
        self._asked = {visit.url: visit for visit in visits if visit.kind == Kind.IMAGE}
        inline = (one.url for visit in visits for one in visit.pictures if one.via == "data")
        self._asked |= {url: Visit(Kind.IMAGE, url) for url in inline}
        self._first_round = min((visit.round for visit in self._asked.values() if visit.round), default=0)
        self._site = site = SiteMap(front_url, visits, options)
        logos = {one.draw for one in seen if one.graphic and not one.flagged}
        no_pictures = frozenset(
            url
            for url, visit in self._asked.items()
            if (visit.skipped and visit.failure != Reason.ROBOTS) or key_of(url) in logos
        )
        self._content = Content(site, self._asked, no_pictures)
        self._corners = Corners(site, self._content)
        self._rendering = Rendering(site, self._content)
        self._draws = Draws(site, self._content, self._asked, {one.draw for one in seen})
        shut = self._draws.shut_kinds()
        self._frontier = Frontier(site, self._content, self._corners, () if options.all_images else shut)
        self._tried = sum(page.is_tried for page in site.pages)
        self._probes = len(self._frontier.probes())
        self._complete = all(page.is_tried or page.kind in shut for page in site.pages)

    def next_leads(self) -> list[Lead]:
        site, options = self._site, self._options
        if again := self._rendering.second_looks():
            return [_page_lead(page, Kind.RENDER) for page in again]
        sitemaps = (
            sitemap_leads(site.entrance.visit, self._visits)
            if options.depth and options.max_pages >= FIRST_PAGES
            else []
        )
        if options.all_images:
            # The first pages come in rounds of their own, so that the later ones can confirm what they show.
            pages = self._pages(options.max_pages if self._first_round else PAGES_PER_ROUND)
            pictures = self._all_pictures(site) if self._tried >= FIRST_PAGES or not pages else []
            return [*sitemaps, *pages, *pictures] or self._rest_of_everything()
        if self._probes or self._tried < FIRST_PAGES:
            wanted = self._probes or FIRST_PAGES - self._tried
            if pages := self._pages(min(wanted, 2 * PAGES_PER_ROUND if self._probes else PAGES_PER_ROUND)):
                return [*sitemaps, *pages]
        return sitemaps or self._sampling_leads()

    def _sampling_leads(self) -> list[Lead]:
        draws, rules = self._draws, self._rules
        if not self._first_round and (first := self._pictures(draws.take_own(FIRST_PICTURES))):
            return first
        found, reading = self._found, self._reading
        if found.verdict is Verdict.ADULT or len(self._asked) >= rules.max_images:
            return []
        if found.cause is Cause.OBSCURED and not found.flagged and len(self._asked) >= DRAWS_TO_CLEAR:
            return []
        lack = reading.lack()
        if lack and lack.unconfirmed:
            fresh = [
                page
                for page in draws.pages(drawn=False)
                if page.visit and page.visit.round > self._first_round
            ]
            pages = [] if fresh else self._pages(CONFIRMING_PAGES)
            return pages or self._pictures(draws.take_own(CONFIRMING_PAGES, newest=True))
        enough = bool(lack and lack.final)
        if enough and not reading.is_rarely_flagged:
            return []
        missing = ceil(log(1 - rules.confidence) / log(1 - rules.adult_share)) - reading.own
        more = missing if missing > 0 and not reading.flagged else max(PICTURES_PER_ROUND, reading.own // 4)
        if leads := self._pages(self._pages_wanted(0 if enough else more)):
            return leads
        pictures = [] if enough else draws.take_own(more)
        if enough or not reading.flagged or not pictures:
            pictures += self._pictures_to_clear()
        if leads := self._pictures(pictures) or self._pages_near_flags():
            return leads
        searching = not enough and (
            self._tried < PAGES_WITHOUT_PICTURES or len(draws.pages()) * 10 > self._tried
        )
        return self._pages(2 * PAGES_PER_ROUND) if searching else []

    def _pages_wanted(self, pictures: int) -> int:
        """A round of pages comes between two of pictures, so that those are drawn from new pages."""
        draws = self._draws
        if self._visits[-1].round != max((visit.round for visit in self._asked.values()), default=0):
            return 0
        if 10 * self._reading.flagged > self._reading.own:
            return min(pictures, PAGES_PER_ROUND + pictures // 4) - len(draws.pages(drawn=False))
        if self._tried >= PAGES_WITHOUT_PICTURES or self._tried > 3 * len(draws.pages()) + PAGES_TO_CLEAR:
            return 0
        rendered = sum(page.rendered is page.visit for page in draws.pages())
        return (
            PAGES_TO_CLEAR - len(draws.pages())
            if 2 * rendered <= len(draws.pages())
            else RENDERED_PAGES_TO_CLEAR - rendered
        )

    def _pictures_to_clear(self) -> list[Placed]:
        """A look at every part of the site, and a closer one wherever there was a flag."""
        draws, content, taken = self._draws, self._content, []
        numbers = {group: number for number, group in enumerate(content.groups)}
        by_weight = sorted(content.groups, key=lambda group: -group.weight)
        own = [group for group in by_weight if group.is_own][:PROBED_GROUPS]
        # An ad or two beside a site's own pictures say nothing of it. Where they are most of it, they may.
        others = [
            group
            for group in by_weight
            if group.role is Role.DOUBTFUL or (not group.is_own and group.weight > draws.weight)
        ]
        flags = self._reading.flags_by_group()
        for group in [*own, *others[:OTHER_GROUPS]]:
            share = group.weight / draws.weight if group.is_own else 0
            wanted = max(int(DRAWS_TO_CLEAR * share), share > 0.01 or len(group.clusters) > 2)
            if group.role is Role.OWN:
                wanted = max(wanted, min(len(group.clusters), ceil(PAGES_TO_CLEAR * share)))
            elif not group.is_own:
                doubt = group.weight / (group.weight + draws.weight) * (group.role is Role.DOUBTFUL)
                wanted = max(OTHER_PROBES, int(DRAWS_TO_CLEAR * doubt / 2))
            flagged, total = flags.get(numbers[group], (0, 0))
            if flagged and 4 * flagged >= total:
                wanted = max(wanted, min(FOLLOW_UP_DRAWS, total + 3))
            taken += draws.take(group, wanted - draws.taken(group))
        return taken

    def _pages_near_flags(self) -> list[Lead]:
        """The closer look needs more pages where each shows one picture, as in a book."""
        for number, (flagged, total) in self._reading.flags_by_group().items():
            group = self._content.groups[number]
            if group.role is Role.OWN and total < FOLLOW_UP_DRAWS and 4 * flagged >= total:
                kind = next(iter(group.clusters)).kind
                wanted = min(FOLLOW_UP_DRAWS - len(kind.tried), self._pages_left)
                if pages := self._frontier.take_of(kind, wanted):
                    return self._page_leads(pages)
        return []

    @property
    def _pages_left(self) -> int:
        sitemaps = sum(visit.kind == Kind.SITEMAP for visit in self._visits) or 1
        return self._options.max_pages - self._tried - sitemaps

    def _pages(self, number: int) -> list[Lead]:
        return self._page_leads(self._frontier.take(max(0, min(number, self._pages_left))))

    def _page_leads(self, pages: Sequence[Page]) -> list[Lead]:
        rendering = self._rendering
        return [
            _page_lead(page, Kind.RENDER if rendering.goes_straight_to_browser(page) else Kind.PAGE)
            for page in pages
        ]

    def _pictures(self, placed: Sequence[Placed]) -> list[Lead]:
        return _picture_leads(placed[: self._rules.max_images - len(self._asked)])

    def _all_pictures(self, site: SiteMap) -> list[Lead]:
        placed = [Placed(one, page, "") for page in site.read if page.visit for one in page.visit.pictures]
        for sitemap in site.sitemaps:
            placed += [
                Placed(one, page, "") for one in sitemap.pictures if (page := site.find(str(one.link)))
            ]
        return _picture_leads(
            {one.picture.url: one for one in placed if one.picture.url not in self._asked}.values()
        )

    def _rest_of_everything(self) -> list[Lead]:
        """What only a named page leads to is classified too, and is no part of the sample."""
        site = SiteMap(self._site.front.url, self._visits, self._options, unfair=True)
        named = sum(page.is_tried for page in site.pages) - self._tried
        pages = site.unread(page for page in site.pages if not self._site.find(page.url))
        leads = [_page_lead(page, Kind.PAGE) for page in pages[: max(0, self._options.max_pages - named)]]
        return [*leads, *self._all_pictures(site)]

    @cached_property
    def _problem(self) -> str | None:
        failed = (visit for visit in reversed(self._visits) if visit.failure and visit.kind != Kind.SITEMAP)
        return next(
            (
                one.problem
                for one in failed
                if not one.skipped or one.failure == Reason.ROBOTS or one.is_start
            ),
            None,
        )

    @cached_property
    def _sample(self) -> Sample:
        site, content, corners = self._site, self._content, self._corners
        draws, lost = self._draws.weigh(corners, self._first_round)
        gap = find_gap(site, content, lost, self._problem)
        explored = self._complete or (self._tried >= FIRST_PAGES and not self._probes)
        if gap is None and len(site.read) == 1 and not site.sitemaps:
            gap = Gap(Cause.TOO_FEW, "too few pages: one clean page does not clear a site")
        elif gap is None and not explored:
            gap = Gap(Cause.TOO_FEW, "too few pages were read to clear it")
        pictured = {corners.tenant_of(page) for page in site.read if content.shows_own(page)}
        # On the operator's own network any port is usual.
        odd_port = (
            parse_url(site.front.url).port not in (80, 443) and not self._options.network.allow_networks
        )
        hosts = {host_of(page.url) for page in self._draws.pages(drawn=True)}
        return Sample(
            draws,
            round(self._draws.blank(), 3),
            round(self._draws.undrawn(), 3),
            gap,
            explored=explored,
            complete=self._complete,
            one_gallery=content.is_one_gallery,
            tenants=len(corners.tenants),
            blank_tenants=len({corners.tenant_of(page) for page in site.read} - pictured - {None})
            * corners.is_platform,
            platform=corners.is_platform,
            steered=site.has_named_pages or odd_port,
            leads_to=None if host_of(site.front.url) in hosts else ", ".join(sorted(hosts)[:3]) or None,
        )

    @cached_property
    def _signs(self) -> set[str]:
        site = self._site
        signs = {sign for visit in self._visits for sign in visit.signs} & {Sign.self_label, Sign.age_gate}
        labelled = [page for page in site.read if page.visit and Sign.rta in page.visit.signs]
        most = 2 * sum(page.kind.weight for page in labelled) > sum(page.kind.weight for page in site.read)
        if most and len(labelled) > 1 and {site.front, site.entrance} & set(labelled):
            signs.add(Sign.rta)
        return signs

    @cached_property
    def _reading(self) -> Reading:
        return Reading(self._sample, self._images, self._rules)

    @cached_property
    def _found(self) -> Judgement:
        return judge(self._images, self._rules, sample=self._sample, signs=self._signs, problem=self._problem)

    def ending(self) -> Ending:
        site, found = self._site, self._found
        front = site.entrance.visit or site.front.plain or Visit(Kind.PAGE, site.front.url)
        signs = " ".join(sorted(self._signs))
        return Ending(
            found,
            self._sample,
            signs,
            self._problem,
            front.title,
            front.description,
            any(visit.ignore_robots for visit in self._visits),
            self._further(),
        )

    def _further(self) -> list[str]:
        """Its flagged subdomains, unless its own block covers them, and the site that it only frames."""
        site, listed = self._site, self._found.verdict is Verdict.ADULT
        if any(visit.depth for visit in self._visits if visit.is_start):  # It is such a crawl itself.
            return []
        own, fronts = host_of(site.front.url), {}
        for group in self._draws.own:
            for page, cluster in group.clusters.items():
                host = host_of(page.url)
                flagged = any(key_of(one.picture.url) in self._flagged for one in cluster.pictures)
                if flagged and host != own and listed != host.endswith(f".{own}"):
                    url = parse_url(page.url)
                    fronts[host] = front_page(url, self._rules.namer.source_of(url))
        return list(fronts.values())[:FOLLOW_UP_SITES]


def _page_lead(page: Page, kind: Kind) -> Lead:
    return Lead(kind, page.url, page.parent.url if page.parent else None)


def _picture_leads(placed: Iterable[Placed]) -> list[Lead]:
    return [
        Lead(Kind.IMAGE, picture.url, (page.visit and page.visit.final_url) or page.url, picture.via)
        for picture, page, _ in placed
    ]
