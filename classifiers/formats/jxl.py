"""Read a JPEG XL header: the plug-in decodes on opening, before any limit could act."""

import struct

_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_HEADER_BYTES = 9


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value = int.from_bytes(data, "little")

    def take(self, count: int) -> int:
        self._value, taken = divmod(self._value, 1 << count)
        return taken

    def size(self) -> tuple[int, int]:
        small = self.take(1)
        height = self._side(small)
        if ratio := self.take(3):
            across, down = _RATIOS[ratio - 1]
            return height * across // down, height
        return self._side(small), height

    def _side(self, small: int) -> int:
        return 8 * (self.take(5) + 1) if small else self.take((9, 13, 18, 30)[self.take(2)]) + 1


def read_size(blob: bytes) -> tuple[int, int]:
    """The width and height in the SizeHeader of ISO/IEC 18181-1."""
    start = _codestream(blob) + 2
    return _Bits(blob[start : start + _HEADER_BYTES]).size()


def _codestream(blob: bytes) -> int:
    if blob.startswith(b"\xff\x0a"):
        return 0
    at: int = 0
    while True:
        length, name = struct.unpack_from(">I4s", blob, at)
        body = at + 8
        if length == 1:
            length, body = struct.unpack_from(">Q", blob, body)[0], body + 8
        if name in (b"jxlc", b"jxlp"):
            return body + 4 if name == b"jxlp" else body
        if length < 8:
            raise ValueError("it holds no image")
        at += length
