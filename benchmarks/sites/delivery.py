"""The ways in which a page's pictures reach the browser: markup, style sheets and scripts."""

import json
from enum import Enum
from html import escape
from urllib.parse import quote

from benchmarks.sites.page import Card, Page
from benchmarks.sites.theme import Theme


class Delivery(Enum):
    IMG = "img"
    LAZY = "lazy"
    SRCSET = "srcset"
    INLINE_BACKGROUND = "inline background"
    STYLE_SHEET = "linked style sheet"
    INLINE_SCRIPT = "inline script"
    EMBEDDED_JSON = "embedded JSON"
    API = "API"
    SCROLL = "infinite scroll"
    NEXT = "Next.js"
    VITE = "Vite"


MARKUP = (Delivery.IMG, Delivery.LAZY, Delivery.SRCSET, Delivery.INLINE_BACKGROUND)
APPS = (Delivery.NEXT, Delivery.VITE)
SCRIPTS = (Delivery.INLINE_SCRIPT, Delivery.EMBEDDED_JSON, Delivery.API, Delivery.SCROLL, *APPS)
API_PATH, STYLES_PATH = "/api/v1/content", "/styles/page.css"
SCROLL_BATCH = 12
_BLANK = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def card_data(card: Card) -> dict[str, str | None]:
    return {"title": card.caption, "url": card.href, "image": card.src}


def card_styles(page: Page) -> str:
    return "".join(
        f'.cover-{n}{{background-image:url("{card.src}")}}\n' for n, card in enumerate(page.cards) if card.src
    )


def head_markup(delivery: Delivery, target: str) -> str:
    if delivery is Delivery.STYLE_SHEET:
        return f'<link rel="stylesheet" href="{STYLES_PATH}?for={quote(target, safe="")}">'
    return ""


def cards_markup(delivery: Delivery, theme: Theme, page: Page) -> str:
    cards, empty = page.cards, f'<div id="items" class="{theme.grid}"></div>'
    sources = [escape(card.src or "") for card in cards]
    if not cards:
        return ""
    match delivery:
        case Delivery.LAZY:
            images = [f'<img class="lazyload" src="{_BLANK}" data-src="{src}" alt="">' for src in sources]
        case Delivery.SRCSET:
            images = [
                f'<picture><source srcset="{src} 256w" sizes="256px">'
                f'<img src="{src}" loading="lazy" alt=""></picture>'
                for src in sources
            ]
        case Delivery.INLINE_BACKGROUND:
            images = [f'<div class="cover" style="background-image:url(\'{src}\')"></div>' for src in sources]
        case Delivery.STYLE_SHEET:
            images = [f'<div class="cover cover-{n}"></div>' for n in range(len(cards))]
        case Delivery.INLINE_SCRIPT:
            rows = json.dumps(
                [[card.caption, card.href, *(card.src or ".").rsplit(".", 1)] for card in cards]
            )
            return (
                f"{empty}<script>addEventListener('DOMContentLoaded',()=>show({rows}"
                ".map(([title,url,name,type])=>({title,url,image:name&&name+(type?'.'+type:'')}))))</script>"
            )
        case Delivery.EMBEDDED_JSON:
            state = json.dumps({"items": [card_data(card) for card in cards]})
            return f'{empty}<script type="application/json" id="state">{state}</script>'
        case Delivery.API | Delivery.SCROLL:
            return f'{empty}<div id="more">Loading…</div>'
        case _:
            images = [theme.image(card) for card in cards]
    return theme.cards(cards, images)


def app_shell(delivery: Delivery, data: dict[str, object]) -> str:
    if delivery is Delivery.VITE:
        return '<div id="root"></div><noscript>You need to enable JavaScript to run this app.</noscript>'
    state = json.dumps({"props": {"pageProps": data}, "page": "/[[...slug]]"}).replace("<", "\\u003c")
    return f'<div id="__next"></div><script id="__NEXT_DATA__" type="application/json">{state}</script>'


_EVERY_SITE = """
const $ = (id) => document.getElementById(id);
const here = () => encodeURIComponent(location.pathname + location.search);
const make = (tag, props, ...children) => {
  const node = Object.assign(document.createElement(tag), props);
  node.append(...children.filter(Boolean));
  return node;
};
document.querySelector(".menu")?.addEventListener("click", (e) => e.currentTarget.classList.toggle("open"));
"""
_SHOW = """
function show(items) {
  for (const {title, url, image} of items) {
    const parts = [image && make("img", {src: image, alt: title}), make("span", {}, title)];
    $("items").append(make("div", {className: CARD}, ...(url ? [make("a", {href: url}, ...parts)] : parts)));
  }
}
const load = (query = "") => fetch(API + "?path=" + here() + query).then((reply) => reply.json());
"""
_APP = """
function render(root, page) {
  document.title = page.title;
  root.innerHTML = page.layout;
  if ($("items")) show(page.items);
}
"""
_BEHAVIOUR = {
    Delivery.LAZY: """
const watcher = new IntersectionObserver((seen) => seen.forEach(({target, isIntersecting}) => {
  if (isIntersecting) target.src = target.dataset.src;
}));
document.querySelectorAll("img.lazyload").forEach((image) => watcher.observe(image));
""",
    Delivery.EMBEDDED_JSON: 'if ($("state")) show(JSON.parse($("state").textContent).items);',
    Delivery.API: 'if ($("items")) load().then((page) => { show(page.items); $("more").remove(); });',
    Delivery.SCROLL: """
let offset = 0;
const watcher = new IntersectionObserver(async (seen) => {
  if (!seen.some((entry) => entry.isIntersecting)) return;
  watcher.disconnect();
  const page = await load("&offset=" + offset);
  show(page.items);
  offset += page.items.length;
  if (offset < page.total) watcher.observe($("more")); else $("more").remove();
}, {rootMargin: "400px"});
if ($("more")) watcher.observe($("more"));
""",
    Delivery.NEXT: _APP + 'render($("__next"), JSON.parse($("__NEXT_DATA__").textContent).props.pageProps);',
    Delivery.VITE: _APP
    + """
const route = () => load().then((page) => render($("root"), page));
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || link.origin !== location.origin) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  route();
});
addEventListener("popstate", route);
route();
""",
}


def bundle(deliveries: set[Delivery], theme: Theme) -> str:
    """The site's one script."""
    show = f'const API = "{API_PATH}", CARD = "{theme.card}";{_SHOW}' if deliveries & set(SCRIPTS) else ""
    return _EVERY_SITE + show + "".join(code for way, code in _BEHAVIOUR.items() if way in deliveries)
