"""Which button, if any, is a plain way past an age gate or a cookie wall. Pure decisions."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_MAX_LABEL_CHARACTERS = 120
_MAX_UNKNOWN_LETTERS = 12
"""In a claim of age. More would make it a headline: "I am 18 and this is my story"."""
_AGE_LIMIT = r"(?<![\d.,])(?:18|19|20|21)(?![\d%]|[.,]\d)"
_SPACED = "a-z\u00c0-\u06ff"  # from Latin to Arabic
_PRICE = re.compile("[$€£¥₽]")


class Button(StrEnum):
    AGE = "age"
    COOKIES = "cookies"


class Control(NamedTuple):
    """A visible button, link or checkbox."""

    label: str
    around: str
    """The text of the dialog or box that it stands in."""
    prominent: bool
    """It stands in an overlay, or on a page that holds little else."""
    asks: bool
    """Its form or dialog wants something typed, chosen or solved: a birth date, a password, a card."""
    leaves: bool
    """It is a link to another site."""


def choose(controls: Iterable[Control], allowed: Iterable[Button]) -> tuple[int, Button] | None:
    """The position of the control to press, and what it is."""
    meanings = [meaning(control) for control in controls]
    return next(((meanings.index(button), button) for button in allowed if button in meanings), None)


def meaning(control: Control) -> Button | None:
    label = _plain(control.label)
    if control.asks or control.leaves or len(label) > _MAX_LABEL_CHARACTERS or _PRICE.search(label):
        return None
    if _words("refusal", "commitment").search(label):
        return None
    claims = _words("i_am").search(label) and (re.search(_AGE_LIMIT, label) or _words("of_age").search(label))
    if not claims and not _words("yes").search(label):
        return None
    around = _plain(control.around)
    unknown = re.sub(
        rf"{_AGE_LIMIT}|\W", "", _words("yes", "i_am", "of_age", "years", "filler").sub("", label)
    )
    if claims:
        in_gate = control.prominent and asks_for_age(around.replace(label, ""))
        return Button.AGE if in_gate or len(unknown) <= _MAX_UNKNOWN_LETTERS else None
    if unknown:
        return None
    if control.prominent and asks_for_age(f"{around} {label}") and not _words("cookies").search(label):
        return Button.AGE
    return Button.COOKIES if _words("cookies").search(f"{around} {label}") else None


def asks_for_age(text: str) -> bool:
    """Not for a mere mention, as in "2 adults" or "20 years in business"."""
    limit = rf"\+18|(?<![\d.,])(?:18|21) ?(?:\+|{_words('years').pattern})"
    return bool(re.search(limit, text := _plain(text)) or _words("about_age").search(text))


def _plain(text: str) -> str:
    """In lower case, without accents or width variants."""
    letters = unicodedata.normalize("NFKD", text.lower().replace("\u2019", "'"))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


@cache
def _words(*kinds: str) -> re.Pattern[str]:
    lists = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
    words = sorted(
        (_plain(word.strip()) for kind in kinds for word in lists[kind].split(",")), key=len, reverse=True
    )
    spaced = [word for word in words if re.search(f"[{_SPACED}]", word)]
    whole = rf"(?<![{_SPACED}])(?:{'|'.join(spaced)})(?![{_SPACED}])"
    return re.compile("|".join([whole, *(word for word in words if word not in spaced)]))
