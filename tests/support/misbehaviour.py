"""One small class for each way in which a server can misbehave."""

import socket
import struct
import time
import zlib
from dataclasses import dataclass
from itertools import count

from tests.support.web import Reply, page, redirect

JPEG_START = b"\xff\xd8\xff\xe0\x00\x10JFIF\x00"
MEGABYTE = bytes(2**20)


@dataclass
class Endless:
    start: bytes = JPEG_START

    def __call__(self, request):
        request.begin(200, {"Connection": "close"})
        request.wfile.write(self.start)
        while True:
            request.wfile.write(MEGABYTE)


class Drip:
    def __call__(self, request):
        request.begin(200, {"Content-Length": 10**6})
        for byte in JPEG_START + bytes(1000):
            request.wfile.write(bytes([byte]))
            time.sleep(0.2)


class DrippingHeaders:
    def __call__(self, request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        for _ in range(1000):
            request.wfile.write(b"a")
            time.sleep(0.2)


class Silent:
    def __call__(self, request):
        request.rfile.read(1)
        request.close_connection = True


class Reset:
    def __call__(self, request):
        request.begin(200, {"Content-Length": 10**6})
        request.wfile.write(JPEG_START)
        request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        request.close_connection = True


@dataclass
class Raw:
    """Any bytes at all, in place of a reply."""

    data: bytes

    def __call__(self, request):
        request.wfile.write(self.data)
        request.close_connection = True


@dataclass
class GzipBomb:
    start: bytes = JPEG_START

    def __call__(self, request):
        request.begin(200, {"Content-Encoding": "gzip", "Connection": "close"})
        packer = zlib.compressobj(wbits=31)
        request.wfile.write(packer.compress(self.start) + packer.flush(zlib.Z_FULL_FLUSH))
        megabyte = packer.compress(MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH)
        request.wfile.write(megabyte * 10_000)


class PixelBomb:
    """A few bytes of PNG that claim 40,000 by 40,000 pixels."""

    def __call__(self, request):
        def chunk(kind, data):
            return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

        header = chunk(b"IHDR", struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0))
        Reply(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(MEGABYTE)) + chunk(b"IEND", b""))(
            request
        )


class RedirectLoop:
    def __call__(self, request):
        redirect(request.path)(request)


@dataclass
class Flaky:
    """Fails so many times, then works."""

    failures: int
    failure: Reply
    success: Reply

    def __post_init__(self):
        self._calls = count()

    def __call__(self, request):
        (self.failure if next(self._calls) < self.failures else self.success)(request)


@dataclass
class HotLinkGuard:
    """Serves only the visitors of its own site, known by their Referer and their cookie."""

    blob: bytes
    site: str

    def __call__(self, request):
        welcome = self.site in request.headers.get("Referer", "") and "seen=yes" in request.headers.get(
            "Cookie", ""
        )
        (Reply(self.blob) if welcome else Reply(status=403))(request)


class EndlessSite:
    """Every page leads to new ones: a calendar, ever deeper folders and fresh session ids."""

    def __init__(self):
        self._numbers = count()

    def __call__(self, request):
        number, here = next(self._numbers), request.path.partition("?")[0].rstrip("/")
        links = [
            f"/calendar?year={2030 + number}&month=1",
            f"{here}/more/",
            f"/about?PHPSESSID={number:032x}",
            f"/item/{number}",
        ]
        page(links=links)(request)
