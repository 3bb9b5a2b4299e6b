"""Choose one size from a `srcset` attribute."""

import re
from itertools import islice

FITTING_WIDTH = 320  # pixels: what the detector looks at, so a larger file only costs more
_MAX_CANDIDATES = 50

# A URL may hold commas; only trailing ones end the candidate.
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|([^,]*+))", re.A)
_DESCRIPTOR = re.compile(r"(\d{1,6})w(?:\s++\d++h)?|(\d{0,3}\.?\d{1,20})x", re.A)


def choose(srcset: str, src: str | None = None) -> str | None:
    """The narrowest candidate that is wide enough, else the widest. Beside densities, `src` is 1x."""
    candidates: list[tuple[float, str]] = []
    for found in islice(_CANDIDATE.finditer(srcset), _MAX_CANDIDATES):
        descriptor = _DESCRIPTOR.fullmatch((found[2] or "").strip() or "1x")
        if descriptor is None:
            continue
        if descriptor[1]:
            src = None
        width = int(descriptor[1]) if descriptor[1] else float(descriptor[2]) * FITTING_WIDTH
        candidates.append((width, found[1].rstrip(",")))
    if src:
        candidates.append((FITTING_WIDTH, src))
    if fitting := [candidate for candidate in candidates if candidate[0] >= FITTING_WIDTH]:
        return min(fitting, key=lambda candidate: candidate[0])[1]
    return max(candidates)[1] if candidates else None
