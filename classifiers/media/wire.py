"""Messages between a process and its decoder. They are plain JSON, since a decoder is not to be trusted."""

import json
import struct
from typing import IO, Any

_LENGTHS = struct.Struct("<II")
MAX_BYTES = 80 * 2**20


def send(pipe: IO[bytes], message: dict[str, Any], payload: bytes = b"") -> None:
    text = json.dumps(message).encode()
    pipe.write(_LENGTHS.pack(len(text), len(payload)) + text)
    pipe.write(payload)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    """Raises EOFError when the other side has gone."""
    text_bytes, payload_bytes = _LENGTHS.unpack(_read(pipe, _LENGTHS.size))
    return json.loads(_read(pipe, text_bytes)), _read(pipe, payload_bytes)


def _read(pipe: IO[bytes], count: int) -> bytes:
    if count > MAX_BYTES or len(data := pipe.read(count)) < count:
        raise EOFError
    return data
