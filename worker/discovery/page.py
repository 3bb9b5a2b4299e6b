"""What a crawler needs from one HTML page: images, links, a redirect and signs."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from store.codes import Mark, Sign
from worker.discovery.charsets import decode
from worker.discovery.furniture import shown_sides
from worker.discovery.images import Found, ImageCollector, is_image_url
from worker.discovery.links import Resolver, is_action_label, page_link
from worker.discovery.markup import Tag, scan
from worker.discovery.media import MediaCollector
from worker.discovery.scripts import ScriptCollector
from worker.discovery.sheets import Rule, styled
from worker.discovery.signs import SignCollector
from worker.discovery.surroundings import Surroundings, is_ad_address

__all__ = ["MAX_LINKS", "Found", "Page", "Sign", "read_page"]

MAX_LINKS = 2000
_DOOR_TEXT, _DOOR_LINKS, _DOOR_FRAMES = 300, 4, 4
_DOOR_SIDE = 400  # pixels: a smaller frame is a banner, a player or a counter

_LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src", "link": "href"}
_REFRESH = re.compile(
    r"""\s*+[\d.]++\s*+[;,\s]?\s*+(?:url\s*+=\s*+)?(?:"([^"]*+)|'([^']*+)|(.*))""", re.I | re.S
)


class Page(NamedTuple):
    images: list[Found]  # in document order, each once
    links: list[str]  # canonical hrefs, on any site, each once, without the page itself
    refresh: str | None  # where a meta refresh or a Refresh header leads
    signs: frozenset[Sign]
    frames: Sequence[str] = ()  # those of the links that it embeds beside content of its own
    forwards: Sequence[str] = ()  # where it leads, if it is nothing but frames or a redirect
    prose: int = 0  # characters of text outside links
    title: str = ""
    description: str = ""
    hints: frozenset[Sign] = frozenset()  # that a browser might show more


def read_page(
    body: bytes, url: str, charset: str | None, headers: Mapping[str, str], rules: Sequence[Rule] = ()
) -> Page:
    """Never fails: whatever the bytes are, a browser would show something. `url` is the final URL."""
    headers = {name.lower(): value for name, value in headers.items()}
    text, encoding = decode(body, charset)
    resolver = Resolver(url, encoding)
    media = MediaCollector(resolver)
    around, scripts = Surroundings(), ScriptCollector()
    images, signs = ImageCollector(resolver, around), SignCollector(headers)
    frames: list[str] = []
    doors: list[str] = []
    links: dict[str, None] = {}
    own = resolver.resolve(url)
    own_link = page_link(own) if own else None
    refresh = _refresh_target(headers.get("refresh", ""), resolver)
    resolver.rebase(_base_reference(text))
    seen: set[str] = set()
    for tag in styled(scan(text), rules):
        around.see(tag)
        scripts.see(tag)
        images.see(tag)
        media.see(tag)
        signs.see(tag)
        if tag.name == "meta" and tag.attributes.get("http-equiv", "").lower() == "refresh":
            refresh = refresh or _refresh_target(tag.attributes.get("content", ""), resolver)
        elif (target := resolver.resolve(_link_reference(tag))) and target.href not in seen:
            seen.add(target.href)
            if is_image_url(target):
                images.add_url(target, "link")
            elif media.add_link(target):
                continue
            elif len(links) < MAX_LINKS and (link := page_link(target)) and link != own_link:
                if tag.name in ("frame", "iframe"):
                    if around.mark is Mark.AD or is_ad_address(link):
                        continue
                    frames.append(link)
                    doors += [link] * all(side >= _DOOR_SIDE for side in shown_sides(tag.attributes))
                links[link] = None
    found = images.images
    for image in found:  # A script would make links of the records in its data.
        if image.via == "json" and image.link and len(links) < MAX_LINKS and (link := page_link(image.link)):
            links |= {} if link == own_link else {link: None}
    refresh = None if refresh == own_link else refresh
    shown = sum(image.via not in ("og", "json") for image in found)
    page_signs = signs.signs(shown, len(links))
    found += media.files
    forwards = []
    # A gate's script also sends people away, if they say no.
    if not (shown or signs.has_button or Sign.age_gate in page_signs) and (
        signs.prose < _DOOR_TEXT and len(links) - len(frames) <= _DOOR_LINKS
    ):
        sent_to = resolver.resolve(scripts.redirect)
        ahead = refresh or (page_link(sent_to) if sent_to else None)
        if ahead and ahead != own_link:
            forwards = [ahead]
        elif Sign.script_only not in page_signs:  # An app's empty shell may have a frame for ads or a chat.
            forwards, frames = doors[:_DOOR_FRAMES], [frame for frame in frames if frame not in doors]
    if refresh or forwards:
        page_signs -= {Sign.script_only}
    return Page(
        found,
        list(links),
        refresh,
        page_signs,
        frames,
        forwards,
        signs.prose,
        signs.title,
        signs.description,
        frozenset(() if refresh or forwards else scripts.signs),
    )


def _base_reference(text: str) -> str:
    """The first <base href> holds for the whole page, also for what stands before it."""
    if not re.search(r"<base\s", text, re.I):
        return ""
    return next(
        (tag.attributes["href"] for tag in scan(text) if tag.name == "base" and "href" in tag.attributes), ""
    )


def _link_reference(tag: Tag) -> str:
    name, attributes, text = tag
    if name not in _LINK_ATTRIBUTES or (name == "link" and attributes.get("rel", "").lower() != "next"):
        return ""
    method = attributes.get("data-method") or attributes.get("data-turbo-method") or "get"
    if method.lower() != "get" or is_action_label(text):
        return ""
    return attributes.get(_LINK_ATTRIBUTES[name], "")


def _refresh_target(content: str, resolver: Resolver) -> str | None:
    found = _REFRESH.match(content)
    target = resolver.resolve(found[1] or found[2] or found[3] or "") if found else None
    return page_link(target) if target else None
