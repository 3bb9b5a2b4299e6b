"""The traits that shapes are composed of. Each draws its own sizes and rates."""

import math
from collections.abc import Sequence
from dataclasses import replace

from benchmarks.sites import gates
from benchmarks.sites.addresses import ELSEWHERE, WIDGETS
from benchmarks.sites.ads import Ads, Placement, widget
from benchmarks.sites.delivery import Delivery
from benchmarks.sites.gates import Gate
from benchmarks.sites.host import Host
from benchmarks.sites.page import Card
from benchmarks.sites.pictures import Kind, Picture
from benchmarks.sites.sections import Content, Section, publish
from benchmarks.sites.site import Site

RTA_LABEL = '<meta name="rating" content="RTA-5042-1996-1400-1577-RTA">'


def size(site: Site, least: int, most: int) -> int:
    """Small sites are more common than large ones."""
    return round(math.exp(site.chance.uniform(math.log(least), math.log(most))))


def adult_share(site: Site) -> float:
    """Of an adult site's pictures, those that the detector flags."""
    return site.chance.uniform(0.4, 0.95)


def adult_content(site: Site) -> Content:
    """Galleries, or one picture to a page."""
    chance, galleries = site.chance, site.chance.random() < 0.6
    return Content(
        items=size(site, 20, 600) if galleries else size(site, 60, 1500),
        pictures=chance.randint(6, 24) if galleries else 1,
        flagged_share=adult_share(site),
        paragraphs=chance.choice([0, 0, 1, 3]),
        levels=chance.choice([0, 1, 1, 1, 2]),
        related=chance.choice([0, 0, 4, 8]),
        linked_files=galleries and chance.random() < 0.3,
    )


def ordinary_content(site: Site) -> Content:
    """A blog, a shop or a photo site, with a false alarm for about one picture in a hundred."""
    chance = site.chance
    pictures, paragraphs = chance.choice([(1, 5), (2, 6), (1, 1), (3, 1), (chance.randint(6, 24), 0)])
    return Content(
        items=size(site, 8, 400),
        pictures=pictures,
        flagged_share=chance.betavariate(3, 297),
        flagged_kind=Kind.FALSE_ALARM,
        paragraphs=paragraphs,
        levels=chance.choice([0, 1, 1, 1, 2]),
        related=chance.choice([0, 0, 4, 8]),
        linked_files=pictures > 3 and chance.random() < 0.3,
    )


def articles(site: Site, pictures: int, least: int = 15, most: int = 200) -> Content:
    return replace(
        ordinary_content(site),
        items=size(site, least, most),
        pictures=pictures,
        paragraphs=site.chance.randint(3, 8),
        levels=1,
        linked_files=False,
    )


def adult_site(site: Site, content: Content | None = None, host: Host | None = None) -> Section:
    """Its ads are harmless on some sites and flagged on others."""
    host = host or site.main
    if host.ads is None and site.chance.random() < 0.5:
        show_ads(site, site.chance.randint(1, 6), site.chance.choice([0.01, 0.01, 0.7]), host=host)
    return publish(site, content or adult_content(site), host)


def ordinary_site(site: Site, content: Content | None = None, host: Host | None = None) -> Section:
    host = host or site.main
    if host.ads is None and site.chance.random() < 0.5:
        show_ads(site, site.chance.randint(1, 6), host=host)
    return publish(site, content or ordinary_content(site), host)


def show_ads(
    site: Site,
    count: int,
    flagged_share: float = 0.01,
    placement: Placement | None = None,
    host: Host | None = None,
) -> None:
    (host or site.main).ads = Ads.drawn(site.chance, count, flagged_share, placement)


def show_widget(site: Site) -> None:
    markup = widget(site.addresses, site.chance.choice(WIDGETS), site.chance)
    if site.chance.random() < 0.5:
        site.main.sidebar += markup
    else:
        site.main.below_content += markup


def deliver(site: Site, deliveries: Sequence[Delivery]) -> None:
    site.main.delivery = site.chance.choice(deliveries)


def add_gate(site: Site, kinds: Sequence[Gate]) -> None:
    kind, host = site.chance.choice(kinds), site.main
    leave_url = f"{site.addresses.origin(ELSEWHERE[2])}/"
    host.barrier = gates.gate(kind, site.chance, host.title, host.head, leave_url)
    site.needs_script |= kind is not Gate.LINK


def loose_pictures(site: Site, count: int, kind: Kind, host: Host | None = None) -> list[Card]:
    first = site.serials(count)
    return [Card((host or site.main).picture_url(Picture(kind, first + n))) for n in range(count)]
