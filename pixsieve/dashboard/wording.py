"""Numbers and times as the pages write them."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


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
    return text[:1].upper() + text[1:] + "." * (not text.endswith("."))


FILTERS: dict[str, Callable[[Any], str]] = {
    "number": count,
    "percent": percent,
    "duration": duration,
    "ago": ago,
    "sentence": sentence,
}
