"""What a crawl could not see of a site. `clean` needs the site's own content, down to its leaf pages."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from reports.verdicts.sample import Gap
from scheduler.crawl.content import PICTURES_OF_A_FULL_PAGE, Content, Role
from scheduler.crawl.rendering import is_held_back, shows_more
from scheduler.crawl.shapes import host_of, is_gallery, is_service, picture_key
from scheduler.crawl.site_map import LITTLE_TEXT, Page, SiteMap
from store.codes import Cause, Mark, Reason, Sign
from store.names.machine_names import is_machine_name
from store.queue.job_options import JobOptions
from store.queue.visits import Visit

TOLERATED_SHARE = 0.25
UNSEEN_PAGE_WEIGHT = PICTURES_OF_A_FULL_PAGE / 2
REDIRECTS_OF_A_GATE = 4
"""Fewer may be the old addresses of one page."""
_CAUSES: dict[str | None, Cause] = {
    Reason.ROBOTS: Cause.ROBOTS,
    Reason.CHALLENGE: Cause.CHALLENGE,
    Reason.FORBIDDEN: Cause.FORBIDDEN,
    Reason.RATE_LIMITED: Cause.FORBIDDEN,
    Reason.NO_BROWSER: Cause.NO_BROWSER,
    Reason.RENDER_FAILED: Cause.SCRIPTS,
}
_WORDS = {
    Cause.ROBOTS: "its robots.txt keeps us from {}",
    Cause.CHALLENGE: "a bot challenge hides {}",
    Cause.FORBIDDEN: "it refuses to show us {}",
    Cause.NO_BROWSER: "scripts or a button hide {}, and no browser is installed",
    Cause.SCRIPTS: "scripts or a button hide {}, even from our browser",
    Cause.OBSCURED: "thumbnails packed into one file are all that we can see of {}",
    Cause.UNREAD: "{} could not be fetched",
    Cause.TOO_DEEP: "{} lie more links deep than the crawl goes",
    Cause.TOO_FEW: "the crawl did not get to {}",
}


def find_gap(site: SiteMap, content: Content, lost: Mapping[Cause, float], problem: str | None) -> Gap | None:
    """`lost` is the weight of the site's own pictures that could not be fetched."""
    front = site.entrance
    if not site.read or (front.is_tried and front.visit is None and front.obstacle):
        visit = front.plain or front.rendered
        cause = cause_of(front.obstacle)
        # Most names in a DNS log are for programs, and those have no front page to show anybody.
        if cause is Cause.UNREAD or (cause is not Cause.CHALLENGE and is_machine_name(host_of(front.url))):
            return Gap(
                Cause.UNREAD, visit.problem if visit and visit.failure else problem or "it has no page"
            )
        return _gap(cause, "its front page", visit.problem if visit and visit.failure else None)
    if shut := _hidden_by(front, content):
        return _gap(shut, "its front page")
    unseen, seen = (
        Counter(lost),
        sum(group.weight for group in content.groups if group.is_own) - sum(lost.values()),
    )
    entrances: dict[str, Cause] = {}
    turned_back = _turned_back(site, content)
    has_browser = any(page.rendered and page.rendered.is_page for page in site.pages)
    for kind in site.kinds:
        if not kind.tried:
            too_deep = not site.unread(kind.pages) and all(page.shape != kind.shape for page in site.read)
            # Whoever lowers the depth has chosen to see less, and needs no review to learn of it.
            hidden = too_deep and all(page.depth > JobOptions.depth for page in kind.pages)
            cause = Cause.TOO_DEEP if hidden else Cause.TOO_FEW
            unseen[cause] += kind.size * (UNSEEN_PAGE_WEIGHT if too_deep else 1)  # type: ignore[assignment]
        for page in kind.tried:
            if cause_here := turned_back.get(page) or _hidden_by(page, content):
                if cause_here is Cause.NO_BROWSER and has_browser:  # the crawl ended before this page's turn
                    cause_here = Cause.SCRIPTS
                unseen[cause_here] += kind.weight * UNSEEN_PAGE_WEIGHT  # type: ignore[assignment]
                # However small it looks from outside, any number of pages may lie behind it.
                if page.obstacle and cause_here is not Cause.UNREAD and is_gallery(page.url):
                    entrances[page.shape] = cause_here
            elif page.visit and not content.shows_own(page):
                seen += kind.weight
    if unseen.total() > TOLERATED_SHARE * (seen + unseen.total()):
        [(cause, _)] = unseen.most_common(1)
        return _gap(cause, "many of its pages or pictures", problem if cause is Cause.UNREAD else None)
    for shape, cause in entrances.items():
        if not any(page.shape == shape and is_gallery(page.url) for page in site.read):
            return _gap(cause, "its galleries")
    return None


def cause_of(reason: str | None) -> Cause:
    return _CAUSES.get(reason, Cause.UNREAD)


def _turned_back(site: SiteMap, content: Content) -> dict[Page, Cause]:
    """The pages that all redirect to one: to a gate that we do not know, or to the front page."""
    ends: dict[Page, list[Page]] = defaultdict(list)
    for page in site.pages:
        visit = page.rendered or page.plain
        if visit and visit.final_url and not (page.visit or page.obstacle or is_service(page.url)):
            ends[site.find(visit.final_url) or page].append(page)
    causes: dict[Page, Cause] = {}
    for end, pages in ends.items():
        is_gate = end.depth and end.visit and _is_bare(end, end.visit, content)
        if len(pages) >= REDIRECTS_OF_A_GATE:
            causes |= dict.fromkeys(pages, Cause.FORBIDDEN if is_gate else Cause.UNREAD)
    return causes


def _hidden_by(page: Page, content: Content) -> Cause | None:
    visit = page.visit
    if visit is None:
        return cause_of(page.obstacle) if page.obstacle and not is_service(page.url) else None
    sprites = sum(
        one.mark == Mark.SPRITE and len(content.shown_on[picture_key(one.url)]) < 3 for one in visit.pictures
    )
    if sprites and sprites >= content.showing[page][Role.OWN]:
        return Cause.OBSCURED
    if Sign.sign_in in visit.signs and _is_bare(page, visit, content) and not is_service(page.url):
        return Cause.FORBIDDEN
    if visit is page.rendered:
        return Cause.SCRIPTS if _is_stuck(page, visit, content) else None
    if not is_held_back(page, content, visit):
        return None
    # Only a few pages of a kind are tried in the browser, and they speak for the rest.
    tried = [page] if page.rendered else page.kind.tried
    trials = [(one, one.rendered) for one in tried if one.rendered]
    if any(trial.is_page and not _is_stuck(one, trial, content) for one, trial in trials):
        return None
    return next((_CAUSES.get(trial.failure, Cause.SCRIPTS) for _, trial in trials), Cause.NO_BROWSER)


def _is_stuck(page: Page, rendered: Visit, content: Content) -> bool:
    """Whether even the browser did not get to see it. A rendering holds no scripts to tell of a shell."""
    cut_short, plain = Sign.cut_short in rendered.signs, page.plain
    if plain and not shows_more(page):
        if Sign.script_only in plain.signs and rendered.text <= plain.text:
            return True
        if Sign.empty_gallery in plain.signs and cut_short and is_held_back(page, content, plain):
            return True
    return (cut_short or Sign.cookie_wall in rendered.signs) and _is_bare(page, rendered, content)


def _is_bare(page: Page, visit: Visit, content: Content) -> bool:
    return visit.text < LITTLE_TEXT and not content.shows_own(page)


def _gap(cause: Cause, what: str, problem: str | None = None) -> Gap:
    return Gap(cause, _WORDS[cause].format(what) + (f" ({problem})" if problem else ""))
