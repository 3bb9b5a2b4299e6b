"""The pictures taken from one file, and the one result that they add up to."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from classifiers.results import Gap, Place, Refusal, Refused, Scored, gap_of

STRICTNESS = 0.25
"""What a score's exponent gains each time that the stills which reach it are half as many.

It is fitted to the default detector's false alarms on harmless photos: see benchmarks/video.py.
"""
_NOTHING_TO_SEE = (Refusal.BLANK, Refusal.TOO_SMALL, Refusal.SVG)


class Still(NamedTuple):
    blob: bytes
    """A picture file, in memory."""
    place: Place = Place()


@dataclass(frozen=True)
class Stills:
    stills: Sequence[Still] = field(repr=False)
    gap: Gap | None = None
    document: bool = False
    """A site's papers say as little about it as its logos do, unless they are flagged."""
    sha256: bytes | None = None
    """Of the file, if it was read whole."""

    def identity(self) -> bytes:
        """Without the file's own digest, one of all that the result depends on."""
        if self.sha256:
            return self.sha256
        digest = hashlib.sha256(f"pixsieve stills {self.gap} {self.document}".encode())
        for blob, place in self.stills:
            digest.update(f"{place} {len(blob)}".encode())
            digest.update(blob)
        return digest.digest()


def pooled(scores: Sequence[float], count: int) -> float:
    """One label's score for `count` pictures, of which the highest alone would multiply the false alarms.

    As in Simes's test, the k-th highest score is discounted by how small a part k is of the count. A score
    that all reach stands as it is, and one that a lone frame reaches must be much surer.
    """
    ranked = enumerate(sorted(scores, reverse=True), start=1)
    return max(math.pow(score, 1 + STRICTNESS * math.log2(max(1, count / rank))) for rank, score in ranked)


def combine(taken: Stills, results: Sequence[Scored | Refused]) -> Scored | Refused:
    """`results` are the chain's, for each still. The result holds for any labels and threshold."""
    pairs = list(zip(taken.stills, results, strict=True))
    scored = [(still.place, result) for still, result in pairs if isinstance(result, Scored)]
    faults = [Gap(r.reason, r.detail) for r in results if isinstance(r, Refused)]
    faults = [fault for fault in faults if fault.reason not in _NOTHING_TO_SEE]
    faults += [result.gap for _, result in scored if result.gap]
    gap = taken.gap or (gap_of(len(faults) / len(results), *faults[0]) if faults else None)
    if not scored:
        return Refused(*gap) if gap else results[0]
    # Title cards and logos raise no false alarms, so they do not count against the other stills.
    pictures = [result for _, result in scored if not result.graphic] or [result for _, result in scored]
    scores, places = {}, {}
    for label in pictures[0].scores:
        of_each = [result.scores.get(label, 0.0) for _, result in scored]
        scores[label] = pooled(of_each, len(pictures))
        places[label] = scored[of_each.index(max(of_each))][0]
    # The hash is of the middle, since all the videos of a site may begin and end alike.
    middle = pictures[len(pictures) // 2]
    return replace(
        middle,
        scores=scores,
        skin=max(result.skin for result in pictures),
        graphic=middle.graphic or taken.document,
        blurred=all(result.blurred for result in pictures),
        gap=gap,
        places=places if scored[0][0] != Place() else None,
    )
