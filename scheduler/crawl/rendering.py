"""Which pages are worth a browser. Plain HTTP comes first, and each site shows whether rendering helps."""

from collections import Counter

from scheduler.crawl.content import Content, Role
from scheduler.crawl.shapes import is_service
from scheduler.crawl.site_map import GATES, LITTLE_TEXT, Page, SiteMap
from store.codes import Mark, Reason, Sign
from store.queue.visits import Visit

TRIALS_OF_A_SHAPE = 2
FUTILE_TRIALS = 4
"""Of a whole site."""
LINKS_OF_A_GATE = 4


def is_held_back(page: Page, content: Content, visit: Visit | None) -> bool:
    """Whether a script or a gate seems to keep the page's pictures from plain HTTP."""
    if visit is None or is_service(page.url):
        return False
    signs = set(visit.signs)
    if Sign.script_only in signs or (
        Sign.empty_gallery in signs and not any(one.via == "json" and one.link for one in visit.pictures)
    ):
        return True
    if content.shows_own(page):
        return False
    bare = visit.text < LITTLE_TEXT
    if Sign.scripted in signs and not page.depth and not visit.links and visit.text < LITTLE_TEXT / 4:
        return True
    alone = sum(map(len, visit.links.values())) <= LINKS_OF_A_GATE
    return Sign.empty_slot in signs or (Sign.age_gate in signs and bare) or bool(signs & GATES and alone)


class Rendering:
    def __init__(self, site: SiteMap, content: Content) -> None:
        self._site, self._content = site, content
        rendered = [page for page in site.pages if page.rendered]
        self.has_browser = not any(
            page.rendered.failure == Reason.NO_BROWSER for page in rendered if page.rendered
        )
        trials = [page for page in rendered if page.plain and page.plain.is_page]
        self._helped = Counter(page.shape for page in trials if shows_more(page))
        self._futile = Counter(page.shape for page in trials if not shows_more(page))
        self._plain = Counter(page.shape for page in site.read if page.plain)
        # A gate that was passed leaves a cookie, which plain HTTP can use.
        self._scripted = Counter(
            page.shape
            for page in trials
            if shows_more(page) and page.plain and not GATES & set(page.plain.signs)
        )

    def second_looks(self) -> list[Page]:
        """The pages that were read plainly, and are to be rendered."""
        if not self.has_browser:
            return []
        pages, trials = [], self._futile.copy()
        for page in self._site.read:
            if page.rendered or not self._is_suspect(page):
                continue
            if self._helped[page.shape]:
                pages.append(page)
            elif trials[page.shape] < TRIALS_OF_A_SHAPE and trials.total() < FUTILE_TRIALS:
                trials[page.shape] += 1
                pages.append(page)
        return pages

    def goes_straight_to_browser(self, page: Page) -> bool:
        if not self.has_browser or not self._scripted:
            return False
        if self._plain[page.shape]:
            return 2 * self._scripted[page.shape] > self._plain[page.shape]
        return self._scripted.total() >= max(2, self._plain.total())

    def _is_suspect(self, page: Page) -> bool:
        content, visit = self._content, page.visit
        if is_held_back(page, content, visit):
            return True
        if visit is None or is_service(page.url):
            return False
        if Sign.age_gate in visit.signs:  # What stands beside it may be a mere preview.
            return page is self._site.entrance
        if Sign.endless in visit.signs:
            return page is self._site.entrance and len(self._site.pages) < 2 * FUTILE_TRIALS
        if Sign.scripted not in visit.signs or content.shows_own(page):
            return False
        if page is self._site.entrance:
            return visit.text < LITTLE_TEXT and len(self._site.pages) < 2 * FUTILE_TRIALS
        # A thumbnail promised a picture here, or pages of this kind show nothing else.
        kind = page.kind
        promised = content.previewed[kind] or content.showing[page][Role.AD] or visit.text < LITTLE_TEXT
        is_leaf = 3 * kind.size >= sum(other.size for other in self._site.kinds)
        return (
            bool(promised)
            and is_leaf
            and not any(one.plain is one.visit and content.shows_own(one) for one in kind.read)
        )


def shows_more(page: Page) -> bool:
    plain, rendered = page.plain, page.rendered
    if not (plain and rendered and rendered.is_page):
        return False
    links = [sum(map(len, visit.links.values())) + len(visit.forwards) for visit in (plain, rendered)]
    return _pictures(rendered) > _pictures(plain) or links[1] > links[0] + (links[0] > 3) * 2


def _pictures(visit: Visit) -> int:
    return sum(not one.exit and one.mark != Mark.AD and one.via != "og" for one in visit.pictures)
