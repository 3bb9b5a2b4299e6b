"""A site's content: runs of like pages, the listings that lead to them, and the front page."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from benchmarks.sites import words
from benchmarks.sites.delivery import Delivery
from benchmarks.sites.host import Host
from benchmarks.sites.page import Card, Link, Page
from benchmarks.sites.pictures import Kind, Picture
from benchmarks.sites.site import Site

SECTION_NAMES = ("post", "gallery", "view", "album", "item", "story", "set", "p")


@dataclass(frozen=True)
class Content:
    items: int
    pictures: int
    """On each item's page."""
    flagged_share: float
    flagged_kind: Kind = Kind.ADULT
    other_kind: Kind = Kind.PLAIN
    paragraphs: int = 0
    covers: Kind | None = None
    """What stands for an item in listings, if not its first picture."""
    levels: int = 1
    """Of categories above the items."""
    related: int = 0
    """Other items' thumbnails on each item's page."""
    linked_files: bool = False
    """An item's page shows thumbnails that link to the full files."""


class Section:
    def __init__(self, site: Site, host: Host, content: Content, name: str = "") -> None:
        self.site, self.host, self.content = site, host, content
        self.name = name or site.chance.choice(SECTION_NAMES)
        self.per_page = site.chance.choice([10, 12, 20, 24, 36])
        self._stride = content.pictures + (content.covers is not None) or 1
        self._first = site.serials(content.items * self._stride)
        self._first_id = site.serials(content.items) % 90_000 + 1
        self.paths = [host.urls.item(self.name, self._first_id + item) for item in range(content.items)]
        host.pages.update({path: partial(self.page, item) for item, path in enumerate(self.paths)})

    def picture(self, item: int, place: int = 0) -> Picture:
        serial, content = self._first + item * self._stride + place, self.content
        flagged = random.Random(serial).random() < content.flagged_share
        return Picture(content.flagged_kind if flagged else content.other_kind, serial)

    def title(self, item: int) -> str:
        return words.title(self._first_id + item)

    def card(self, item: int) -> Card:
        src = None
        if self.content.covers is not None:
            src = self.host.picture_url(
                self.picture(item, self._stride - 1)._replace(kind=self.content.covers)
            )
        elif self.content.pictures:
            src = self.host.picture_url(self.picture(item).small)
        return Card(src, self.paths[item], self.title(item))

    def cards(self, items: Sequence[int]) -> list[Card]:
        return [self.card(item) for item in items]

    def latest(self, count: int) -> list[Card]:
        return self.cards(range(min(count, self.content.items)))

    def own_cards(self, item: int) -> list[Card]:
        url, pictures = self.host.picture_url, (self.picture(item, n) for n in range(self.content.pictures))
        return [Card(url(p.small), url(p)) if self.content.linked_files else Card(url(p)) for p in pictures]

    def page(self, item: int) -> Page:
        count = self.content.items
        related = [(item + 7 * step) % count for step in range(1, self.content.related + 1)]
        neighbours = [(item - 1, "Previous"), (item + 1, "Next")]
        return Page(
            self.title(item),
            self.own_cards(item) + self.cards(related),
            self.content.paragraphs,
            [Link(self.paths[other], text) for other, text in neighbours if 0 <= other < count],
        )

    def add_listings(self) -> list[Card]:
        """Returns the cards of the top categories."""
        return self._categories(range(self.content.items), max(self.content.levels, 1))

    def _categories(self, items: range, levels: int) -> list[Card]:
        count, cards = min(self.site.chance.randint(3, 8), ceil(len(items) / 6)), []
        for members in (items[start::count] for start in range(count)):
            path, name = new_listing_path(self.site, self.host)
            if levels > 1:
                self.host.pages[path] = partial(Page, name, self._categories(members, levels - 1))
            else:
                add_listing(self.host, path, name, members, self.cards, self.per_page)
            cards.append(Card(self.card(members[-1]).src, path, name))
        return cards


def new_listing_path(site: Site, host: Host) -> tuple[str, str]:
    """An unused path, and its title."""
    name = site.chance.choice(words.WORDS)
    while host.urls.listing(name) in host.pages:
        name += f"-{site.chance.choice(words.WORDS)}"
    host.pages[host.urls.listing(name)] = partial(Page, name)
    return host.urls.listing(name), name.replace("-", " ").title()


def add_listing(
    host: Host, path: str, title: str, items: range, cards: Callable[[range], list[Card]], per_page: int
) -> None:
    if host.delivery is Delivery.SCROLL:
        per_page = len(items)
    last = ceil(len(items) / per_page)

    def page(number: int) -> Page:
        near = sorted({1, last, *range(max(number - 2, 1), min(number + 3, last))} - {number})
        pager = [Link(host.urls.numbered(path, other), str(other)) for other in near]
        return Page(title, cards(items[(number - 1) * per_page : number * per_page]), pager=pager)

    for number in range(1, last + 1):
        host.pages[host.urls.numbered(path, number)] = partial(page, number)
        if number > 1:
            host.unmapped.add(host.urls.numbered(path, number))


def add_text_pages(site: Site, host: Host) -> None:
    for name in ["about", *site.chance.sample(["contact", "privacy", "terms", "faq", "help"], 2)]:
        path = f"/{name}{'.html' if host.urls.item_path.endswith('html') else ''}"
        host.pages[path] = partial(Page, name.title(), paragraphs=site.chance.randint(2, 6))
        host.footer.append(Link(path, name.title()))


def add_to_menu(host: Host, cards: Sequence[Card]) -> None:
    host.navigation += [Link(card.href, card.caption) for card in cards if card.href]


def change_page(host: Host, path: str, change: Callable[[Page], Page]) -> None:
    before = host.pages[path]
    host.pages[path] = lambda: change(before())


def put_first(host: Host, path: str, cards: Sequence[Card]) -> None:
    change_page(host, path, lambda page: replace(page, cards=[*cards, *page.cards]))


def publish(site: Site, content: Content, host: Host | None = None) -> Section:
    """A whole site around one section. With two levels or more, the front page shows categories alone."""
    host, chance = host or site.main, site.chance
    section = Section(site, host, content)
    categories = section.add_listings() if content.levels else []
    add_to_menu(host, categories)
    if content.levels > 1:
        host.pages["/"] = partial(Page, "Home", categories, 1)
    elif content.levels == 0 or chance.random() < 0.5:
        add_listing(host, "/", "Latest", range(content.items), section.cards, section.per_page)
    else:
        host.pages["/"] = partial(Page, "Home", section.latest(section.per_page), 1)
    if content.levels < 2 and host.delivery in (Delivery.IMG, Delivery.LAZY) and chance.random() < 0.35:
        host.sidebar_cards = section.cards(chance.sample(range(content.items), min(4, content.items)))
    add_text_pages(site, host)
    return section
