"""What a person sees on a page, whichever way it reaches the browser."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple


class Link(NamedTuple):
    href: str
    text: str

    def __str__(self) -> str:
        return f'<a href="{escape(self.href)}">{self.text}</a>'


class Card(NamedTuple):
    """A picture, a link, or a picture that is a link."""

    src: str | None
    href: str | None = None
    caption: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    cards: Sequence[Card] = ()
    paragraphs: int = 0
    links: Sequence[Link] = ()
    pager: Sequence[Link] = ()
    head: str = ""
    markup: str = ""
    """Further HTML, below the cards."""
