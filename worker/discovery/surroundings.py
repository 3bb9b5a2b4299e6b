"""What stands around a tag: the link that it is in, and whether it is in an ad or a sidebar."""

import re
from collections.abc import Mapping

from store.codes import Mark
from worker.discovery.markup import Tag

_AD_NAME = re.compile(
    r"(?<!\S)(?!(?:no|has|with|without)[-_])(?:\w++[-_])??(?:ads?|adv|advert(?:s|isements?|ising)?|adsbygoogle"
    r"|ad(?:slot|unit|box|banner)|sponsor(?:s|ed)?)(?:[-_](?!free|enabled|supported)[\w-]++)?(?!\S)"
)
_AD_ADDRESS = re.compile(r"//(?:ads?\d*|adserver|banners?)\.|/(?:ads?|adverts?|adserver|sponsors?)/")
_SIDEBAR = re.compile(r"(?<!\S)sidebar(?:[-_](?:left|right|\d))?(?!\S)")
_ASIDES = frozenset({"aside", "footer", "nav"})
_CONTAINERS = _ASIDES | {"div", "section", "span", "ins", "li", "ul", "figure", "a", "p", "td"}


def is_ad_address(href: str) -> bool:
    return _AD_ADDRESS.search(href) is not None


class Surroundings:
    def __init__(self) -> None:
        self.link = ""
        """The reference of the open <a>."""
        self._open: dict[Mark, tuple[str, int]] = {}  # the element that began each, and how deep we are in it
        self._own: Mark | None = None

    @property
    def mark(self) -> Mark | None:
        return self._own or (Mark.AD if Mark.AD in self._open else next(iter(self._open), None))

    def see(self, tag: Tag) -> None:
        name, attributes, _ = tag
        if name in ("a", "/a"):
            self.link = attributes.get("href", "")
        for mark, (element, depth) in list(self._open.items()) if self._open else ():
            depth += (name == element) - (name == f"/{element}")
            if (depth and name not in ("main", "article")) or (
                depth and mark is Mark.AD and name == "article"
            ):
                self._open[mark] = element, depth
            else:  # Whatever holds the main part of a page is no ad, or was never closed.
                del self._open[mark]
        self._own = _mark_of(name, attributes) if attributes or name in _ASIDES else None
        if self._own and name in _CONTAINERS:
            self._open.setdefault(self._own, (name, 1))


def _mark_of(name: str, attributes: Mapping[str, str]) -> Mark | None:
    names = " ".join(attributes.get(key, "")[:300] for key in ("class", "id", "rel", "aria-label")).lower()
    if (("ad" in names or "sponsor" in names) and _AD_NAME.search(names)) or "data-ad-slot" in attributes:
        return Mark.AD
    return Mark.ASIDE if name in _ASIDES or ("sidebar" in names and _SIDEBAR.search(names)) else None
