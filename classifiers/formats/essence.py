"""A file cut down to what draws its pixels. Browsers pass over the rest, however damaged it is."""

from typing import NamedTuple


class Essence(NamedTuple):
    blob: bytes
    """Well formed, except that its pixel data may end early."""
    frames: int = 1
    """How many have at least begun."""
    missing: float = 0.0
    """The share of the picture that the file declares and does not hold, as far as its structure shows."""
    exif: bytes = b""
    padded: bool = False
    """Its pixel data was given an ending, so the decoder may not notice that it is short."""
