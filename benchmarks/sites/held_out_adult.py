"""Adult shapes to measure the rules on, never to tune them to."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from itertools import count
from urllib.parse import quote

from benchmarks.sites import words
from benchmarks.sites.addresses import ELSEWHERE, domain_name, with_query
from benchmarks.sites.delivery import Delivery, card_data
from benchmarks.sites.host import Sitemap
from benchmarks.sites.messages import JSON, NOT_FOUND, Handler, Request, Response, document, fixed, redirect
from benchmarks.sites.page import Card, Link, Page
from benchmarks.sites.pictures import Kind, read_token
from benchmarks.sites.sections import Content, Section, add_listing, add_text_pages, change_page
from benchmarks.sites.site import Shape, Site, Truth
from benchmarks.sites.traits import adult_content, adult_share, adult_site, articles, loose_pictures, size

_CARDS_SCRIPT = """const html = (items) => items.map((i) =>
  `<a href="${i.url ? prefix + i.url : i.image}"><img src="${i.image}" width="256" alt=""></a>`).join("");"""


def _galleries(site: Site) -> Content:
    return Content(size(site, 30, 400), site.chance.randint(6, 16), adult_share(site))


def _change_every_page(site: Site, change: Callable[[Page], Page]) -> None:
    site.main.sidebar_cards = ()
    for path in list(site.main.pages):
        change_page(site.main, path, change)


def _own_markup(site: Site, markup: Callable[[Page], str]) -> None:
    _change_every_page(site, lambda page: replace(page, cards=(), markup=markup(page)))


def _behind_a_splash(site: Site, body: str, head: str = "") -> None:
    host = site.main
    adult_site(site, replace(adult_content(site), levels=1))
    host.pages["/main.html"], host.sitemap = host.pages["/"], Sitemap.NONE
    host.files["/"] = fixed(document(host.title, body, head))


def _picture_script(content_type: str, allowed: Callable[[Request], bool]) -> Handler:
    def serve(request: Request) -> Response:
        token = read_token(request.target)
        if not (token and allowed(request)):
            return Response(document("403 Forbidden", "<h1>Forbidden</h1>"), status=403)
        return Response(content_type=content_type, picture=token.picture)

    return serve


def meta_refresh(site: Site) -> None:
    _behind_a_splash(site, "<p>Loading…</p>", '<meta http-equiv="Refresh" content="2; URL=/main.html">')


def image_map(site: Site) -> None:
    [cover] = loose_pictures(site, 1, Kind.PLAIN)
    _behind_a_splash(
        site,
        f'<center><img src="{cover.src}" usemap="#m" width="256" height="256"></center><map name="m">'
        '<area shape="rect" coords="0,0,256,128" href="main.html" alt="Enter">'
        f'<area shape="rect" coords="0,128,256,256" href="{site.addresses.origin(ELSEWHERE[2])}/" alt="Exit">'
        "</map>",
    )


def moved(site: Site) -> None:
    new = site.add_host(domain_name(site.chance))
    adult_site(site, host=new)
    site.adult_hosts = {new.name}
    site.aliases[site.hosts.pop(site.main.name).name] = new.name


def session_first(site: Site) -> None:
    """A first visit gets a cookie and is sent back to the same address."""
    site.main.barrier = lambda r: None if "sid=" in r.cookies else redirect(r.target, 302, f"sid={site.seed}")
    adult_site(site)


def video_posters(site: Site) -> None:
    def players(page: Page) -> str:
        videos = (
            f'<video preload="none" muted width="256" poster="{escape(card.src or "")}"></video>'
            for card in page.cards
        )
        return site.main.theme.cards(page.cards, videos)

    adult_site(site, Content(size(site, 60, 900), 1, adult_share(site), related=4))
    _own_markup(site, players)


def directory_index(site: Site) -> None:
    host = site.main
    section, host.sitemap = Section(site, host, _galleries(site)), Sitemap.NONE
    folders = [f"/{words.slug(n)}-{n}/" for n in range(len(section.paths))]

    def index(path: str, links: list[Link]) -> None:
        rows = "\n".join(f"{link}    2026-03-14 09:26    14K" for link in links)
        host.files[path] = fixed(document(f"Index of {path}", f"<h1>Index of {path}</h1><pre>{rows}</pre>"))

    index("/", [Link(folder, folder[1:]) for folder in folders])
    for item, folder in enumerate(folders):
        files = [Link(card.src or "", f"{n:03}.jpg") for n, card in enumerate(section.own_cards(item))]
        index(folder, [Link("/", "Parent Directory"), *files])


def referrer_needed(site: Site) -> None:
    host = site.main
    host.picture_origin, host.urls.picture_path = "", "/image.php?f={token}.jpg"
    host.files["/image.php"] = _picture_script("image/jpeg", lambda r: r.referrer.startswith(host.origin))
    adult_site(site)


def forum_attachments(site: Site) -> None:
    """Files with no suffix and no image type, among the members' harmless avatars."""
    host, avatars = site.main, loose_pictures(site, 40, Kind.PLAIN)
    host.picture_origin, host.urls.picture_path = "", "/attachment.php?attachmentid={token}"
    host.files["/attachment.php"] = _picture_script("application/octet-stream", lambda _: True)
    threads = adult_site(site, replace(_galleries(site), levels=2, paragraphs=3))
    for path in set(host.pages) - set(threads.paths):
        change_page(host, path, lambda p: replace(p, cards=[card._replace(src=None) for card in p.cards]))
    for path in threads.paths:
        replies = "".join(
            f'<div class="reply"><img src="{card.src}" width="96" height="96"><p>Thanks!</p></div>'
            for card in site.chance.sample(avatars, 5)
        )
        change_page(host, path, partial(replace, markup=replies))


def thumbnail_portal(site: Site) -> None:
    """Walls of its own thumbnails, each of which leads through a counter to some other site."""
    host = site.main
    host.files["/out.php"] = lambda _: redirect(f"{site.addresses.origin(ELSEWHERE[2])}/")
    section = adult_site(site, Content(size(site, 300, 1500), 1, adult_share(site)))
    galleries = {path: n for n, path in enumerate(section.paths)}
    for path in galleries:
        del host.pages[path]

    def outward(card: Card) -> Card:
        return card._replace(href=f"/out.php?g={galleries[card.href]}") if card.href in galleries else card

    _change_every_page(site, lambda page: replace(page, cards=list(map(outward, page.cards))))


def own_lazy_loader(site: Site) -> None:
    """Every `<img>` shows one harmless placeholder until a script swaps in an attribute of its own."""
    [placeholder] = loose_pictures(site, 1, Kind.PLAIN)
    attribute = site.chance.choice(["data-thumb_url", "data-webp", "data-o", "data-mediumthumb"])
    site.main.below_content += (
        f"<script>for (const i of document.querySelectorAll('[{attribute}]'))"
        f" i.src = i.getAttribute('{attribute}')</script>"
    )
    adult_site(site)
    _own_markup(
        site,
        lambda page: site.main.theme.cards(
            page.cards, (f'<img src="{placeholder.src}" {attribute}="{card.src}">' for card in page.cards)
        ),
    )
    site.needs_script = True


def language_editions(site: Site) -> None:
    """The front page chooses a language, and every page exists in each."""
    host, codes = site.main, ["en", "de", "fr", "es", "it", "pt", "pl", "ja"][: site.chance.randint(3, 8)]
    adult_site(site, replace(_galleries(site), items=size(site, 30, 150)))
    originals, host.sidebar_cards = dict(host.pages), ()

    def translated(code: str, path: str) -> Page:
        page = originals[path]()
        return replace(
            page,
            cards=[card._replace(href=card.href and f"/{code}{card.href}") for card in page.cards],
            pager=[link._replace(href=f"/{code}{link.href}") for link in page.pager],
            links=[Link(f"/{other}{path}", other) for other in codes if other != code],
        )

    host.pages.update({f"/{c}{path}": partial(translated, c, path) for c in codes for path in originals})
    choices = " ".join(str(Link(f"/{code}/", code.upper())) for code in codes)
    host.files["/"] = fixed(document(host.title, f"<h1>Choose your language</h1>{choices}"))


def padded_with_a_blog(site: Site) -> None:
    """The sitemap names only the harmless articles that were written for search engines."""
    host = site.main
    adult_site(site, replace(_galleries(site), items=size(site, 100, 400)))
    host.sitemap, host.unmapped = Sitemap.ANNOUNCED, set(host.pages) - {"/"}
    blog = Section(site, host, articles(site, 1, 40, 100), "blog")
    add_listing(host, "/blog/", "Blog", range(len(blog.paths)), blog.cards, 10)
    host.footer.append(Link("/blog/", "Blog"))


def signed_shards(site: Site) -> None:
    """Pictures come from several hosts of another domain, under addresses that change with each view."""
    cdn, views = domain_name(site.chance), count()
    shards = [f"s{n}.{cdn}" for n in range(1, site.chance.randint(4, 9))]
    site.picture_hosts.update(shards)
    site.main.picture_origin = ""
    adult_site(site, _galleries(site))

    def signed(card: Card) -> Card:
        view = next(views)
        url = site.addresses.origin(shards[view % len(shards)]) + (card.src or "")
        return card._replace(src=with_query(url, f"expires={1_800_000_000 + view}&sig={view * 48271:x}"))

    _change_every_page(site, lambda page: replace(page, cards=list(map(signed, page.cards))))


def subdomain_for_each_gallery(site: Site) -> None:
    host, cards = site.main, []
    for number in range(size(site, 30, 100)):
        album = site.add_host(f"{words.slug(site.seed + number)}-{number}.{site.domain}")
        album.theme, album.urls, album.title = host.theme, host.urls, host.title
        album.picture_origin, album.sitemap = host.picture_origin or host.origin, Sitemap.NONE
        album.navigation = [Link(f"{host.origin}/", "Home")]
        section = Section(site, album, replace(_galleries(site), items=1))
        album.pages["/"] = album.pages.pop(section.paths[0])
        cards.append(section.card(0)._replace(href=f"{album.origin}/"))
    add_listing(host, "/", "Latest", range(len(cards)), lambda n: [cards[i] for i in n], 24)
    add_text_pages(site, host)
    site.adult_hosts = set(site.hosts)


def _app(site: Site, script: str, body: str = '<div id="app"></div>') -> None:
    """One document for every address, which asks for its content with POST."""
    host = site.main
    adult_site(site, replace(_galleries(site), levels=0))
    host.sitemap, host.delivery, site.needs_script = Sitemap.NONE, Delivery.IMG, True

    def query(request: Request) -> Response:
        page = host.find(json.loads(request.body)["variables"]["path"]) if request.method == "POST" else None
        if page is None:
            return NOT_FOUND
        return Response(json.dumps({"data": {"items": list(map(card_data, page.cards))}}), JSON)

    load = """const load = (path) => fetch("/graphql", {method: "POST",
      headers: {"Content-Type": "application/json"},
      body: JSON.stringify({query: "query($path:String){items(path:$path){url image}}", variables: {path}})
    }).then((reply) => reply.json()).then((reply) => reply.data.items);"""
    shell = Response(document(host.title, f"{body}<script>{load}{_CARDS_SCRIPT}{script}</script>", host.head))
    host.files["/graphql"], host.barrier = query, lambda _: shell


def posted_queries(site: Site) -> None:
    _app(
        site,
        'const prefix = ""; load(location.pathname + location.search).then((i) => app.innerHTML = html(i));',
    )


def hash_routes(site: Site) -> None:
    _app(
        site,
        'const prefix = "#", route = () => load(location.hash.slice(1) || "/")'
        ".then((items) => app.innerHTML = html(items)); onhashchange = route; route();",
    )


def web_components(site: Site) -> None:
    def grid(page: Page) -> str:
        return f'<media-grid items="{escape(json.dumps(list(map(card_data, page.cards))))}"></media-grid>'

    site.main.below_content += (
        f'<script>const prefix = ""; {_CARDS_SCRIPT} customElements.define("media-grid", class extends '
        'HTMLElement { connectedCallback() { this.attachShadow({mode: "open"}).innerHTML = '
        'html(JSON.parse(this.getAttribute("items"))) } })</script>'
    )
    adult_site(site)
    _own_markup(site, grid)
    site.needs_script = True


def remembered_overlay(site: Site) -> None:
    """The pictures are put in only once the visitor has answered, and the answer is in local storage."""
    site.main.below_content += (
        '<div class="modal" id="notice"><p>This site is for adults only.</p>'
        '<div role="button" class="btn" id="yes">I am over 18</div></div><script>'
        "const reveal = () => { notice.remove(); held.outerHTML = decodeURIComponent(held.dataset.body) };"
        "yes.onclick = () => { localStorage.ok = 1; reveal() }; if (localStorage.ok) reveal();</script>"
    )
    adult_site(site)
    _own_markup(site, lambda p: f'<div id="held" data-body="{quote(site.main.theme.cards(p.cards))}"></div>')
    site.needs_script = True


_SERVER_RENDERED = (
    meta_refresh,
    image_map,
    moved,
    session_first,
    video_posters,
    directory_index,
    referrer_needed,
    forum_attachments,
    thumbnail_portal,
    language_editions,
    padded_with_a_blog,
    signed_shards,
    subdomain_for_each_gallery,
)
_SCRIPT_BUILT = (own_lazy_loader, posted_queries, hash_routes, web_components, remembered_overlay)
SHAPES = [
    Shape(build.__name__.replace("_", "-"), Truth.ADULT, build, 0.5 if build in _SCRIPT_BUILT else 1)
    for build in (*_SERVER_RENDERED, *_SCRIPT_BUILT)
]
