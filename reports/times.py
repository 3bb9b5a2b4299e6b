"""Times as reports write and read them."""

import re
import time
from datetime import UTC, datetime

from store.errors import BadValue

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])")


def iso(seconds: float | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_time(text: str, *, future: bool = False) -> float:
    """A date, a date and time (UTC unless it says otherwise), or a span from now such as `7d`."""
    if span := _SPAN.fullmatch(text.strip()):
        return time.time() + float(span[1]) * _UNIT_SECONDS[span[2]] * (1 if future else -1)
    try:
        moment = datetime.fromisoformat(text.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise BadValue(
            f"{text!r} is not a time. Write a date such as 2027-01-31, or a span such as 12h or 7d."
        ) from None
