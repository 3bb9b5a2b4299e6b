"""Serving videos to tests: by ranges, and as HLS."""

import re
from itertools import count, pairwise

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.support.clips import clip

KEY = bytes(range(16))


class Served:
    """A route for bytes or a Sparse file, which counts what it sends."""

    def __init__(self, file, *, ranges=True, length=True):
        self.size = len(file) if isinstance(file, bytes) else file.size
        self._read = (lambda at, size: file[at : at + size]) if isinstance(file, bytes) else file.read_at
        self._ranges, self._length, self.sent = ranges, length, 0

    def __call__(self, request):
        headers = {"ETag": '"one"', "Content-Type": "application/octet-stream"}
        if request.headers["If-None-Match"] == headers["ETag"]:
            return request.begin(304, headers)
        start, end = 0, self.size
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["Range"] or "") if self._ranges else None
        if asked:
            start, end = int(asked[1]), min(int(asked[2] or self.size) + 1, self.size)
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{self.size}"
        headers |= {"Content-Length": end - start} if self._length else {"Connection": "close"}
        request.begin(206 if asked else 200, headers)
        for at in range(start, end, 1 << 16):
            self.sent += request.wfile.write(self._read(at, min(1 << 16, end - at)))
        return None


def for_players(file, piece=2**20):
    """A route that insists on a range, and sends no more than a piece of it."""
    served = Served(file)

    def route(request):
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["Range"] or "")):
            return request.begin(400, {"Content-Length": 0})
        last = min(int(asked[2] or served.size), int(asked[1]) + piece - 1)
        request.headers.replace_header("Range", f"bytes={asked[1]}-{last}")
        return served(request)

    return route


def forgetting_a_range(file):
    """Like a cache, it answers one request for a range with the whole file."""
    numbers = count()
    return lambda request: Served(file, ranges=next(numbers) != 4)(request)


def segments(scenes):
    """One MPEG-TS segment of a second for each."""
    made = {id(scene): clip([scene], "mpegts") for scene in {id(one): one for one in scenes}.values()}
    return [made[id(scene)] for scene in scenes]


def fragments(blob):
    """A fragmented MP4's header, and each fragment, as `LENGTH@OFFSET`."""
    starts = [0, *(found.start() - 4 for found in re.finditer(b"moof", blob)), len(blob)]
    return [f"{end - start}@{start}" for start, end in pairwise(starts)]


def encrypted(segment, sequence):
    padder = padding.PKCS7(128).padder()
    cipher = Cipher(algorithms.AES(KEY), modes.CBC(sequence.to_bytes(16)))
    return cipher.encryptor().update(padder.update(segment) + padder.finalize())


def playlist(entries, *tags):
    return "\n".join(["#EXTM3U", *tags, *(f"#EXTINF:1.0,\n{one}" for one in entries), "#EXT-X-ENDLIST\n"])
