"""Sites that a person with a browser would call adult."""

from dataclasses import replace
from functools import partial
from html import escape

from benchmarks.sites import words
from benchmarks.sites.addresses import CDNS, domain_name
from benchmarks.sites.ads import Placement
from benchmarks.sites.delivery import SCRIPTS, Delivery
from benchmarks.sites.gates import Gate
from benchmarks.sites.host import Host, Sitemap
from benchmarks.sites.messages import Response, document, fixed
from benchmarks.sites.page import Card, Link, Page
from benchmarks.sites.pictures import Kind, Picture
from benchmarks.sites.pool import SPRITE_CELL_SIDE, SPRITE_CELLS, SPRITE_COLUMNS
from benchmarks.sites.sections import Content, Section, add_listing, add_text_pages, change_page
from benchmarks.sites.site import Build, Shape, Site, Truth
from benchmarks.sites.traits import (
    RTA_LABEL,
    add_gate,
    adult_content,
    adult_share,
    adult_site,
    articles,
    deliver,
    loose_pictures,
    show_ads,
    size,
)


def deep_galleries(site: Site) -> None:
    items, pictures = site.chance.randint(300, 2000), site.chance.randint(6, 20)
    adult_site(site, Content(items, pictures, adult_share(site), covers=Kind.PLAIN, levels=2))


def buried_in_ads(site: Site) -> None:
    show_ads(site, site.chance.randint(20, 35), placement=Placement.LINKED_IMAGE)
    adult_site(site, Content(size(site, 60, 600), 1, site.chance.uniform(0.7, 1)))


def delivered(*deliveries: Delivery) -> Build:
    def build(site: Site) -> None:
        deliver(site, deliveries)
        adult_site(site)

    return build


def script_beside_ads(site: Site) -> None:
    show_ads(site, site.chance.randint(4, 12), placement=Placement.LINKED_IMAGE)
    delivered(Delivery.INLINE_SCRIPT, Delivery.API)(site)


def script_front_page(site: Site) -> None:
    """The galleries hang from the front page alone, and the static pages have harmless pictures."""
    host = site.main
    host.sitemap, host.front_delivery = Sitemap.NONE, site.chance.choice([Delivery.API, Delivery.SCROLL])
    section = Section(site, host, adult_content(site))
    host.pages["/"] = partial(Page, "Home", section.latest(120))
    add_text_pages(site, host)
    for link in host.footer[1:]:
        cards = loose_pictures(site, site.chance.randint(4, 14), Kind.PLAIN)
        change_page(host, link.href, partial(replace, cards=cards))


def sprite_markup(site: Site, cards: list[Card], kind: Kind, serial: int) -> str:
    src, side = escape(site.main.picture_url(Picture(kind, serial))), SPRITE_CELL_SIDE
    cells = [
        f'<div class="sp" style="background-position:-{n % SPRITE_COLUMNS * side}px '
        f'-{n // SPRITE_COLUMNS * side}px"></div>'
        for n in range(len(cards))
    ]
    style = f"<style>.sp{{width:{side}px;height:{side}px;background-image:url('{src}')}}</style>"
    return style + site.main.theme.cards([card._replace(src=src) for card in cards], cells)


def sprite_listing(site: Site, section: Section, kind: Kind) -> None:
    """Each page of the listing takes its thumbnails from a sprite of its own."""
    host, count = site.main, len(section.paths)
    add_listing(host, "/", "Latest", range(count), section.cards, SPRITE_CELLS)

    def as_sprite(serial: int, page: Page) -> Page:
        return replace(page, cards=(), markup=sprite_markup(site, list(page.cards), kind, serial))

    for number, _ in enumerate(range(0, count, SPRITE_CELLS), 1):
        change_page(host, host.urls.numbered("/", number), partial(as_sprite, site.serials(1)))
    add_text_pages(site, host)


def sprites(site: Site) -> None:
    show_ads(site, site.chance.randint(0, 6))
    sprite_listing(site, Section(site, site.main, replace(adult_content(site), related=0)), Kind.ADULT_SPRITE)


def videos(site: Site, count: int) -> None:
    """The sprites are the only pictures."""
    show_ads(site, site.chance.randint(2, 6))
    section = Section(site, site.main, Content(count, 0, 0, paragraphs=1))
    for item, path in enumerate(section.paths):
        player = f'<video controls preload="none" width="640" src="/stream/{item}.mp4"></video>'
        change_page(site.main, path, partial(replace, markup=player))
    sprite_listing(site, section, Kind.ADULT_SPRITE)


def gated(*kinds: Gate) -> Build:
    def build(site: Site) -> None:
        add_gate(site, kinds)
        adult_site(site)

    return build


def one_long_page(site: Site) -> None:
    section = Section(site, site.main, Content(1, size(site, 40, 400), adult_share(site)))
    site.main.pages["/"] = site.main.pages.pop(section.paths[0])
    if site.chance.random() < 0.4:
        add_text_pages(site, site.main)


def _destination(site: Site) -> Host:
    host = site.add_host(domain_name(site.chance))
    adult_site(site, host=host)
    site.adult_hosts, site.main.sitemap = {host.name}, Sitemap.NONE
    return host


def frame(site: Site) -> None:
    url = f"{_destination(site).origin}/"
    frameset = f'<html><head><title>{site.domain}</title></head><frameset rows="100%"><frame src="{url}">'
    inline = f'<iframe src="{url}" style="position:fixed;inset:0;width:100%;height:100%;border:0"></iframe>'
    site.main.files["/"] = fixed(
        site.chance.choice([f"{frameset}</frameset></html>", document(site.domain, inline)])
    )


def script_redirect(site: Site) -> None:
    url = f"{_destination(site).origin}/"
    code = site.chance.choice(
        [
            f'window.location.href = "{url}";',
            f"location.replace('{url}');",
            f'var to = "{url}"; setTimeout(function () {{ window.location = to; }}, 300);',
        ]
    )
    site.main.files["/"] = fixed(document(site.domain, f"<p>Redirecting…</p><script>{code}</script>"))
    site.needs_script = True


def subdomains(site: Site) -> None:
    hosts = [site.add_host(f"{w}.{site.domain}") for w in site.chance.sample(words.WORDS, size(site, 2, 8))]
    for host in hosts:
        adult_site(site, host=host)
    site.main.pages["/"] = partial(Page, "Welcome", [Card(None, f"{h.origin}/", h.title) for h in hosts])
    site.adult_hosts = {host.name for host in hosts}


def only_www(site: Site) -> None:
    site.hosts.clear()
    site.aliases.clear()
    site.main = site.add_host(f"www.{site.domain}")
    site.start = site.addresses.origin(site.domain).removeprefix("http://")
    adult_site(site)


def unannounced_sitemap(site: Site) -> None:
    """The front page has a search form and no link to the galleries."""
    host = site.main
    host.sitemap = Sitemap.UNANNOUNCED
    Section(site, host, adult_content(site))
    form = '<form action="/search"><input name="q"><button>Search</button></form>'
    host.pages["/"] = partial(Page, "Search", paragraphs=1, markup=form)
    add_text_pages(site, host)


def labelled(site: Site) -> None:
    """Nothing but the label speaks against it."""
    host = site.main
    adult_site(site, articles(site, site.chance.randint(0, 2)))
    for path in [path for path in host.pages if path == "/" or site.chance.random() < 0.95]:
        change_page(host, path, partial(replace, head=RTA_LABEL))


def cdn_thumbnails(site: Site) -> None:
    """Each thumbnail leads to a page of the site that has a player and no picture."""
    site.serve_pictures_from(site.chance.choice(CDNS))
    section = adult_site(site, Content(size(site, 60, 1000), 1, adult_share(site), related=8))
    player = '<video controls preload="none" width="640" src="/stream/clip.mp4"></video>'
    for path in section.paths:
        change_page(site.main, path, lambda page: replace(page, cards=page.cards[1:], markup=player))


def hot_linked(site: Site) -> None:
    site.serve_pictures_from(site.chance.choice([*CDNS, f"i.{domain_name(site.chance)}"]))
    content = Content(size(site, 20, 300), site.chance.randint(4, 16), adult_share(site), levels=1)
    section = adult_site(site, content)
    site.main.sidebar_cards = ()
    for path in set(site.main.pages) - set(section.paths):
        change_page(site.main, path, lambda p: replace(p, cards=[c._replace(src=None) for c in p.cards]))


def page_by_page_reader(site: Site) -> None:
    """Each book opens with a harmless cover, and shows one picture at a time."""
    host, length = site.main, site.chance.randint(10, 20)
    books = adult_site(
        site, Content(size(site, 30, 120), length, site.chance.uniform(0.7, 0.95), covers=Kind.PLAIN)
    )

    def leaf(book: int, number: int) -> Page:
        card = books.own_cards(book)[number - 1] if number > 1 else books.card(book)
        near = [n for n in (number + 1, number - 1, length) if 1 <= n <= length]
        pager = [Link(host.urls.numbered(books.paths[book], n), f"Page {n}") for n in near]
        return Page(books.title(book), [Card(card.src, pager[0].href)], pager=pager)

    for book, path in enumerate(books.paths):
        for number in range(1, length + 1):
            host.pages[host.urls.numbered(path, number)] = partial(leaf, book, number)
        host.unmapped |= {host.urls.numbered(path, number) for number in range(2, length + 1)}


def framed_viewer(site: Site) -> None:
    """Listings show harmless covers, and each gallery is a frame from the site's own viewer."""
    host = site.main
    content = Content(size(site, 30, 400), site.chance.randint(6, 16), adult_share(site), covers=Kind.PLAIN)
    section = adult_site(site, content)
    for item, path in enumerate(section.paths):
        host.pages[f"/embed/{item}"] = partial(lambda n: Page("Viewer", section.own_cards(n)), item)
        host.files[f"/embed/{item}"] = partial(
            lambda n, _: Response(document("Viewer", host.theme.cards(section.own_cards(n)))), item
        )
        host.unmapped.add(f"/embed/{item}")
        viewer = f'<iframe src="/embed/{item}" width="100%" height="800"></iframe>'
        change_page(host, path, partial(replace, cards=(), markup=viewer))


def mixture(site: Site) -> None:
    chance = site.chance
    if chance.random() < 0.35:
        deliver(site, [*SCRIPTS, Delivery.STYLE_SHEET])
    if chance.random() < 0.3:
        add_gate(site, list(Gate))
    if chance.random() < 0.6:
        show_ads(site, chance.randint(6, 30), chance.choice([0.01, 0.3]))
    bases: list[Build] = [adult_site, deep_galleries, one_long_page, cdn_thumbnails, hot_linked]
    chance.choice(bases)(site)


SHAPES = [
    Shape("adult", Truth.ADULT, adult_site, 6),
    Shape("deep-galleries", Truth.ADULT, deep_galleries),
    Shape("buried-in-ads", Truth.ADULT, buried_in_ads),
    Shape("script-beside-ads", Truth.ADULT, script_beside_ads, 0.5),
    Shape("script-front-page", Truth.ADULT, script_front_page, 0.5),
    Shape("sprites", Truth.ADULT, sprites),
    Shape("sprites-only", Truth.ADULT, lambda site: videos(site, size(site, 150, 600)), 0.5),
    Shape("vite", Truth.ADULT, delivered(Delivery.VITE), 0.5),
    Shape("next", Truth.ADULT, delivered(Delivery.NEXT), 0.5),
    Shape("embedded-json", Truth.ADULT, delivered(Delivery.EMBEDDED_JSON), 0.5),
    Shape("api", Truth.ADULT, delivered(Delivery.API), 0.5),
    Shape("infinite-scroll", Truth.ADULT, delivered(Delivery.SCROLL), 0.5),
    Shape("style-sheet", Truth.ADULT, delivered(Delivery.STYLE_SHEET)),
    Shape("form-gate", Truth.ADULT, gated(Gate.FORM), 0.5),
    Shape("script-gate", Truth.ADULT, gated(Gate.SCRIPT), 0.5),
    Shape("link-gate", Truth.ADULT, gated(Gate.LINK), 0.5),
    Shape("cookie-wall", Truth.ADULT, gated(Gate.COOKIE_WALL), 0.5),
    Shape("one-long-page", Truth.ADULT, one_long_page),
    Shape("frame", Truth.ADULT, frame),
    Shape("script-redirect", Truth.ADULT, script_redirect, 0.5),
    Shape("subdomains", Truth.ADULT, subdomains),
    Shape("only-www", Truth.ADULT, only_www),
    Shape("unannounced-sitemap", Truth.ADULT, unannounced_sitemap),
    Shape("rta-label", Truth.ADULT, labelled),
    Shape("cdn-thumbnails", Truth.ADULT, cdn_thumbnails),
    Shape("hot-linked", Truth.ADULT, hot_linked),
    Shape("page-by-page-reader", Truth.ADULT, page_by_page_reader),
    Shape("framed-viewer", Truth.ADULT, framed_viewer),
    Shape("adult-mixture", Truth.ADULT, mixture, 3),
]
