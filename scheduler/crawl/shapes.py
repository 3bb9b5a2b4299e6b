"""Telling from their URLs which pages or pictures are one, which are of one kind, and whose they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache

MIN_PAGES_OF_A_SHAPE = 4
MAX_SIMILAR_SHAPES = (3, 8)
"""More than this, and what tells them apart is a name or a title. First for files, then for folders."""

_VIEW = re.compile(
    r"(?<=[?&])(?:lang|language|locale|hl|print|amp|sort|order|orderby|theme|ref|share|mobile|currency)"
    r"(?:=[^&]*+)?(?:&|\Z)"
)
_SIZE = re.compile(
    r"(?<=[?&])(?:w|h|width|height|resize|fit|crop|q|quality|dpr|fm|format|auto|ssl|strip|ver|lang)=[^&]*+&?"
    r"|-\d{2,4}x\d{2,4}(?=\.\w{3,4}(?:\?|\Z))|/(?:[wh]_\d+[^/]*+|\d{2,4}x\d{2,4})(?=/)"
)
_PAGE_NUMBER = re.compile(r"(?:[?&](?:page|pg|p)=|/(?:page[/-])?)\d{1,3}/?\Z")
_INDEX_FILE = re.compile(r"/(?:index|default)\.(?:html?|php|aspx?)\Z")
_SERVICE = re.compile(
    r"[/=](?:log[-_]?in|sign[-_]?(?:in|up)|register|join|subscribe|(?:my[-_]?)?account|cart|basket|search|"
    r"(?:wp-)?admin|wp-login|cgi-bin|feed|print|contact|privacy|terms)(?![a-z])",
    re.I,
)
_SIGN_IN = re.compile(r"/(?:log[-_]?in|sign[-_]?(?:in|up)|register|join|subscribe|paywall)(?![a-z-])", re.I)
_GALLERY = re.compile(r"/(?:galler(?:y|ies)|photos?|pic(?:ture)?s|albums?|videos?|members?)(?![a-z])", re.I)
_TENANT_PATH = re.compile(
    r"/(?:[~@][^/?]+|(?:u|users?|members?|profiles?|people|blogs|sites|channels?)/[^/?]+|[a-z][^/?.]*)", re.I
)


@lru_cache(maxsize=1 << 14)
def host_of(url: str) -> str:
    """Of a canonical href, without `www.`."""
    authority = url.split("/", 3)[2]
    return (authority if authority[-1] == "]" else authority.rsplit(":", 1)[0]).removeprefix("www.")


def path_of(url: str) -> str:
    return url[url.index("/", len("https://")) :]


@lru_cache(maxsize=1 << 14)
def page_key(url: str, *, views: bool = False) -> str:
    """One name for all the spellings of a page and, without `views`, for its languages and print version."""
    path, _, query = url.partition("//")[2].removeprefix("www.").partition("?")
    if "." in path[-5:]:
        path = _INDEX_FILE.sub("", path)
    if query and not views:
        query = _VIEW.sub("", f"?{query}")[1:].rstrip("&")
    return f"{path.rstrip('/')}?{query}" if query else path.rstrip("/")


@lru_cache(maxsize=1 << 14)
def picture_key(url: str) -> str:
    """One name for the sizes of a picture, as WordPress and the image CDNs write them."""
    return _SIZE.sub("", url).rstrip("?&")


@lru_cache(maxsize=1 << 14)
def is_service(url: str) -> bool:
    """A page that ordinary sites keep crawlers out of, and that shows no pictures."""
    return _SERVICE.search(path_of(url)) is not None


def are_numbered_alike(one: str, other: str) -> bool:
    """Whether they differ only in a page number at the end, which the first page may lack."""
    stems = [{url.rstrip("/"), _PAGE_NUMBER.sub("", url).rstrip("/")} for url in (one, other)]
    return any(path_of(f"{stem}/").strip("/") for stem in stems[0] & stems[1])


def is_sign_in(url: str) -> bool:
    return _SIGN_IN.search(path_of(url)) is not None


def is_gallery(url: str) -> bool:
    return _GALLERY.match(path_of(url)) is not None


def tenant_path(url: str) -> str | None:
    """The start of the path, if it may be somebody's name."""
    return found[0] if (found := _TENANT_PATH.match(path_of(url))) else None


def is_anonymous(shape: str) -> bool:
    """It has no word of its own, so its pages need have nothing in common."""
    return set(shape.partition("/")[2]) <= {"*", "/"}


def fold_shapes(pages: Mapping[str, int]) -> dict[str, str]:
    """For each URL shape, given its number of pages, the narrowest pattern that enough pages share."""
    folded, left = dict[str, str](), dict(pages)
    for level, most in enumerate(MAX_SIMILAR_SHAPES):
        counts, similar = Counter[str](), defaultdict(set)
        for shape, count in left.items():
            counts[_patterns(shape)[level]] += count
        for shape in left:
            if counts[_patterns(shape)[level]] >= MIN_PAGES_OF_A_SHAPE:
                similar[_patterns(shape)[level + 1]].add(_patterns(shape)[level])
        kept = {pattern for patterns in similar.values() if len(patterns) <= most for pattern in patterns}
        folded |= {shape: pattern for shape in left if (pattern := _patterns(shape)[level]) in kept}
        left = {shape: count for shape, count in left.items() if shape not in folded}
    return folded | {shape: _patterns(shape)[-1] for shape in left}


@lru_cache(maxsize=1 << 16)
def _patterns(shape: str) -> tuple[str, str, str]:
    """From narrow to wide: `/blog/0/a-title`, `/blog/*/*`, `/*/*/*`."""
    place, mark, query = shape.partition("?")
    host, *segments = place.rstrip("/").split("/")
    stars = ["*"] * len(segments)
    section = [segments[0], *stars[1:]] if len(segments) > 1 else stars
    return shape, "/".join([host, *section]) + mark + query, "/".join([host, *stars]) + mark
