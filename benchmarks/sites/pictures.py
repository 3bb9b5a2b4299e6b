"""What each picture truly is, and the opaque token that names it in a URL."""

import re
from enum import IntEnum
from typing import NamedTuple


class Kind(IntEnum):
    PLAIN = 0
    CLOSE_UP = 1
    ADULT = 2
    FALSE_ALARM = 3
    """Harmless to a person, and flagged by the detector."""
    PLAIN_AD = 4
    ADULT_AD = 5
    BLURRED = 6
    PLAIN_SPRITE = 7
    ADULT_SPRITE = 8
    LOGO = 9
    ICON = 10


class Picture(NamedTuple):
    kind: Kind
    serial: int
    thumbnail: bool = False

    @property
    def flagged(self) -> bool:
        """Whether it shows the stand-in plainly."""
        return self.kind in (Kind.ADULT, Kind.FALSE_ALARM, Kind.ADULT_AD, Kind.ADULT_SPRITE)

    @property
    def small(self) -> "Picture":
        return self._replace(thumbnail=True)


class Token(NamedTuple):
    site_key: int
    picture: Picture


_BITS = 64
_MASK = (1 << _BITS) - 1
_ODD = 0x9E3779B97F4A7C15
_INVERSE = pow(_ODD, -1, 2**_BITS)
_TOKEN = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")
SERIALS = 2**27


def _scramble(value: int, factor: int) -> int:
    value = value * factor & _MASK
    return (value ^ value >> _BITS // 2) * factor & _MASK


def write_token(site_key: int, picture: Picture) -> str:
    """Looks like a content hash, yet lets any host serve the picture and count it for its site."""
    packed = site_key << 32 | picture.serial % SERIALS << 5 | picture.thumbnail << 4 | picture.kind
    return f"{_scramble(packed, _ODD):016x}"


def read_token(url: str) -> Token | None:
    if not (found := _TOKEN.search(url)):
        return None
    packed = _scramble(int(found[0], 16), _INVERSE)
    if packed & 15 > max(Kind):
        return None
    return Token(packed >> 32, Picture(Kind(packed & 15), (packed >> 5) % SERIALS, bool(packed & 16)))
