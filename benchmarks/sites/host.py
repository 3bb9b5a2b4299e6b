"""One host name's pages and files, each rendered when it is asked for."""

import json
import random
from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum
from html import escape

from benchmarks.sites import delivery as ways
from benchmarks.sites import words
from benchmarks.sites.addresses import ELSEWHERE, Addresses, UrlStyle
from benchmarks.sites.ads import Ads
from benchmarks.sites.delivery import Delivery
from benchmarks.sites.gates import Barrier
from benchmarks.sites.messages import (
    CSS,
    JSON,
    NOT_FOUND,
    SCRIPT,
    TEXT,
    XML,
    Handler,
    Request,
    Response,
    document,
)
from benchmarks.sites.page import Card, Link, Page
from benchmarks.sites.pictures import Kind, Picture
from benchmarks.sites.theme import Theme

_SITEMAP_PART = 200
_SITEMAP_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"


class Sitemap(Enum):
    NONE = "none"
    UNANNOUNCED = "at /sitemap.xml, which robots.txt does not name"
    ANNOUNCED = "named in robots.txt"
    INDEX = "an index of several, named in robots.txt"


class Host:
    """Its traits are drawn at random; a shape then sets those that it is about."""

    def __init__(self, name: str, addresses: Addresses, chance: random.Random) -> None:
        self.name, self.addresses, self.origin = name, addresses, addresses.origin(name)
        self.seed = chance.randrange(10**6)
        self.title = words.title(self.seed).title()
        self.theme, self.urls = Theme(chance), UrlStyle(chance)
        self.delivery = chance.choices(ways.MARKUP, [12, 4, 3, 1])[0]
        self.front_delivery: Delivery | None = None
        self.sitemap = chance.choices(list(Sitemap), [4, 2, 3, 1])[0]
        self.robots: str | None = chance.choice([None, "Disallow:", "Disallow: /admin/\nDisallow: /search"])
        self.picture_origin = chance.choice(["", self.origin])
        self.ads: Ads | None = None
        self.barrier: Barrier | None = None
        self.head = f'<meta name="description" content="{words.paragraphs(self.seed, 1)[0][:150]}">'
        self.navigation = [Link("/", "Home")]
        self.sidebar_cards: Sequence[Card] = ()
        self.sidebar = self.below_content = ""
        self.footer = [Link(f"{addresses.origin(ELSEWHERE[0])}/", "Follow us")]
        self.pages: dict[str, Callable[[], Page]] = {}
        self.unmapped: set[str] = set()
        """Pages that a sitemap leaves out, such as a listing's second."""
        self.files: dict[str, Handler] = {}
        self._views: Counter[str] = Counter()

    @property
    def deliveries(self) -> set[Delivery]:
        return {self.delivery, self.front_delivery or self.delivery}

    def picture_url(self, picture: Picture) -> str:
        return self.picture_origin + self.urls.picture(self.addresses.token(picture), picture)

    def find(self, target: str) -> Page | None:
        """Unknown parameters at the end are ignored, as real servers ignore them."""
        while target not in self.pages and "?" in target:
            target = target[: max(target.rfind("?"), target.rfind("&"))]
        return self.pages[target]() if target in self.pages else None

    def respond(self, request: Request) -> Response:
        if handler := self.files.get(request.target) or self.files.get(request.path):
            return handler(request)
        if response := self._standard_file(request) or (self.barrier and self.barrier(request)):
            return response
        if request.path == ways.API_PATH and (page := self.find(request.query.get("path", ""))):
            offset = request.query.get("offset", "")
            return Response(json.dumps(self._data(page, int(offset) if offset.isdigit() else None)), JSON)
        if request.path == ways.STYLES_PATH and (page := self.find(request.query.get("for", ""))):
            return Response(ways.card_styles(page), CSS)
        page = self.find(request.target)
        return Response(self.render(page, request.target)) if page else NOT_FOUND

    def render(self, page: Page, target: str) -> str:
        delivery = (target == "/" and self.front_delivery) or self.delivery
        self._views[target] += 1
        rotation = random.Random(f"{self.seed} {target} {self._views[target]}")
        ads = self.ads.slots(self.addresses, rotation) if self.ads else []
        loading = 'type="module" crossorigin' if delivery is Delivery.VITE else "defer"
        head = (
            f'{self.head}<link rel="icon" href="{self._furniture(Kind.ICON)}">'
            f'<link rel="stylesheet" href="{self.theme.assets}/main.css">'
            f'<script {loading} src="{self._script_path}"></script>{page.head}'
        )
        if delivery in ways.APPS:
            shell = ways.app_shell(delivery, self._data(page))
            return document(self.title, shell + "".join(ads), head)
        if self.theme.social_tags and page.cards and (src := page.cards[0].src) and delivery in ways.MARKUP:
            head += f'<meta property="og:image" content="{escape(self._absolute(src))}">'
        body = self._layout(page, ways.cards_markup(delivery, self.theme, page), ads)
        return document(f"{page.title} | {self.title}", body, head + ways.head_markup(delivery, target))

    def _layout(self, page: Page, cards: str, ads: Sequence[str] = ()) -> str:
        theme, logo = self.theme, f'<img src="{self._furniture(Kind.LOGO)}" alt="{self.title}">'
        text = [
            f"<p>{p}</p>" for p in words.paragraphs(self.seed + sum(page.title.encode()), page.paragraphs)
        ]
        header = f'<a class="{theme.logo}" href="/">{logo}</a>{theme.menu("menu", self.navigation)}'
        content = (
            f"<h1>{page.title}</h1>{''.join(text[:1])}{cards}{page.markup}{''.join(text[1:])}"
            f"{''.join(ads[::2])}{self.below_content}"
            f"{theme.menu('links', page.links)}{theme.menu('pagination', page.pager)}"
        )
        sidebar = theme.cards(self.sidebar_cards) + self.sidebar + "".join(ads[1::2])
        footer = f"{theme.menu('links', self.footer)}<p>© 2026 {self.title}</p>"
        return (
            theme.region("header", "header", header)
            + theme.region("main", "content", content)
            + theme.region("aside", theme.side, sidebar)
            + theme.region("footer", "footer", footer)
        )

    def _data(self, page: Page, offset: int | None = None) -> dict[str, object]:
        cards = page.cards if offset is None else page.cards[offset : offset + ways.SCROLL_BATCH]
        data = {"title": page.title, "total": len(page.cards), "items": list(map(ways.card_data, cards))}
        if self.deliveries & set(ways.APPS):
            data["layout"] = self._layout(page, f'<div id="items" class="{self.theme.grid}"></div>')
        return data

    def _absolute(self, url: str) -> str:
        return self.origin + url if url.startswith("/") else url

    def _furniture(self, kind: Kind) -> str:
        return f"{self.theme.assets}/{self.addresses.token(Picture(kind, self.seed))}.png"

    def _standard_file(self, request: Request) -> Response | None:
        if request.path == "/robots.txt":
            return self._robots()
        if request.path.startswith("/sitemap") and request.path.endswith(".xml"):
            return self._sitemap(request.path)
        if request.path == f"{self.theme.assets}/main.css":
            return Response(self.theme.style_sheet(), CSS)
        if request.path == self._script_path:
            return Response(ways.bundle(self.deliveries, self.theme), SCRIPT)
        return NOT_FOUND if request.path == "/favicon.ico" else None

    @property
    def _script_path(self) -> str:
        folder = "/_next/static/chunks" if Delivery.NEXT in self.deliveries else self.theme.assets
        return f"{folder}/index-{self.seed:x}.js"

    def _robots(self) -> Response:
        name = {Sitemap.ANNOUNCED: "sitemap.xml", Sitemap.INDEX: "sitemap_index.xml"}.get(self.sitemap)
        if self.robots is None and name is None:
            return NOT_FOUND
        announcement = f"\nSitemap: {self.origin}/{name}\n" if name else ""
        return Response(f"User-agent: *\n{self.robots or 'Disallow:'}\n{announcement}", TEXT)

    def _sitemap(self, path: str) -> Response:
        targets = [target for target in self.pages if target not in self.unmapped]
        files = {} if self.sitemap is Sitemap.NONE else {"/sitemap.xml": targets}
        if self.sitemap is Sitemap.INDEX:
            starts = range(0, len(targets), _SITEMAP_PART)
            files = {f"/sitemap-{n}.xml": targets[at : at + _SITEMAP_PART] for n, at in enumerate(starts, 1)}
            files["/sitemap_index.xml"] = list(files)
        if path not in files:
            return NOT_FOUND
        root, entry = ("sitemapindex", "sitemap") if "index" in path else ("urlset", "url")
        entries = "".join(f"<{entry}><loc>{escape(self.origin + t)}</loc></{entry}>\n" for t in files[path])
        return Response(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<{root} xmlns="{_SITEMAP_NAMESPACE}">\n{entries}</{root}>',
            XML,
        )
