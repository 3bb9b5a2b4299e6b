"""From a source's sightings to its distinct images."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from reports.verdicts.near_copies import group_of_each
from store.bulk import among
from store.codes import Basis
from store.schema.evidence import pictures, sightings

_THREAD = re.compile(r"thread|topic|forum|discussion|comments|/t/", re.I)
# A link to one post does not say which thread it shows, so all such links are one page.
_PAGE_NUMBER = re.compile(
    r"[?&;](?:page|pg|start|offset|st|p|pid|postid|msg)=\d+|[/_-]page[/_-]?\d+/?|/p\d+/?$", re.I
)
_TOPIC_OFFSET = re.compile(r"(topic[=,]\d+)\.(?:msg)?\d+", re.I)
_INDEX_FILE = re.compile(r"(?<=/)(?:index|default)\.(?:html?|php|aspx?)$", re.I)
_POST_NUMBER = re.compile(r"(/(?:t|threads?|topics?)/(?:[^/?]*[^/?\d][^/?]*/)?\d+)/\d+/?$", re.I)


class Sighting(NamedTuple):
    source: str
    basis: str
    crawl_id: int | None
    page: str | None
    seen_at: float
    phash: int
    flagged: bool
    graphic: bool


@dataclass(slots=True)
class Image:
    """One picture, with all its near-copies."""

    flagged: bool = False
    sampled: bool = False
    """Part of a whole folder or bucket, or of a representative list."""
    pages: set[str] = field(default_factory=set)
    """The pages of our own crawl that show it."""
    only_crawled: bool = True
    partial: bool = False
    """Only a crawl that was stopped has seen it."""


def sightings_of(
    connection: Connection, names: Collection[str], *conditions: ColumnElement[bool]
) -> dict[str, list[Sighting]]:
    seen, picture = sightings.c, pictures.c
    query = (
        select(seen.source, seen.basis, seen.crawl_id, seen.page, seen.seen_at)
        .add_columns(picture.phash, picture.flagged, picture.graphic)
        .join(pictures, (picture.sha256 == seen.sha256) & (picture.chain_id == seen.chain_id))
        .where(among(connection, seen.source, names), *conditions)
        .where(picture.flagged | picture.gap_reason.is_(None))  # what was not seen whole is never clear
    )
    found: dict[str, list[Sighting]] = defaultdict(list)
    for row in connection.execute(query):
        found[row.source].append(Sighting(*row))
    return found


def distinct_images(seen: Sequence[Sighting]) -> list[Image]:
    # A site's logos and placeholders would make any site look clean.
    seen = [
        one for one in seen if one.flagged or not one.graphic or one.basis in (Basis.SAMPLE, Basis.LISTED)
    ]
    images: dict[int, Image] = defaultdict(lambda: Image(partial=True))
    for one, group in zip(seen, group_of_each([one.phash for one in seen]), strict=True):
        image = images[group]
        image.flagged |= one.flagged
        image.partial &= one.basis == Basis.PARTIAL
        image.sampled |= one.basis == Basis.SAMPLE
        if one.basis == Basis.CRAWL and one.page:
            image.pages.add(whole_page(one.page))
        else:
            image.only_crawled = False
    return list(images.values())


def whole_page(url: str) -> str:
    """One name for all the numbered pages of a forum thread, which one visitor can fill."""
    if not _THREAD.search(url, url.find("/", len("https://"))):
        return _INDEX_FILE.sub("", url)
    return _POST_NUMBER.sub(r"\1", _PAGE_NUMBER.sub("", _TOPIC_OFFSET.sub(r"\1", url))).rstrip("/")
