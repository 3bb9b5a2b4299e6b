"""The pages that a crawl knows of, sorted into kinds, with an estimate of how many each kind has."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from scheduler.crawl.shapes import fold_shapes, host_of, is_anonymous, is_sign_in, page_key
from scheduler.crawl.starts import parts_like
from store.codes import FRAMED, Kind, Reason, Sign
from store.queue.job_options import JobOptions
from store.queue.visits import Visit

LITTLE_TEXT = 400
"""Characters, not counting those in links."""
DEEPEST_LEVEL = 5
SITEMAP_LEVEL = DEEPEST_LEVEL + 1
LINKS_OF_AN_INDEX = 8
HARDLY_ANY = 5
"""Pages, or pictures. A site that links to fewer has nothing but what the user named."""
GATES = frozenset({Sign.age_gate, Sign.cookie_wall})
_GONE = (Reason.NOT_FOUND, Reason.OFF_SITE, Reason.NOT_A_PAGE)


@dataclass(eq=False)
class PageKind:
    """Pages of one URL pattern. Those on the front page are a kind apart, since it shows a selection."""

    shape: str
    level: int
    pages: list["Page"] = field(default_factory=list)
    size: float = 0
    """Estimated, with the pages that no link has led to yet."""

    @cached_property
    def tried(self) -> list["Page"]:
        return [page for page in self.pages if page.plain or page.rendered]

    @cached_property
    def read(self) -> list["Page"]:
        return [page for page in self.tried if page.visit]

    @property
    def weight(self) -> float:
        """How many pages each one that was tried stands for."""
        return self.size / max(1, len(self.tried))


@dataclass(eq=False, slots=True)
class Page:
    url: str
    shape: str
    depth: int
    parent: "Page | None"
    linked_from: list["Page"] = field(default_factory=list)
    plain: Visit | None = None
    rendered: Visit | None = None
    visit: Visit | None = None
    """The best of those two, if it shows the page."""
    obstacle: str | None = None
    """The Reason for which a page that exists could not be read."""
    kind: PageKind = field(init=False)

    @property
    def is_tried(self) -> bool:
        return self.plain is not None or self.rendered is not None


class SiteMap:
    """It grows from the front page. A sample drawn around a page that somebody named would not be fair."""

    def __init__(
        self, front_url: str, visits: Sequence[Visit], options: JobOptions, *, unfair: bool = False
    ) -> None:
        """With `unfair`, it also grows from the pages and sitemaps that the user named."""
        self._options, self._unfair = options, unfair
        self._views = False
        self._visits = [visit for visit in visits if visit.kind != Kind.IMAGE]
        self._sitemap_pages: Counter[str] = Counter()
        self._lay_out(front_url)
        if (
            len(self.pages) == 1
            and self.front.visit
            and self.front.visit.links
            and not self.front.visit.pictures
        ):
            self._views = True  # It only offers a choice of languages.
            self._lay_out(front_url)
        self.read = [page for page in self.pages if page.visit]
        self.kinds = self._sort_into_kinds()

    def find(self, url: str) -> Page | None:
        return self._by_url.get(url) or self._by_key.get(self._key(url))

    def unread(self, pages: Iterable[Page]) -> list[Page]:
        return [
            page
            for page in pages
            if not page.is_tried and page.depth <= self._options.depth and page is not self.front
        ]

    def is_in_menu(self, page: Page) -> bool:
        return len(page.linked_from) >= max(3, 0.7 * len(self.read))

    def _key(self, url: str) -> str:
        return page_key(url, views=self._views)

    def _lay_out(self, front_url: str) -> None:
        self.pages: list[Page] = []
        self._by_key: dict[str, Page] = {}
        self._by_url: dict[str, Page] = {}
        self._shown: set[str] = set()
        self._found: dict[tuple[bool, str], Visit] = {}
        for visit in self._visits:
            for url in {visit.url, visit.final_url or visit.url}:
                key = visit.kind == Kind.RENDER, self._key(url)
                old = self._found.get(key)
                if not visit.is_sitemap and (old is None or _is_better(visit, old)):
                    self._found[key] = visit
        self._queue: deque[Page] = deque()
        self.front = self.entrance = self._add(front_url, "/", 0, None)
        """The entrance is where a front page that is only a frame or a redirect leads."""
        self._walk()
        self.sitemaps = [visit for visit in self._visits if visit.is_sitemap and not visit.is_start]
        for sitemap in self.sitemaps:
            self._add_sitemap(sitemap)
        linked = len(self.pages)
        pictures = {one.url for page in self.pages if page.visit for one in page.visit.pictures}
        is_empty = linked < HARDLY_ANY > len(pictures) and not self.unread(self.pages)
        for visit in self._visits if self._unfair or is_empty else ():
            if visit.is_start and visit.is_sitemap:
                self.sitemaps.append(visit)
                self._add_sitemap(visit)
            elif visit.is_start and visit.final_url:
                self._add(visit.final_url, "/", 0, None)
                self._walk()
        self.has_named_pages = len(self.pages) > linked

    def _add(self, url: str, shape: str, depth: int, parent: Page | None) -> Page:
        key = self._key(url)
        page = self._by_key.get(key)
        if page is None:
            page = self._by_key[key] = Page(url, shape, depth, parent)
            self.pages.append(page)
            page.plain, page.rendered = self._found.get((False, key)), self._found.get((True, key))
            if page.is_tried:
                self._queue.append(page)
        self._by_url[url] = page
        return page

    def _walk(self) -> None:
        while self._queue:
            page = self._queue.popleft()
            self._open(page)
            if (visit := page.visit) is None:
                continue
            if page is self.entrance and len(visit.forwards) and not visit.pictures:
                ahead = [self._add(url, "/", page.depth, page) for url in visit.forwards]
                self.entrance = max(ahead, key=lambda one: len(one.plain.pictures) if one.plain else 0)
            for shape, urls in visit.links.items():
                for url in urls:
                    target = self._by_url.get(url) or self._add(url, shape, page.depth + 1, page)
                    if target is not page and not (target.linked_from and target.linked_from[-1] is page):
                        target.linked_from.append(page)

    def _open(self, page: Page) -> None:
        visit = page.rendered if page.rendered and page.rendered.is_page else page.plain or page.rendered
        assert visit is not None
        if visit.final_url is None:
            page.obstacle = None if visit.failure in _GONE else visit.failure
        elif Sign.challenge in visit.signs:
            page.obstacle = Reason.CHALLENGE
        elif is_sign_in(visit.final_url) and not is_sign_in(page.url) and page is not self.front:
            page.obstacle = Reason.FORBIDDEN
        elif (key := self._key(visit.final_url)) not in self._shown:
            self._shown.add(key)
            self._by_key.setdefault(key, page)
            page.visit = visit

    def _add_sitemap(self, sitemap: Visit) -> None:
        scale = sitemap.link_scale * parts_like(sitemap, self._visits)
        # A copied robots.txt, or a redirect, may lead to the sitemap of another site.
        ours = tuple(f".{host_of(page.url)}" for page in (self.front, self.entrance))
        for shape, listed in sitemap.links.items():
            urls = [url for url in listed if f".{host_of(url)}".endswith(ours)]
            self._sitemap_pages[shape] += round(len(urls) * scale)
            for url in urls:
                self._add(url, shape, 1, None)
        self._walk()

    def _sort_into_kinds(self) -> list[PageKind]:
        hosts = {host_of(self.front.url), host_of(self.entrance.url)}

        def on_any_host(shape: str) -> str:
            host, slash, path = shape.removeprefix(FRAMED).partition("/")
            own = not host or host.removeprefix("www.") in hosts
            return FRAMED * shape.startswith(FRAMED) + ("" if own else "*.") + slash + path

        counts = Counter(page.shape for page in self.pages)
        patterns, general = (
            Counter[str](),
            {shape: on_any_host(shape) for shape in [*counts, *self._sitemap_pages]},
        )
        for shape, pattern in general.items():
            patterns[pattern] += counts[shape]
        folded = fold_shapes(patterns)
        for page in self.pages:
            page.shape = folded[general[page.shape]]
        # Where pages of one pattern lead to most others of it, only their depth tells indexes from leaves.
        counts = Counter(page.shape for page in self.pages if page.parent)
        nested = Counter(page.shape for page in self.pages if page.parent and page.parent.shape == page.shape)
        kinds: dict[tuple[str, int], PageKind] = {}
        for page in self.pages:
            by_depth = 2 * nested[page.shape] > counts[page.shape] or is_anonymous(page.shape)
            level = min(page.depth, DEEPEST_LEVEL if by_depth else 2)
            key = page.shape, SITEMAP_LEVEL if page.depth and page.parent is None else level
            page.kind = kinds.get(key) or kinds.setdefault(key, PageKind(*key))
            page.kind.pages.append(page)
        in_sitemap = Counter[str]()
        for shape, count in self._sitemap_pages.items():
            in_sitemap[folded[general[shape]]] += count
        _estimate_sizes(list(kinds.values()), in_sitemap)
        return list(kinds.values())


def _is_better(new: Visit, old: Visit) -> bool:
    """A gate's link may lead back to the same address, with a cookie that opens it."""
    return new.is_page and (not old.is_page or (bool(GATES & {*old.signs}) and not GATES & {*new.signs}))


def _estimate_sizes(kinds: Sequence[PageKind], in_sitemap: Mapping[str, int]) -> None:
    """Each unread page is taken to lead to as many new pages as a read one of its kind alone does."""
    for kind in kinds:  # in the order of their discovery, so parents come first
        kind.size = len(kind.pages)
        only_from: dict[PageKind, Counter[Page]] = defaultdict(Counter)
        for page in kind.pages:
            parent = page.parent
            if parent and parent.kind is not kind and parent.kind.size:
                only_from[parent.kind][parent] += (
                    sum(one.kind is parent.kind for one in page.linked_from) <= 1
                )
        for parents, counts in only_from.items():
            # No single page, such as that of one busy user, may speak for the rest.
            most, second, *_ = [*sorted(counts.values(), reverse=True), 0]
            each = (counts.total() - most + second) / len(parents.tried)
            if parents.shape != kind.shape or each >= LINKS_OF_AN_INDEX:  # or they are related articles
                kind.size += each * (parents.size - len(parents.tried))
    linked = Counter[str]()
    for kind in kinds:
        linked[kind.shape] += 0 if kind.level == SITEMAP_LEVEL else round(kind.size)
    for kind in kinds:
        if kind.level == SITEMAP_LEVEL:
            kind.size = max(kind.size, in_sitemap[kind.shape] - linked[kind.shape])
