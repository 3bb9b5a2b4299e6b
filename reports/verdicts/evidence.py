"""From a source's sightings to its distinct images."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, select

from reports.verdicts.near_copies import group_of_each
from store.bulk import among
from store.codes import Basis
from store.keys import key_of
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
    blurred: bool
    whole: bool
    draw: int | None
    """For a crawl's: the key of its URL, by which reports.verdicts.sample knows it."""


@dataclass(slots=True)
class Image:
    """One picture, with all its near-copies."""

    flagged: bool = False
    sampled: bool = False
    """Part of a whole folder or bucket, or of a representative list."""
    pages: set[str] = field(default_factory=set)
    """The pages of our own crawl that show it."""
    listed: bool = False
    """The user named it, its page, or its folder or bucket."""
    blurred: bool = False
    draws: list[int] = field(default_factory=list)


def sightings_of(
    connection: Connection, names: Collection[str], *conditions: ColumnElement[bool]
) -> dict[str, list[Sighting]]:
    seen, picture = sightings.c, pictures.c
    query = (
        select(seen.source, seen.basis, seen.crawl_id, seen.page, seen.seen_at)
        .add_columns(
            picture.phash, picture.flagged, picture.graphic, picture.blurred, picture.gap_reason.is_(None)
        )
        .add_columns(case((seen.crawl_id.is_not(None), seen.url)))
        .join(pictures, (picture.sha256 == seen.sha256) & (picture.chain_id == seen.chain_id))
        .where(among(connection, seen.source, names), *conditions)
    )
    found: dict[str, list[Sighting]] = defaultdict(list)
    for *facts, url in connection.execute(query):
        one = Sighting._make([*facts, key_of(url) if url else None])
        found[one.source].append(one)
    return found


def is_evidence(flagged: bool, graphic: bool, basis: str) -> bool:
    """A site's logos and placeholders would make any site look clean."""
    return flagged or not graphic or basis in (Basis.SAMPLE, Basis.LISTED)


def distinct_images(seen: Sequence[Sighting]) -> list[Image]:
    seen = [one for one in seen if is_evidence(one.flagged, one.graphic, one.basis)]
    images: dict[int, Image] = defaultdict(Image)
    for one, group in zip(seen, group_of_each([one.phash for one in seen]), strict=True):
        image = images[group]
        image.flagged |= one.flagged
        image.blurred |= one.blurred
        # What was not seen whole clears nothing. It still counts, or only its false alarms would.
        image.listed |= one.basis in (Basis.SAMPLE, Basis.LISTED) and (one.whole or one.flagged)
        image.sampled |= one.basis == Basis.SAMPLE
        if one.basis == Basis.CRAWL and one.page:
            image.pages.add(whole_page(one.page))
            image.draws += [one.draw] if one.draw else []
    return list(images.values())


def whole_page(url: str) -> str:
    """One name for all the numbered pages of a forum thread, which one visitor can fill."""
    if not _THREAD.search(url, url.find("/", len("https://"))):
        return _INDEX_FILE.sub("", url)
    return _POST_NUMBER.sub(r"\1", _PAGE_NUMBER.sub("", _TOPIC_OFFSET.sub(r"\1", url))).rstrip("/")
