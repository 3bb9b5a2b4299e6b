"""What the markup gives away about a page's scripts, without running them."""

import re

from store.codes import Sign
from worker.discovery.markup import Tag

_SHORT_SCRIPT = 600
_SCRIPT_READ = 20_000
_TRACKER = re.compile(
    r"analytics|gtag|gtm\.|matomo|piwik|pixel|\bstats?\b|track|\bads?\b|adsby|consent|cookie", re.I
)
_BUILDS = re.compile(
    r"innerHTML|insertAdjacent|append|document\.write|fetch\(|XMLHttp|location|import\b|\.src\b"
)
_SCROLLS = re.compile(r"""IntersectionObserver|["'.](?:on)?scroll\b""")
_QUOTED = r"""["'`](?P<url>[^"'`]++)["'`](?!\s*+\+)"""
_REDIRECT = re.compile(
    rf"\blocation(?:(?:\.href)?\s*+=|\.(?:replace|assign)\()\s*+(?:{_QUOTED}|(?P<name>\w++)\s*+(?![^;)}}]))"
)
_SLOTS = frozenset({"div", "section", "main", "ul"})
_GALLERY = re.compile(
    r"(?<!\S)(?:js-)?(?:(?:photo|image|media|thumb)[-_]?)?(?:gallery|photos|pics|pictures|thumbs|albums?|grid|"
    r"masonry|feed|root|app|__next|__nuxt)(?:[-_]?(?:container|root|app|grid|list))?(?!\S)",
    re.I,
)
_NO_GALLERY = re.compile(
    r"\bads?\b|ad[-_\d]|banner|cookie|consent|comment|disqus|modal|overlay|fb-root|map|captcha|toast|chat|top|"
    r"search|menu|nav|clear|portal|share|news",
    re.I,
)
_MORE = re.compile(r"sentinel|infinite|load[-_]?more", re.I)
_WAITING = re.compile(r"\W*+(?:loading\W*+)?", re.I)


class ScriptCollector:
    def __init__(self) -> None:
        self.redirect = ""
        """The reference that a short script sends the browser to."""
        self._signs: set[Sign] = set()
        self._empty: Tag | None = None  # the start tag just before, if no text follows it

    @property
    def signs(self) -> set[Sign]:
        return self._signs if Sign.scripted in self._signs else set()

    def see(self, tag: Tag) -> None:
        name, attributes, text = tag
        if self._empty and name == f"/{self._empty.name}":
            self._see_empty(self._empty)
        self._empty = None
        if name == "script" and "json" not in attributes.get("type", ""):
            self._see_script(attributes.get("src"), text[:_SCRIPT_READ])
        elif name == "body" and "onload" in attributes:
            self._see_script(None, attributes["onload"])
        elif name in _SLOTS and attributes and "style" not in attributes and _WAITING.fullmatch(text):
            self._empty = tag

    def _see_script(self, src: str | None, text: str) -> None:
        if not _TRACKER.search(src) if src else _BUILDS.search(text) and "googletagmanager" not in text:
            self._signs.add(Sign.scripted)
        if _SCROLLS.search(text) and "fetch(" in text:
            self._signs.add(Sign.endless)
        if len(text) < _SHORT_SCRIPT and not self.redirect and (found := _REDIRECT.search(text)):
            variable = found["name"] and re.search(rf"\b{found['name']}\s*+=\s*+{_QUOTED}", text)
            self.redirect = (variable["url"] if variable else found["url"] or "").replace("\\/", "/")

    def _see_empty(self, tag: Tag) -> None:
        identifier = tag.attributes.get("id", "")[:100]
        names = f"{identifier} {tag.attributes.get('class', '')[:200]}"
        if _MORE.search(names):
            self._signs.add(Sign.endless)
        elif _GALLERY.search(names) or "data-gallery" in tag.attributes:
            self._signs.add(Sign.empty_gallery)
        elif identifier and not _NO_GALLERY.search(names):
            self._signs.add(Sign.empty_slot)
