"""URLs that lead on for ever, and the kind of page that a URL stands for."""

import re
from collections import Counter
from datetime import UTC, datetime

from store.names.urls import Url

MAX_DEPTH = 15
MAX_PARAMETERS = 12
MAX_REPEATS = 2  # of one word in a path, or of one parameter

_YEAR, _MONTH = r"(?:1[89]|2[0-9])\d\d", r"(?:0?[1-9]|1[0-2])"
_CALENDAR_WORD = re.compile(
    r"(?<![a-z])(?:[ck]alend[ae]r\w{0,3}|calendrier|cal|agenda|events?|schedule)(?![a-z])"
)
# Only where the date is the page's whole name: /2019/05/sports-day is an article.
_ENDS_IN_DATE = re.compile(rf"/({_YEAR})[/-]{_MONTH}(?:[/-]\d\d?)?(?:/|\.\w{{3,4}})?\Z")
_ENDS_IN_NUMBERS = re.compile(r"/[ck]alend[ae]r(?:/(?:day|week|month|year))?(?:[/-]+\d{1,8}){1,3}/?\Z")
_DATE_PARAMETER = re.compile(r"(?:.*[-_])?(?:(?:event)?date|day|week|month|year|ym|[dmy])")
_DATE_VALUE = re.compile(rf"{_YEAR}-?[01]\d(?:-?[0-3]\d)?")
_IDENTIFIER = re.compile(r"(?<![0-9a-z])(?=[a-f]*+\d)[0-9a-f]{8,}+(?![0-9a-z])|\d+")


def is_trap(url: Url) -> bool:
    path, _, query = url.path.lower().partition("?")
    segments = [segment for segment in path.split("/") if segment]
    parameters = [part.partition("=") for part in query.split("&") if part]
    if path.count("/") > MAX_DEPTH or len(parameters) > MAX_PARAMETERS:
        return True
    # Numbers repeat in dates and in hashed folders.
    words = Counter(segment for segment in segments if not segment.isdigit())
    repeats = [*words.values(), *Counter(parameters).values()]
    return max(repeats, default=0) > MAX_REPEATS or _is_calendar(path, {k: v for k, _, v in parameters})


def url_shape(url: Url) -> str:
    """The URL with numbers, ids and query values folded: `a.test/post/0?page`."""
    path, _, query = url.path.lower().partition("?")
    names = sorted({_IDENTIFIER.sub("0", part.partition("=")[0]) for part in query.split("&") if part})
    return url.host + _IDENTIFIER.sub("0", path) + ("?" + "&".join(names) if names else "")


def _is_calendar(path: str, parameters: dict[str, str]) -> bool:
    dated = {name: value for name, value in parameters.items() if _DATE_PARAMETER.fullmatch(name)}
    if {"month", "year"} <= dated.keys():
        return True
    if any(len(name) > 1 and _DATE_VALUE.fullmatch(value) for name, value in dated.items()):
        return True
    date = _ENDS_IN_DATE.search(path)
    if date and int(date[1]) > datetime.now(UTC).year + 1:
        return True
    return bool(_ENDS_IN_NUMBERS.search(path) or ((date or dated) and _CALENDAR_WORD.search(path)))
