"""Which parts of an HLS video to fetch. Nothing here fetches them."""

import math
from collections import Counter
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from classifiers.errors import RefusedImageError
from classifiers.media.sandbox import VIDEO_FRAMES
from classifiers.results import Refusal

MAX_PLAYLIST_BYTES = 2 * 2**20
_ENOUGH_ROWS = 360
_CIPHER_BLOCK_BYTES = 16


class Resource(NamedTuple):
    url: str
    offset: int = 0
    length: int | None = None


class Segment(NamedTuple):
    part: Resource
    second: float
    header: Resource | None
    """What must stand before it to make a playable file."""
    key: Resource | None
    iv: int


def read_playlist(blob: bytes, url: str) -> str | list[Segment]:
    """The address of the rendition to read next, or up to eight segments spread over the length."""
    import m3u8

    if len(blob) > MAX_PLAYLIST_BYTES:
        raise RefusedImageError(Refusal.TOO_COSTLY, f"the playlist is over {MAX_PLAYLIST_BYTES:,} bytes")
    try:
        playlist = m3u8.parse(blob.decode("utf-8-sig", "replace"))
        if playlist["playlists"]:
            return str(urljoin(url, min(playlist["playlists"], key=_cost)["uri"]))
        segments = _segments(playlist, url)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise RefusedImageError(Refusal.CORRUPT_VIDEO, f"the playlist cannot be read: {error}") from None
    if not segments:
        raise RefusedImageError(Refusal.CORRUPT_VIDEO, "the playlist names no segment")
    return segments


def decrypted(data: bytes, key: bytes, iv: int) -> bytes:
    """AES-128, of a segment or of its start."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    if len(key) != _CIPHER_BLOCK_BYTES:
        raise RefusedImageError(Refusal.ENCRYPTED, "the playlist's key is not one of 128 bits")
    cipher = Cipher(algorithms.AES(key), modes.CBC(iv.to_bytes(_CIPHER_BLOCK_BYTES)))
    plain = cipher.decryptor().update(data)
    padding = plain[-1:] * plain[-1] if plain and plain[-1] <= _CIPHER_BLOCK_BYTES else b""
    return plain.removesuffix(padding)


def _cost(rendition: dict[str, Any]) -> tuple[bool, int, int]:
    """The smallest that is sharp enough comes first, then the sharpest, and last those of sound alone."""
    info = rendition["stream_info"]
    rows = min(map(int, info.get("resolution", "0x0").strip('"').lower().split("x")))
    sound = all(
        codec.strip().startswith(("mp4a", "ac-3", "ec-3")) for codec in info.get("codecs", "").split(",")
    )
    return sound, -min(rows, _ENOUGH_ROWS), int(info.get("bandwidth", 0))


def _segments(playlist: dict[str, Any], url: str) -> list[Segment]:
    entries = [entry for entry in playlist["segments"] if entry.get("uri")]
    lengths = [entry.get("duration") or 0.0 for entry in entries]
    *starts, total = accumulate((max(0.0, n) if math.isfinite(n) else 0.0 for n in lengths), initial=0.0)
    parts: list[Resource] = []
    for entry in entries:
        follows = parts[-1].offset + (parts[-1].length or 0) if parts else 0
        parts.append(_part(entry, url, follows))
    chosen = list(range(len(parts)))
    if len(parts) > VIDEO_FRAMES:
        # A batch can wait for only one host's allowance, so where segments alternate, one host's are taken.
        hosts = [urlsplit(part.url).netloc for part in parts]
        main = Counter(hosts).most_common(1)[0][0]
        times = starts if total else chosen
        stretch = (total or len(parts)) / VIDEO_FRAMES
        best: dict[int, tuple[bool, float, int]] = {}
        for index, time in enumerate(times):
            number, within = divmod(time / stretch, 1)
            rank = hosts[index] != main, abs(within - 0.5), index
            best[int(number)] = min(best.get(int(number), rank), rank)
        chosen = sorted(index for *_, index in best.values())[:VIDEO_FRAMES]
    first = playlist.get("media_sequence") or 0
    return [_segment(entries[index], parts[index], starts[index], first + index, url) for index in chosen]


def _segment(entry: dict[str, Any], part: Resource, second: float, sequence: int, url: str) -> Segment:
    header = _part(entry["init_section"], url) if entry.get("init_section") else None
    key = entry.get("key") or {"method": "NONE"}
    if key["method"] == "NONE":
        return Segment(part, second, header, None, 0)
    if key["method"] != "AES-128" or key.get("keyformat", "identity") != "identity":
        raise RefusedImageError(Refusal.ENCRYPTED, "the video is under digital rights management")
    iv = int(key["iv"], 16) if key.get("iv") else sequence
    return Segment(part, second, header, Resource(urljoin(url, key["uri"])), iv % 2**128)


def _part(entry: dict[str, Any], url: str, follows: int = 0) -> Resource:
    if not entry.get("byterange"):
        return Resource(urljoin(url, entry["uri"]))
    length, _, offset = entry["byterange"].partition("@")
    return Resource(urljoin(url, entry["uri"]), abs(int(offset)) if offset else follows, abs(int(length)))
