"""A site's template: header, navigation, sidebar and footer, with its own choice of tags and class names."""

import random
from collections.abc import Iterable, Sequence
from html import escape

from benchmarks.sites.page import Card, Link


class Theme:
    def __init__(self, chance: random.Random) -> None:
        self.semantic = chance.random() < 0.65
        self.sized = chance.random() < 0.5
        self.social_tags = chance.random() < 0.4
        self.grid = chance.choice(["grid", "row", "list", "items", "tiles", "gallery", "css-1x9k2"])
        self.card = chance.choice(["card", "item", "thumb", "entry", "col-md-3", "tile", "css-8hq0w"])
        self.side = chance.choice(["sidebar", "widget-area", "col-right", "secondary", "css-p41zt"])
        self.logo = chance.choice(["logo", "brand", "site-title", "home"])
        self.assets = chance.choice(["/assets", "/static", "/dist", "/wp-content/themes/main", "/build"])

    def region(self, tag: str, name: str, inner: str) -> str:
        tag = tag if self.semantic else "div"
        return f'<{tag} class="{name}">{inner}</{tag}>\n' if inner else ""

    def menu(self, name: str, links: Iterable[Link]) -> str:
        entries = "".join(f"<li>{link}</li>" for link in links)
        return self.region("nav", name, entries and f"<ul>{entries}</ul>")

    def image(self, card: Card) -> str:
        size = ' width="256" height="256"' if self.sized else ""
        return f'<img src="{escape(card.src or "")}" alt="{card.caption}"{size}>'

    def cards(self, cards: Sequence[Card], images: Iterable[str] | None = None) -> str:
        """`images` is the markup of each card's picture, where that is no plain `<img>`."""
        entries = []
        for card, image in zip(cards, images or map(self.image, cards), strict=True):
            inner = (image if card.src else "") + (card.caption and f"<span>{card.caption}</span>")
            linked = Link(card.href, inner) if card.href else inner
            entries.append(f'<div class="{self.card}">{linked}</div>')
        return f'<div class="{self.grid}">{"".join(entries)}</div>\n' if entries else ""

    def style_sheet(self) -> str:
        return (
            "body{margin:0 auto;max-width:1200px;font:16px/1.5 sans-serif}"
            "ul{display:flex;flex-wrap:wrap;gap:1em;list-style:none}"
            f".content{{float:left;width:74%}}.{self.side}{{float:right;width:25%}}.footer{{clear:both}}"
            f".{self.grid}{{display:flex;flex-wrap:wrap;gap:12px}}.{self.card}{{width:270px}}"
            f".{self.card} span{{display:block}}.{self.card} img{{width:256px;height:256px;object-fit:cover}}"
            ".cover{width:256px;height:256px;background-size:cover}"
            ".modal{position:fixed;inset:0;z-index:99;padding:20vh 30vw;background:#111;color:#eee}"
        )
