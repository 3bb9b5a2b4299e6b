"""Innocent shapes to measure the rules on, never to tune them to."""

import random
from dataclasses import replace
from functools import partial
from html import escape
from itertools import count
from urllib.parse import quote

from benchmarks.sites import words
from benchmarks.sites.addresses import AD_NETWORKS, ELSEWHERE, WIDGETS, domain_name, with_query
from benchmarks.sites.host import Host
from benchmarks.sites.messages import Request, Response, document, fixed, redirect
from benchmarks.sites.page import Card, Link, Page
from benchmarks.sites.pictures import Kind, Picture, read_token
from benchmarks.sites.sections import (
    Content,
    Section,
    add_listing,
    add_text_pages,
    change_page,
    publish,
    put_first,
)
from benchmarks.sites.site import Shape, Site, Truth
from benchmarks.sites.traits import (
    RTA_LABEL,
    adult_site,
    articles,
    loose_pictures,
    ordinary_content,
    ordinary_site,
    size,
)


def _append(host: Host, path: str, markup: str) -> None:
    change_page(host, path, lambda page: replace(page, markup=page.markup + markup))


def _foreign_picture(site: Site, host: str) -> str:
    token = site.addresses.token(Picture(Kind.ADULT_AD, site.serials(1)))
    return f"{site.addresses.origin(host)}/t/{token}.jpg"


def _adult_neighbour(site: Site, name: str) -> tuple[Host, Section]:
    host = site.add_host(name)
    site.adult_hosts.add(name)
    return host, adult_site(site, host=host)


def long_thread(site: Site) -> None:
    """A forum's busiest thread runs over many pages, and is always on top."""
    host, pages, per_page = site.main, site.chance.randint(6, 14), site.chance.randint(3, 6)
    threads = ordinary_site(site, articles(site, 2, 300, 700))
    attachments, path = (
        loose_pictures(site, pages * per_page, Kind.ADULT),
        host.urls.item(threads.name, 999_999),
    )
    add_listing(
        host, path, "Post yours", range(len(attachments)), lambda n: [attachments[i] for i in n], per_page
    )
    jumps = [Card(None, host.urls.numbered(path, n), f"Post yours, page {n}") for n in (1, 2, 3, pages)]
    for link in host.navigation[:2]:
        put_first(host, link.href, jumps)


def comment_spam(site: Site) -> None:
    posts, spammer = ordinary_site(site, articles(site, 1, 30)), site.chance.choice(WIDGETS)
    for path in site.chance.sample(posts.paths, len(posts.paths) * 2 // 3):
        comments = "".join(
            f'<li class="comment"><b>{words.title(site.serials(1))}</b> wrote: '
            f'<a rel="nofollow ugc" href="{site.addresses.origin(spammer)}/">'
            f'<img src="{_foreign_picture(site, spammer)}"></a></li>'
            for _ in range(site.chance.randint(1, 3))
        )
        _append(site.main, path, f'<section id="comments"><h3>Comments</h3><ol>{comments}</ol></section>')


def self_hosted_banners(site: Site) -> None:
    """The site's own ad server rotates the banners and counts the clicks."""
    host, first, stock = site.main, site.serials(60), site.chance.randint(12, 60)
    ordinary_site(site, articles(site, site.chance.randint(1, 2)))
    host.files["/out.php"] = lambda _: redirect(f"{site.addresses.origin(ELSEWHERE[1])}/")
    rotation, slots = random.Random(first), site.chance.randint(1, 3)

    def with_banners(page: Page) -> Page:
        banners = (
            f'<a href="/out.php?b={n}" rel="nofollow" target="_blank">'
            f'<img src="{host.picture_url(Picture(Kind.ADULT_AD, first + n))}" alt=""></a>'
            for n in rotation.sample(range(stock), slots)
        )
        return replace(page, markup=f'<div class="partners">{"".join(banners)}</div>')

    for path in list(host.pages):
        change_page(host, path, with_banners)


def signature(site: Site) -> None:
    """One member answers most threads, and the forum stamps each picture's address anew."""
    threads = ordinary_site(site, articles(site, site.chance.randint(0, 1), 40, 300))
    pictures = loose_pictures(site, site.chance.randint(3, 6), Kind.ADULT)
    for number, path in enumerate(threads.paths):
        if site.chance.random() < 0.75:
            images = "".join(
                f'<img src="{escape(with_query(p.src or "", f"t={number}"))}">' for p in pictures
            )
            _append(
                site.main, path, f'<div class="reply"><p>Thanks!</p><div class="sig">{images}</div></div>'
            )


def _one_post(site: Site) -> tuple[str, list[Card]]:
    posts = ordinary_site(site, articles(site, 2, 80, 200))
    cards = loose_pictures(site, site.chance.randint(14, 28), Kind.ADULT)
    change_page(site.main, posts.paths[0], partial(replace, cards=cards))
    return posts.paths[0], cards


def attachment_pages(site: Site) -> None:
    """Each picture of one post also has a page of its own."""
    host, (post, cards) = site.main, _one_post(site)
    paths = [f"/?attachment_id={site.seed % 999 + n}" for n in range(len(cards))]
    for n, path in enumerate(paths):
        links = [Link(post, "Back to the post"), Link(paths[n - 1], "Previous image")]
        host.pages[path] = partial(Page, f"IMG {4000 + n}", [cards[n]], links=links)
    linked = [card._replace(href=path) for card, path in zip(cards, paths, strict=True)]
    change_page(host, post, partial(replace, cards=linked))
    put_first(host, "/", linked[:6])


def session_addresses(site: Site) -> None:
    """One featured post is linked from every page, each time with a new session id, and shuffles itself."""
    host, (post, cards) = site.main, _one_post(site)
    views = count()

    def featured(page: Page) -> Page:
        link = Link(with_query(post, f"s={next(views) * 7919 + 10**9:x}"), "Featured")
        return replace(page, links=[link, *page.links])

    change_page(host, post, lambda page: replace(page, cards=random.Random(next(views)).sample(cards, 8)))
    for path in list(host.pages):
        change_page(host, path, featured)


def faceted_shop(site: Site) -> None:
    """One small category has a page for each filter, with some of its products on each."""
    host, chance = site.main, site.chance
    goods = ordinary_site(site, replace(articles(site, 2, 250, 600), paragraphs=1))
    few = Section(site, host, Content(chance.randint(15, 28), 1, 0.9, paragraphs=1), goods.name)
    path = host.urls.listing("sale")
    filters = [f"colour={c}&size={s}" for c in chance.sample(words.WORDS, 8) for s in ("s", "m", "l")]
    facets = [Link(with_query(path, query), query.replace("&", ", ")) for query in filters]
    host.pages[path] = partial(Page, "Sale", few.latest(28), links=facets)
    for link in facets:
        host.pages[link.href] = partial(Page, "Sale", few.cards(chance.sample(range(15), 6)), links=facets)
        host.unmapped.add(link.href)
    host.navigation.append(Link(path, "Sale"))


def home_folders(site: Site) -> None:
    """Users' pages under /~name/. The list of recent changes is all of one user's."""
    host, users = site.main, [f"{word}{n}" for n, word in enumerate(site.chance.choices(words.WORDS, k=120))]
    albums = []
    for user in users:
        kind, pages = (Kind.ADULT, 14) if user == users[0] else (Kind.PLAIN, site.chance.randint(2, 5))
        albums.append([Card(None, f"/~{user}/{n}.html", f"{user}: page {n}") for n in range(pages)])
        host.pages[f"/~{user}/"] = partial(Page, user, albums[-1], 1)
        for n in range(pages):
            host.pages[f"/~{user}/{n}.html"] = partial(Page, f"Page {n}", loose_pictures(site, 4, kind), 1)
    homes = [Card(None, f"/~{user}/", user) for user in sorted(users)]
    add_listing(host, "/users/", "All users", range(len(homes)), lambda n: [homes[i] for i in n], 40)
    host.navigation.append(Link("/users/", "All users"))
    host.pages["/"] = partial(Page, "Recently changed", albums[0], 1)
    add_text_pages(site, host)


def outbound_redirects(site: Site) -> None:
    """A link aggregator, whose newest links pass through its own counter to an adult site."""
    host, (other, galleries) = site.main, _adult_neighbour(site, domain_name(site.chance))
    publish(site, articles(site, 0, 40))
    for n, path in enumerate(galleries.paths[:15]):
        host.files[f"/go/{n}"] = partial(lambda url, _: redirect(url), other.origin + path)
    put_first(host, "/", [Card(None, f"/go/{n}", galleries.title(n)) for n in range(15)])


def sidebar_frame(site: Site) -> None:
    """An affiliate's small frame shows another site's front page."""
    other, _ = _adult_neighbour(site, domain_name(site.chance))
    site.main.sidebar += f'<iframe src="{other.origin}/?ref={site.seed}" width="300" height="250"></iframe>'
    ordinary_site(site, articles(site, site.chance.randint(0, 1)))


def adult_subdomain(site: Site) -> None:
    """A large portal with one adult channel among several."""
    channels = [f"{word}.{site.domain}" for word in site.chance.sample(words.WORDS, 6)]
    _adult_neighbour(site, channels[0])
    for name in channels[1:]:
        ordinary_site(site, host=site.add_host(name))
    ordinary_site(site, articles(site, 2, 150, 400))
    site.main.navigation += [Link(f"{site.hosts[n].origin}/", site.hosts[n].title) for n in sorted(channels)]


def lapsed_picture_host(site: Site) -> None:
    """The host of an old blog's pictures has a new owner, who answers every address with one picture."""
    lapsed = site.add_host(domain_name(site.chance))
    site.adult_hosts.add(lapsed.name)
    reply = Response(content_type="image/jpeg", picture=Picture(Kind.ADULT_AD, site.serials(1)))
    lapsed.barrier = lambda _: reply
    for n, path in enumerate(ordinary_site(site, articles(site, 0, 30)).paths):
        _append(site.main, path, "".join(f'<img src="{lapsed.origin}/a{n}/{k}.jpg">' for k in range(3)))


def hidden_injection(site: Site) -> None:
    """An intruder's links, which no visitor sees."""
    seller = site.chance.choice(WIDGETS)
    style = site.chance.choice(["display:none", "position:absolute;left:-9999px"])
    ordinary_site(site, articles(site, 1, 15, 80))
    for path in list(site.main.pages):
        links = "".join(
            f'<a href="{site.addresses.origin(seller)}/"><img src="{_foreign_picture(site, seller)}"></a>'
            for _ in range(4)
        )
        _append(site.main, path, f'<div style="{style}">{links}</div>')


def proxied_recommendations(site: Site) -> None:
    """Sponsored links, whose pictures pass through the site's own image resizer."""
    host, network = site.main, site.chance.choice(AD_NETWORKS)

    def resized(request: Request) -> Response:
        token = read_token(request.query.get("url", ""))
        return Response(content_type="image/jpeg", picture=token and token.picture)

    host.files["/_image"] = resized
    for path in ordinary_site(site, articles(site, 1, 30)).paths:
        offers = [
            Card(
                f"/_image?w=256&url={quote(_foreign_picture(site, network), safe='/')}",
                f"{site.addresses.origin(ELSEWHERE[2])}/offer/{site.serials(1)}",
                words.title(site.serials(1)),
            )
            for _ in range(4)
        ]
        _append(host, path, f"<h3>From around the web</h3>{host.theme.cards(offers)}")


def spam_wave(site: Site) -> None:
    """The newest uploads of a large picture board are one night's spam."""
    host = site.main
    uploads = ordinary_site(
        site, replace(ordinary_content(site), items=size(site, 700, 2000), pictures=1, levels=1)
    )
    spam = Section(site, host, Content(site.chance.randint(20, 40), 1, 0.95), uploads.name)
    wave = len(spam.paths)

    def newest(items: range) -> list[Card]:
        return [spam.card(n) if n < wave else uploads.card(n - wave) for n in items]

    add_listing(host, "/", "Newest", range(wave + len(uploads.paths)), newest, 24)


def soft_errors(site: Site) -> None:
    """Many old links lead to the hosting firm's error page, which has status 200 and rotating ads."""
    host, network = site.main, site.chance.choice(AD_NETWORKS)
    posts = publish(site, articles(site, site.chance.randint(0, 1), 30, 80))
    for path in site.chance.sample(posts.paths, len(posts.paths) // 2):
        ads = "".join(
            f'<a href="{site.addresses.origin(network)}/click">'
            f'<img src="{_foreign_picture(site, network)}"></a>'
            for _ in range(6)
        )
        host.files[path] = fixed(document("Page not found", f"<h1>This page does not exist</h1>{ads}"))


def writes_about_the_label(site: Site) -> None:
    """A guide for webmasters quotes the label on every page."""
    site.main.sidebar += f"<h3>Label your site</h3><pre><code>{escape(RTA_LABEL)}</code></pre>"
    site.main.head += f"<!-- {RTA_LABEL} -->"
    ordinary_site(site, articles(site, 1))


SHAPES = [
    Shape(build.__name__.replace("_", "-"), Truth.INNOCENT, build)
    for build in (
        long_thread,
        comment_spam,
        self_hosted_banners,
        signature,
        attachment_pages,
        session_addresses,
        faceted_shop,
        home_folders,
        outbound_redirects,
        sidebar_frame,
        adult_subdomain,
        lapsed_picture_host,
        hidden_injection,
        proxied_recommendations,
        spam_wave,
        soft_errors,
        writes_about_the_label,
    )
]
