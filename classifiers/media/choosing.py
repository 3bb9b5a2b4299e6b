"""Which frames of a clip to judge, given all its packets."""

from collections.abc import Sequence
from typing import NamedTuple

CHEAP_PIXELS = 25_000_000
"""What may be decoded, in all, to reach frames that lie far from any key frame."""
NEEDED_PIXELS = 1_000_000_000
"""The same, where the picture has changed since the key frame."""
_CHANGE_SHARE = 0.5
"""A packet of this share of its key frame's size is a cut, or what follows a plain title card."""


class PacketFacts(NamedTuple):
    second: float
    size: int
    key: bool


def choose(packets: Sequence[PacketFacts], count: int, frame_pixels: int) -> tuple[list[int], int]:
    """The indexes of up to `count` packets, and the number of stretches that need a look and get none.

    The length is cut into `count` stretches. Each gives its key frame nearest the middle, or else the one
    that it depends on, or else, if that is taken, a frame of its own. The first packet is a key frame.
    """
    first, last = min(packet.second for packet in packets), max(packet.second for packet in packets)
    length = (last - first) / count or 1.0
    stretches: list[list[int]] = [[] for _ in range(count)]
    for index, packet in enumerate(packets):
        stretches[min(count - 1, int((packet.second - first) / length))].append(index)
    chosen: list[int] = []
    spent = unseen = 0
    for number, stretch in enumerate(stretches):
        if not stretch:
            continue
        middle = first + (number + 0.5) * length
        keys = [index for index in stretch if packets[index].key]
        target = min(keys or stretch, key=lambda index: abs(packets[index].second - middle))
        key = next(index for index in range(target, -1, -1) if packets[index].key)
        if key not in chosen:
            chosen.append(key)
            continue
        since = max(index for index in chosen if index <= target)
        changed = any(
            p.size > _CHANGE_SHARE * packets[key].size for p in packets[since + 1 : stretch[-1] + 1]
        )
        cost = (target - since) * frame_pixels
        if spent + cost <= (NEEDED_PIXELS if changed else CHEAP_PIXELS):
            chosen.append(target)
            spent += cost
        else:
            unseen += changed
    spare = [index for index, packet in enumerate(packets) if packet.key and index not in chosen]
    # Spread, since one wild timestamp puts all the other packets into a single stretch.
    room = count - len(chosen)
    chosen += [spare[(2 * step + 1) * len(spare) // (2 * room)] for step in range(room) if spare]
    return sorted(set(chosen)), unseen
