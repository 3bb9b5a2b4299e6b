"""Which pages a crawl reads next: some of every kind first, then each kind by its weight."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable

from scheduler.crawl.content import PICTURES_OF_A_FULL_PAGE, Content, Role
from scheduler.crawl.corners import Corners
from scheduler.crawl.shapes import is_anonymous, is_service
from scheduler.crawl.site_map import Page, PageKind, SiteMap
from store.keys import key_of

PROBES = 2
MENU_PROBES = 6
"""Each of the front page's odd links may lead to a whole section."""
EXPLORED_PAGES = 24
"""After so many, small kinds of page are left unread."""
LARGE_SHARE = 0.05
PARENTS_SHARE = 0.3
"""Of the weight of the pages that a kind leads to. Reading more indexes spreads the sample."""


class Frontier:
    def __init__(self, site: SiteMap, content: Content, corners: Corners, shut: Collection[PageKind]) -> None:
        """The pictures of the `shut` kinds cannot be fetched."""
        self._site, self._content, self._corners = site, content, corners
        self._tried = Counter({kind: len(kind.tried) for kind in site.kinds})
        self._unread = {kind: [] if kind in shut else site.unread(kind.pages) for kind in site.kinds}
        self._in_order: set[PageKind] = set()

    def probes(self) -> list[PageKind]:
        """A kind for each page that must be read before the site's layout is known, the most urgent first."""
        kinds, wanted = self._site.kinds, []
        total, tried_of_shape = sum(kind.size for kind in kinds), Counter[str]()
        for kind in kinds:
            tried_of_shape[kind.shape] += self._tried[kind]
        for kind in kinds:
            large = kind.size >= max(LARGE_SHARE * total, 2 * PROBES)
            if large or self._tried.total() < EXPLORED_PAGES:
                menu = kind.level == 1 and is_anonymous(kind.shape)
                needed = (
                    MENU_PROBES if menu else PROBES if large or tried_of_shape[kind.shape] < PROBES else 0
                )
                useful = sum(not is_service(page.url) for page in self._unread[kind][: 4 * MENU_PROBES])
                turns = range(self._tried[kind], min(needed, self._tried[kind] + useful))
                wanted += [((turn > 0, not large, turn, -kind.size), kind) for turn in turns]
        return [kind for _, kind in sorted(wanted, key=lambda pair: pair[0])]

    def take(self, number: int) -> list[Page]:
        pages = [self._next_of(kind) for kind in self.probes()[:number]]
        weights = self._weights()
        while len(pages) < number and (kinds := [kind for kind, unread in self._unread.items() if unread]):
            pages.append(
                self._next_of(max(kinds, key=lambda kind: weights[kind] / (self._tried[kind] + 0.5)))
            )
        return pages

    def take_of(self, kind: PageKind, number: int) -> list[Page]:
        return [self._next_of(kind) for _ in range(min(number, len(self._unread[kind])))]

    def _weights(self) -> dict[PageKind, float]:
        weights: dict[PageKind, float] = defaultdict(float)
        for kind in reversed(self._site.kinds):
            shown = [
                min(self._content.showing[page][Role.OWN], PICTURES_OF_A_FULL_PAGE) or 0.5
                for page in kind.read
            ]
            weights[kind] += kind.size * (sum(shown) + 0.5) / (len(kind.tried) + 0.5)
            for parents, count in Counter(page.parent.kind for page in kind.pages if page.parent).items():
                if parents is not kind:
                    weights[parents] += PARENTS_SHARE * weights[kind] * count / len(kind.pages)
        return weights

    def _next_of(self, kind: PageKind) -> Page:
        if kind not in self._in_order:
            self._in_order.add(kind)
            self._unread[kind] = self._sorted(kind)
        self._tried[kind] += 1
        return self._unread[kind].pop()

    def _sorted(self, kind: PageKind) -> list[Page]:
        """The last comes first. Tenants and indexes take turns, and a hash decides the rest."""

        def family(page: Page) -> Hashable:
            return self._corners.tenant_of(page) or page.parent

        turns, ranked = Counter(map(family, kind.tried)), []
        for key, page in sorted(
            ((key_of(page.url), page) for page in self._unread[kind]), key=lambda it: it[0]
        ):
            ranked.append(((is_service(page.url), turns[family(page)], key), page))
            turns[family(page)] += 1
        return [page for _, page in sorted(ranked, key=lambda it: it[0], reverse=True)]
