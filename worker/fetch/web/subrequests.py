"""The requests that reading a page takes."""

from collections.abc import Sequence
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes = b""
