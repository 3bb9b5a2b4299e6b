"""Numbers, times and messages as the pages write them."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from pixsieve.cli.output import printable
from reports.queries.places import place_in_words
from store.codes import Outcome

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
_COMMAND = re.compile(r"`([^`]+)`")


def count(number: float) -> str:
    return f"{number:,.0f}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), _UNITS[-1])
    return f"{seconds / size:.0f} {unit}"


def ago(moment: str) -> str:
    seconds = time.time() - datetime.fromisoformat(moment).timestamp()
    if abs(seconds) < 10:
        return "just now"
    return f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(-seconds)}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (text[-1:] not in ("", "."))


def visible(text: str) -> str:
    """Spell out the characters that would hide or reorder the text around them."""
    return "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))


def prose(text: str) -> Markup:
    """A message, with the commands that it quotes set as code."""
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escape(visible(text)))))


def position(share: float) -> str:
    """Along a chart."""
    return f"{share:.2%}"


def label(evidence: dict[str, Any]) -> str:
    """What flagged an image."""
    return evidence["label"] or ("known image" if evidence["outcome"] == Outcome.FLAGGED else "")


FILTERS: dict[str, Callable[[Any], str | None]] = {
    "number": count,
    "percent": percent,
    "duration": duration,
    "ago": ago,
    "sentence": sentence,
    "prose": prose,
    "position": position,
    "label": label,
    "place": place_in_words,
}
