"""Numbers, times and messages as the pages write them."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from pixsieve.cli.output import printable
from pixsieve.dashboard.advice import advice_for, health_of, plain, stop_in_words
from reports.blocklist.brake import MEANWHILE
from reports.queries.places import place_in_words
from store.codes import JobState, Outcome

KNOWN_IMAGE = "known image"
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
_RECHECK = re.compile(r"(?<!\S)--(mixed|stale)(?!\S)")
_COMMAND = re.compile(r"`([^`]+)`")


def count(number: float) -> str:
    return f"{number:,.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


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


def date(moment: str) -> str:
    day = datetime.fromisoformat(moment)
    return f"{day.day} {day:%B %Y}"


def date_and_time(moment: str) -> str:
    return f"{date(moment)}, {datetime.fromisoformat(moment):%H:%M} UTC"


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
    return evidence["label"] or (KNOWN_IMAGE if evidence["outcome"] == Outcome.FLAGGED else "")


def ending(job: dict[str, Any]) -> str:
    """Its state. `done` alone would pass for a success."""
    if job["state"] != JobState.DONE or 2 * job["failed"] <= job["total"] - job["skipped"]:
        return str(job["state"])
    return "mostly failed" if job["flagged"] or job["clear"] or job["read"] else "all failed"


def subject(job: dict[str, Any]) -> str:
    return _RECHECK.sub(r"(the \1 sources)", job["inputs"]) or "(found by a watch)"


def what_is_held(message: str) -> str:
    """Without the commands that follow."""
    return "".join(message.partition(MEANWHILE)[:2])


FILTERS: dict[str, Callable[..., object]] = {
    "counted": counted,
    "date": date,
    "date_and_time": date_and_time,
    "ending": ending,
    "subject": subject,
    "advice": advice_for,
    "plain": plain,
    "stop_in_words": stop_in_words,
    "what_is_held": what_is_held,
    "health": health_of,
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
