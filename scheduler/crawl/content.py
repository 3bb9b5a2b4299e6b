"""Telling a site's own pictures from its template and its ads, and weighing them by what they stand for."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from math import inf
from statistics import median
from typing import NamedTuple

from scheduler.crawl.shapes import are_numbered_alike, host_of, is_service, path_of, picture_key
from scheduler.crawl.site_map import LITTLE_TEXT, SITEMAP_LEVEL, Page, PageKind, SiteMap
from store.codes import FRAMED, Mark, Reason
from store.names.urls import is_address
from store.queue.visits import Shown

PICTURES_OF_A_FULL_PAGE = 6
"""A page weighs no more for showing more, and a page of text weighs as much as one picture."""
PREVIEW_WEIGHT = 1 / 3
"""Of a thumbnail whose page has pictures to speak for itself."""
LONG_GALLERY = 16
PAGES_BESIDE_A_LONG_GALLERY = 30
ROW_PICTURES = 6
WALL_PICTURES = 8
CAPTION_TEXT = 150
ARTICLE_TEXT = 1200
"""Characters for each picture."""


class Role(StrEnum):
    OWN = "own"
    PREVIEW = "preview"
    """It leads to a page of the site, and counts as a picture of that page."""
    DOUBTFUL = "doubtful"
    """It may be the site's or somebody else's: it can keep a site from `clean`, and cannot list it."""
    TEMPLATE = "template"
    AD = "ad"


class Placed(NamedTuple):
    picture: Shown
    page: Page
    """That shows it."""
    host: str

    @property
    def key(self) -> str:
        """A thumbnail is not its picture: it may be in every page's sidebar."""
        return self.picture.url if self.picture.link else picture_key(self.picture.url)


@dataclass(eq=False)
class Cluster:
    """The pictures of one group that belong to one page."""

    page: Page
    pictures: list[Placed] = field(default_factory=list)
    weight: float = 0


@dataclass(eq=False)
class Group:
    """Pictures with one role, from one folder, on pages of one kind."""

    role: Role
    clusters: dict[Page, Cluster] = field(default_factory=dict)
    weight: float = 0

    @property
    def is_own(self) -> bool:
        return self.role in (Role.OWN, Role.PREVIEW)


class Content:
    def __init__(self, site: SiteMap, asked: Collection[str], no_pictures: Collection[str]) -> None:
        """`no_pictures` are the URLs that turned out to be icons, or no picture at all."""
        self._site, self._asked = site, asked
        self._domains = {_domain(host_of(page.url)) for page in (site.front, site.entrance)}
        placed = [
            Placed(picture, page, host_of(picture.url))
            for page in site.read
            if page.visit
            for picture in page.visit.pictures
            if picture.url not in no_pictures
        ]
        self.shown_on: dict[str, list[Page]] = defaultdict(list)
        for one in placed:
            if one.page not in (pages := self.shown_on[one.key])[-1:]:
                pages.append(one.page)
        self._linked = Counter(
            one.page for one in placed if one.picture.link and path_of(one.picture.link) != "/"
        )
        roles = self._roles(placed)
        for sitemap in site.sitemaps:
            for picture in sitemap.pictures:
                if picture.url not in no_pictures and (page := site.find(str(picture.link))):
                    roles.append((Placed(picture, page, host_of(picture.url)), Role.PREVIEW))
        self.showing: dict[Page, Counter[Role]] = defaultdict(Counter)
        """How many pictures of each role a page displays."""
        for one, role in roles:
            self.showing[one.page][role] += one.picture.via not in ("og", "sitemap")
        self.groups = self._group(roles)
        self.is_one_gallery = self._is_one_gallery()
        """The front page is a long gallery, and the site has little else."""
        self.previewed: Counter[PageKind] = Counter()
        self._weigh()
        sprited = {one.page for one, role in roles if one.picture.mark == Mark.SPRITE and role is Role.OWN}
        self.previewed.update(page.kind for page in site.pages if page.parent in sprited)

    def shows_own(self, page: Page) -> bool:
        return bool(self.showing[page][Role.OWN] or self.showing[page][Role.PREVIEW])

    def unpreviewed(self, kind: PageKind) -> float:
        """The share of its pages for which no thumbnail speaks."""
        kinds = [kind]
        if kind.level == SITEMAP_LEVEL:  # The indexes that we did not read will be like those that we did.
            alike = [
                one for one in self._site.kinds if one.shape == kind.shape and 1 < one.level < SITEMAP_LEVEL
            ]
            kinds = alike if sum(len(one.pages) for one in alike) >= LONG_GALLERY else kinds
        return max(0, 1 - sum(self.previewed[one] for one in kinds) / sum(len(one.pages) for one in kinds))

    def _target(self, one: Placed) -> Page | None:
        """The page that a thumbnail stands for. A link to the menu's "join" says nothing of a picture."""
        page = self._site.find(one.picture.link) if one.picture.link else None
        if page is None or page is one.page or self._site.is_in_menu(page) or is_service(page.url):
            return None
        # In a reader or a slide show, a page's own picture leads to the next page.
        return None if self._linked[one.page] == 1 and are_numbered_alike(page.url, one.page.url) else page

    def _roles(self, placed: Sequence[Placed]) -> list[tuple[Placed, Role]]:
        site, roles, unlinked, outbound = self._site, [], [], []
        pages_of_shape = Counter(page.shape for page in site.read)
        ways_out = {page.shape for page in site.pages if _leads_away(page)} - pages_of_shape.keys()
        trusted, framed = set(), []
        rows = Counter(one.page for one in placed if one.picture.link and not one.picture.mark)
        for one in placed:
            picture, pages = one.picture, self.shown_on[one.key]
            linked = site.find(picture.link) if picture.link else None
            target, at_home = self._target(one), self._is_own_host(one.host)
            leaves = picture.exit or (
                linked is not None and (linked.shape in ways_out or _leads_away(linked))
            )
            is_logo = linked and path_of(linked.url) == "/" and host_of(linked.url) == host_of(one.page.url)
            if is_logo or (
                not target and len(pages) >= 3 and _is_template(pages, len(site.read), pages_of_shape)
            ):
                roles.append((one, Role.TEMPLATE))
            elif picture.mark == Mark.AD:
                roles.append((one, Role.DOUBTFUL if target and not leaves else Role.AD))
            elif leaves:
                outbound.append(one)
            elif picture.via == "document":
                roles.append((one, Role.DOUBTFUL))
            elif one.page.shape.startswith(FRAMED):
                framed.append(one)
            # If its page cannot be read, it may be an ad that counts clicks, unless it is one of a row.
            elif target and (target.shape in pages_of_shape or (at_home and rows[one.page] >= ROW_PICTURES)):
                roles.append((one, Role.PREVIEW))
                trusted.add(one.host)
            elif target or picture.mark == Mark.ASIDE:
                roles.append((one, Role.DOUBTFUL))
            else:
                unlinked.append(one)
        own = {one.host for one in unlinked if one.host in trusted or self._is_own_host(one.host)}
        with_own = {one.page for one in unlinked if one.host in own and one.picture.via != "og"}
        by_host = defaultdict(list)
        for one in unlinked:
            by_host[one.host].append(one)
        for host, pictures in by_host.items():
            is_own = host in own or _is_all_they_show(pictures, with_own, pages_of_shape)
            roles += [(one, Role.OWN if is_own else Role.DOUBTFUL) for one in pictures]
        with_own = {one.page for one, role in roles if role is Role.OWN and one.picture.via != "og"}
        roles += self._framed_roles(framed, trusted, with_own)
        return [*roles, *self._outbound_roles(outbound, with_own)]

    def _framed_roles(
        self, framed: Sequence[Placed], trusted: set[str], with_own: set[Page]
    ) -> Iterator[tuple[Placed, Role]]:
        """A frame of the site's own may hold an ad, or be the viewer of a page that has little else."""
        counts = Counter(one.page for one in framed)
        for one in framed:
            parent = one.page.parent
            text = parent.visit.text if parent and parent.visit else 0
            is_viewer = parent not in with_own and text <= LITTLE_TEXT + CAPTION_TEXT * counts[one.page]
            at_home = one.host in trusted or self._is_own_host(one.host)
            may_be_banner = counts[one.page] == 1
            yield one, Role.OWN if is_viewer and at_home and not may_be_banner else Role.DOUBTFUL

    def _outbound_roles(
        self, outbound: Sequence[Placed], with_own: set[Page]
    ) -> Iterator[tuple[Placed, Role]]:
        """Pictures that lead away are ads, unless a wall of them is what the site offers."""
        by_page = defaultdict(list)
        for one in outbound:
            by_page[one.page].append(one)
        for page, pictures in by_page.items():
            own = [one for one in pictures if self._is_own_host(one.host)]
            # A network's ads come from one host, and a collection of links has its pictures from many.
            wall = pictures if len({one.host for one in pictures}) > 3 else own
            text = page.visit.text if page.visit else 0
            if page in with_own or len(wall) < WALL_PICTURES or text > CAPTION_TEXT * len(wall):
                wall = []
            urls = {one.picture.url for one in wall}
            yield from ((one, Role.OWN if one.picture.url in urls else Role.AD) for one in pictures)

    def _is_own_host(self, host: str) -> bool:
        return _domain(host) in self._domains

    def _group(self, roles: Sequence[tuple[Placed, Role]]) -> list[Group]:
        """Each picture counts once, on the page that shows the fewest beside it."""
        order = {role: number for number, role in enumerate(Role)}
        best: dict[str, tuple[Placed, Role]] = {}
        for one, role in sorted(
            roles,
            key=lambda it: (
                order[it[1]],
                it[0].picture.url not in self._asked,
                self.showing[it[0].page][it[1]],
            ),
        ):
            if one.picture.via != "og" or not self.showing[one.page][Role.OWN]:
                best.setdefault(one.key, (one, role))
        folders = {url: _folder(one) for url, (one, _) in best.items()}
        pages_of_folder = Counter(
            folder for folder, _ in {(folders[url], one.page) for url, (one, _) in best.items()}
        )
        groups: dict[tuple[Role, str, PageKind | None], Group] = {}
        for url, (one, role) in best.items():
            page = (self._target(one) if role is Role.PREVIEW else None) or one.page
            folder = folders[url] if pages_of_folder[folders[url]] > 2 and role is not Role.PREVIEW else ""
            key = role, folder, page.kind if role in (Role.OWN, Role.PREVIEW) else None
            group = groups.get(key) or groups.setdefault(key, Group(role))
            (group.clusters.get(page) or group.clusters.setdefault(page, Cluster(page))).pictures.append(one)
        return list(groups.values())

    def _is_one_gallery(self) -> bool:
        site = self._site
        if len(site.pages) > PAGES_BESIDE_A_LONG_GALLERY or not all(page.is_tried for page in site.pages):
            return False
        own = [
            one.key
            for group in self.groups
            if group.is_own
            for cluster in group.clusters.values()
            for one in cluster.pictures
        ]
        only_there = sum(self.shown_on[url] == [site.entrance] for url in own if url in self.shown_on)
        only_there -= self.showing[site.entrance][Role.PREVIEW]
        return only_there >= LONG_GALLERY and 2 * only_there >= len(own) + len(site.pages)

    def _weigh(self) -> None:
        for group in self.groups:
            for page, cluster in group.clusters.items():
                kind, count = page.kind, len(cluster.pictures)
                if group.role is Role.PREVIEW:
                    speaks = any(self.showing[one][Role.OWN] for one in kind.read)
                    cluster.weight = kind.size / len(kind.pages) * (PREVIEW_WEIGHT if speaks else 1)
                    self.previewed[kind] += 1
                elif not group.is_own or (self.is_one_gallery and page is self._site.entrance):
                    cluster.weight = kind.weight * count
                else:
                    sprite = any(one.picture.mark == Mark.SPRITE for one in cluster.pictures)
                    cluster.weight = kind.weight * min(inf if sprite else count, PICTURES_OF_A_FULL_PAGE)
            group.weight = sum(cluster.weight for cluster in group.clusters.values())


def _leads_away(page: Page) -> bool:
    """As /visit/7 does, which counts a click and sends it on."""
    return any(visit and visit.failure == Reason.OFF_SITE for visit in (page.plain, page.rendered))


def _is_template(pages: Sequence[Page], read: int, pages_of_shape: Mapping[str, int]) -> bool:
    [(shape, count)] = Counter(page.shape for page in pages).most_common(1)
    return 2 * len(pages) > read or count >= max(4, 0.8 * pages_of_shape[shape])


def _is_all_they_show(
    pictures: Sequence[Placed], with_own: set[Page], pages_of_shape: Mapping[str, int]
) -> bool:
    """Whether the pictures of another host are the content of the pages that hot-link them."""
    counts = Counter(one.page for one in pictures)
    beside_own = sum(page.kind.weight for page in counts if page in with_own)
    if 2 * beside_own > sum(page.kind.weight for page in counts):
        return False
    [(shape, pages)] = Counter(page.shape for page in counts).most_common(1)
    alike = [one.key for one in pictures if one.page.shape == shape]
    if pages >= 5 and len(set(alike)) < 0.6 * len(alike):  # a widget that draws from a small stock
        return False
    text = median(page.visit.text / count for page, count in counts.items() if page.visit)
    shapes = Counter(page.shape for page in counts)
    on_every_page = len(counts) >= 3 and all(
        shapes[shape] >= 0.9 * read for shape, read in pages_of_shape.items()
    )
    return text <= (CAPTION_TEXT if on_every_page else ARTICLE_TEXT)


@lru_cache(maxsize=1 << 12)
def _domain(host: str) -> str:
    """Near enough to the registered name, for telling a site's own picture hosts."""
    if is_address(host):
        return host
    labels = host.split(".")
    return ".".join(
        labels[-3:] if len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3 else labels[-2:]
    )


def _folder(one: Placed) -> str:
    folder, slash, _ = path_of(one.picture.url)[1:].partition("/")
    return f"{_domain(one.host)}/{folder if slash and folder.isalpha() else ''}"
