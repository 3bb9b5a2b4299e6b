"""Grouping images whose perceptual hashes are nearly equal, so that copies of one picture count once."""

from collections.abc import Iterator, Sequence

MAX_DISTANCE_BITS = 6
FEW = 48
"""Up to this many hashes, plain Python is quicker than starting NumPy."""
ALL_PAIRS_UP_TO = 4000
NEIGHBOURS = 32
_MASK = (1 << 64) - 1


def group_of_each(hashes: Sequence[int]) -> list[int]:
    """A group number for each hash.

    A hash joins the first group whose founder is near it, so small differences never chain distinct
    pictures together. The result does not depend on the order of the hashes.
    """
    distinct = sorted({value & _MASK for value in hashes})
    founder = list(range(len(distinct)))
    for low, high in sorted(_near_pairs(distinct)):
        if founder[low] == low and founder[high] == high:
            founder[high] = low
    group = dict(zip(distinct, founder, strict=True))
    return [group[value & _MASK] for value in hashes]


def _near_pairs(values: list[int]) -> Iterator[tuple[int, int]]:
    if len(values) <= FEW:
        for high, value in enumerate(values):
            yield from (
                (low, high) for low in range(high) if (values[low] ^ value).bit_count() <= MAX_DISTANCE_BITS
            )
        return
    import numpy as np

    array = np.array(values, dtype=np.uint64)
    # In a large source only neighbours in sorted order are compared, with each nibble in turn leading.
    # That keeps the time near linear, and misses a few copies where a few make no difference.
    exact = len(values) <= ALL_PAIRS_UP_TO
    for shift in [0] if exact else range(0, 64, 4):
        turned = (array << np.uint64(shift)) | (array >> np.uint64(64 - shift)) if shift else array
        order = np.argsort(turned)
        ordered = turned[order]
        for gap in range(1, len(values) if exact else NEIGHBOURS):
            near = np.flatnonzero(np.bitwise_count(ordered[gap:] ^ ordered[:-gap]) <= MAX_DISTANCE_BITS)
            if near.size:
                ends = order[near], order[near + gap]
                yield from zip(np.minimum(*ends).tolist(), np.maximum(*ends).tolist(), strict=True)
