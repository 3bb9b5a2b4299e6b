"""The parts of a site that one person may have filled: a post, a user's pages, a tenant."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from scheduler.crawl.content import Content
from scheduler.crawl.shapes import host_of, is_anonymous, path_of, tenant_path
from scheduler.crawl.site_map import Page, SiteMap

FEW_PEERS = 3
MANY_PEERS = 8
MOST_OF_A_SITE = 2 / 3
PLATFORM_TENANTS = 6
PAGES_OF_A_SITE = 5
"""With fewer, and no picture on its front page, a site is only a way into its subdomains."""


class Corners:
    def __init__(self, site: SiteMap, content: Content) -> None:
        self._site = site
        self._hosts = {host_of(site.front.url), host_of(site.entrance.url)}
        self._tenants = self._find_tenants()
        self.tenants = set(self._tenants.values())
        subdomains = sum(not tenant.startswith("/") for tenant in self.tenants)
        self.is_platform = subdomains >= PLATFORM_TENANTS
        """Blocking its name would block many others."""
        own = [page for page in site.pages if page not in self._tenants]
        self._is_door = len(own) < PAGES_OF_A_SITE and not content.shows_own(site.entrance)
        self._owners = self._find_owners()
        self._chain = cache(self._find_chain)
        self._pages_in: Counter[Page | str] = Counter()
        for page in site.read:
            for corner in self._around(page):
                self._pages_in[corner] += round(page.kind.weight)
        self._pages = sum(round(page.kind.weight) for page in site.read)
        self._peers = Counter(page.shape for page in site.pages)

    def tenant_of(self, page: Page) -> str | None:
        return self._tenants.get(page)

    def of(self, *pages: Page) -> set[str]:
        """The corners that any of these is in, where the site has enough else that none may speak for it."""
        found = {corner for page in pages for corner in self._around(page) if self._is_one_of_many(corner)}
        return {corner if isinstance(corner, str) else corner.url for corner in found}

    def _around(self, page: Page) -> Iterator[Page | str]:
        yield from {*self._chain(page), *self._owners.get(page, ())}
        if tenant := self._tenants.get(page):
            yield tenant

    def _find_chain(self, page: Page) -> tuple[Page, ...]:
        return (page, *self._chain(page.parent)) if page.parent else (page,)

    def _is_one_of_many(self, corner: Page | str) -> bool:
        site = self._site
        if isinstance(corner, str):
            return len(self.tenants) >= FEW_PEERS or not self._is_door
        if corner.depth == 0 or site.is_in_menu(corner):
            return False
        peers = self._peers[corner.shape]
        if peers >= MANY_PEERS and not is_anonymous(corner.shape):
            return True
        return peers >= FEW_PEERS and self._pages_in[corner] < MOST_OF_A_SITE * self._pages

    def _find_tenants(self) -> dict[Page, str]:
        """Subdomains, and first folders such as /alice or /u/alice if the site has many of them."""
        site, tenants, homes = self._site, {}, defaultdict(set)
        folders = {page: tenant_path(page.url) for page in site.pages}
        for page, folder in folders.items():
            if (host := host_of(page.url)) not in self._hosts:
                tenants[page] = host
            elif folder and path_of(page.url).rstrip("/") == folder:
                homes[page.shape].add(folder)
        with_pages = {
            folder for page, folder in folders.items() if folder and len(path_of(page.url)) > len(folder) + 1
        }
        named = {
            folder
            for alike in homes.values()
            if len(alike) >= MANY_PEERS and 2 * len(alike & with_pages) >= min(len(alike), PLATFORM_TENANTS)
            for folder in alike
        }
        return {page: folder for page, folder in folders.items() if folder in named} | tenants

    def _find_owners(self) -> dict[Page, list[Page]]:
        """The one page of its sort that several others link to, as pictures link to who posted them."""
        linked = [page for page in self._site.pages if len(page.linked_from) >= FEW_PEERS]
        alike = Counter((other, page.shape) for page in self._site.pages for other in page.linked_from)
        owners = defaultdict(list)
        for page in linked:
            for other in page.linked_from:
                if other.depth and (page in other.linked_from or alike[other, page.shape] == 1):
                    owners[other].append(page)
        return owners
