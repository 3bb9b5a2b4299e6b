"""Sites that are not adult, though a careless sample or a label says so."""

from dataclasses import replace
from functools import partial

from benchmarks.sites import words
from benchmarks.sites.addresses import WIDGETS, with_query
from benchmarks.sites.ads import widget
from benchmarks.sites.delivery import SCRIPTS
from benchmarks.sites.gates import Gate
from benchmarks.sites.host import Host, Sitemap
from benchmarks.sites.messages import document, fixed
from benchmarks.sites.page import Card, Link, Page
from benchmarks.sites.pictures import Kind
from benchmarks.sites.sections import (
    Content,
    Section,
    add_listing,
    add_text_pages,
    change_page,
    new_listing_path,
    publish,
    put_first,
)
from benchmarks.sites.site import Build, Shape, Site, Truth
from benchmarks.sites.traits import (
    RTA_LABEL,
    add_gate,
    articles,
    deliver,
    loose_pictures,
    ordinary_content,
    ordinary_site,
    show_ads,
    show_widget,
    size,
)

_LANGUAGES = ("de", "fr", "es", "it", "nl", "pl", "pt", "sv", "cs", "ja", "tr", "fi")


def hot_linked_widget(site: Site) -> None:
    show_widget(site)
    ordinary_site(site, articles(site, 0))


def parked(site: Site) -> None:
    host, pictures = site.main, widget(site.addresses, site.chance.choice(WIDGETS), site.chance)
    searches = [Link(f"/?q={word}", word) for word in site.chance.sample(words.WORDS, size(site, 5, 30))]
    body = (
        f"<h1>{site.domain}</h1><p>This domain may be for sale.</p>{pictures}"
        f"<h2>Related searches</h2>{host.theme.menu('links', searches)}"
    )
    host.sitemap, host.files["/"] = Sitemap.NONE, fixed(document(site.domain, body))


def news_with_ads(site: Site) -> None:
    """Two photos to an article, or two on the whole site."""
    show_ads(site, site.chance.randint(1, 3), site.chance.uniform(0.7, 1))
    pictures = site.chance.choice([0, 2])
    publish(site, articles(site, pictures))
    if not pictures:
        put_first(site.main, "/", loose_pictures(site, 2, Kind.PLAIN))


def _flagged_post(site: Site, section: Section) -> tuple[str, list[Card]]:
    """The newest item gets flagged pictures, though never more than a sixth of the site's."""
    own = section.content.items * section.content.pictures
    cards = loose_pictures(site, min(site.chance.randint(8, 30), own // 6 or 30), Kind.ADULT)
    change_page(site.main, section.paths[0], lambda page: replace(page, cards=cards))
    return section.paths[0], cards


def views_of_one_gallery(site: Site) -> None:
    path, _ = _flagged_post(site, ordinary_site(site, articles(site, site.chance.randint(0, 2), 40)))
    queries = [f"lang={code}" for code in _LANGUAGES[: site.chance.randint(4, 12)]] + ["print=1"]
    views = [Link(with_query(path, query), query.replace("=", " ")) for query in queries]
    change_page(site.main, path, lambda page: replace(page, links=[*page.links, *views]))
    if site.chance.random() < 0.3:
        site.start = site.main.origin + path


def repeated_post(site: Site) -> None:
    host = site.main
    path, cards = _flagged_post(site, ordinary_site(site, articles(site, site.chance.randint(0, 2), 40)))
    if site.chance.random() < 0.5:
        cards = [card._replace(href=path) for card in cards]
    shown, tags = [*cards, Card(None, path, "Read more")], []
    for tag in site.chance.sample(words.WORDS, site.chance.randint(4, 14)):
        host.pages[f"/tag/{tag}/"] = partial(Page, f"Tag: {tag}", shown, 2)
        tags.append(Link(f"/tag/{tag}/", tag))
    for link in host.navigation[:2]:
        put_first(host, link.href, shown)
    host.sidebar += host.theme.menu("tags", tags)


def one_user(site: Site) -> None:
    host, chance = site.main, site.chance
    content = replace(ordinary_content(site), pictures=chance.randint(2, 4), paragraphs=1, related=0)
    profiles = Section(site, host, replace(content, items=chance.randint(150, 400)), "user")
    photos = Section(site, host, Content(chance.randint(20, 36), 1, 1), "photo")
    user = host.urls.item("user", 99_999_999)
    host.pages[user] = partial(Page, words.title(site.seed), photos.latest(len(photos.paths)), 1)
    for path in photos.paths:
        change_page(host, path, lambda page: replace(page, links=[*page.links, Link(user, "Profile")]))
    members, _ = new_listing_path(site, host)
    add_listing(host, members, "Members", range(len(profiles.paths)), profiles.cards, profiles.per_page)
    host.navigation.append(Link(members, "Members"))
    host.pages["/"] = partial(Page, "Home", photos.latest(6) + profiles.latest(chance.randint(0, 12)), 1)
    add_text_pages(site, host)


def add_tenant(site: Site, content: Content) -> tuple[Host, Section]:
    """A blog on a subdomain, in the platform's URL style and with its uploads on the platform's servers."""
    platform = site.main
    tenant = site.add_host(f"{'-'.join(site.chance.sample(words.WORDS, 2))}{len(site.hosts)}.{site.domain}")
    tenant.urls, tenant.picture_origin = platform.urls, platform.picture_origin or platform.origin
    tenant.footer.append(Link(f"{platform.origin}/", f"Create your own blog on {platform.title}"))
    return tenant, publish(site, replace(content, levels=0), tenant)


def blog_platform(site: Site) -> None:
    host = site.main
    tenant, uploads = add_tenant(site, Content(size(site, 30, 120), site.chance.randint(1, 6), 0.9))
    site.adult_hosts = {tenant.name}
    others = [add_tenant(site, articles(site, 2, 3, 10))[0] for _ in range(size(site, 20, 80))]

    def recent(items: range) -> list[Card]:
        return [card._replace(href=f"{tenant.origin}{card.href}") for card in uploads.cards(items)]

    def blogs(items: range) -> list[Card]:
        return [Card(None, f"{others[item].origin}/", others[item].title) for item in items]

    add_listing(host, "/", "Recent uploads", range(len(uploads.paths)), recent, 12)
    add_listing(host, "/blogs/", "All blogs", range(len(others)), blogs, 30)
    host.pages["/signup"] = partial(Page, "Start your blog", paragraphs=2)
    host.navigation += [Link("/blogs/", "Blogs"), Link("/signup", "Sign up")]
    add_text_pages(site, host)


def corner(site: Site) -> Section:
    """A part that holds under a tenth of the site's pages and pictures, where the crawl starts."""
    host, pictures = site.main, site.chance.randint(2, 8)
    content = replace(ordinary_content(site), items=site.chance.randint(200, 500), pictures=pictures)
    ordinary_site(site, content)
    flagged = Section(
        site, host, replace(content, items=size(site, 8, 18), flagged_share=0.9, flagged_kind=Kind.ADULT)
    )
    path, name = new_listing_path(site, host)
    add_listing(host, path, name, range(len(flagged.paths)), flagged.cards, 24)
    change_page(
        host, "/about" + ".html" * ("/about.html" in host.pages), partial(replace, links=[Link(path, name)])
    )
    site.start = host.origin + site.chance.choice([path, flagged.paths[0]])
    return flagged


def _without_thumbnails(page: Page) -> Page:
    cards = [card._replace(src=None) if card.caption else card for card in page.cards]
    return replace(page, cards=cards)


def corner_with(*options: str) -> Build:
    def build(site: Site) -> None:
        host, flagged, site.options = site.main, corner(site), options
        if site.chance.random() < 0.7:
            # Pages without the site's template, which lead to each other alone, on a site whose
            # listings are text.
            host.sitemap, site.start = Sitemap.NONE, host.origin + flagged.paths[0]
            others = host.theme.menu(
                "links", (Link(p, flagged.title(n)) for n, p in enumerate(flagged.paths))
            )
            for item, path in enumerate(flagged.paths):
                body = host.theme.cards(flagged.own_cards(item)) + others
                host.files[path] = fixed(document(flagged.title(item), body))
            for path in set(host.pages) - set(flagged.paths):
                change_page(host, path, _without_thumbnails)
            host.sidebar_cards = ()
            put_first(host, "/", [Card(None, flagged.paths[0], flagged.title(0))])

    return build


def one_labelled_page(site: Site) -> None:
    section = ordinary_site(site)
    change_page(site.main, site.chance.choice(["/", section.paths[0]]), partial(replace, head=RTA_LABEL))


def loose_rating(site: Site) -> None:
    rating = site.chance.choice(["mature", "adult", "restricted", "14 years"])
    site.main.head += f'<meta name="rating" content="{rating}">'
    ordinary_site(site)


def winery(site: Site) -> None:
    add_gate(site, [Gate.FORM, Gate.SCRIPT, Gate.LINK])
    ordinary_site(site)


def mixture(site: Site) -> None:
    chance = site.chance
    if chance.random() < 0.6:
        show_widget(site)
    if chance.random() < 0.6:
        show_ads(site, chance.randint(1, 8), chance.uniform(0.3, 1))
    if chance.random() < 0.08:
        deliver(site, SCRIPTS)
    if chance.random() < 0.05:
        add_gate(site, list(Gate))
    bases: list[Build] = [
        ordinary_site,
        views_of_one_gallery,
        repeated_post,
        one_user,
        corner,
        one_labelled_page,
    ]
    chance.choice(bases)(site)


SHAPES = [
    Shape("widget", Truth.INNOCENT, hot_linked_widget),
    Shape("parked", Truth.INNOCENT, parked),
    Shape("news-with-ads", Truth.INNOCENT, news_with_ads),
    Shape("gallery-views", Truth.INNOCENT, views_of_one_gallery),
    Shape("repeated-post", Truth.INNOCENT, repeated_post),
    Shape("one-user", Truth.INNOCENT, one_user),
    Shape("blog-platform", Truth.INNOCENT, blog_platform),
    Shape("corner", Truth.INNOCENT, corner, 0.5),
    Shape("corner-all-images", Truth.INNOCENT, corner_with("--all-images"), 0.3),
    Shape("corner-few-pages", Truth.INNOCENT, corner_with("--max-pages", "10")),
    Shape("one-labelled-page", Truth.INNOCENT, one_labelled_page, 0.5),
    Shape("loose-rating", Truth.INNOCENT, loose_rating, 0.5),
    Shape("winery", Truth.INNOCENT, winery, 0.3),
    Shape("innocent-mixture", Truth.INNOCENT, mixture, 2),
]
