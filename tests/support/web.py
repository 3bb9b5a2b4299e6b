"""A web on loopback: one real server for any `*.test` host, with a log of what it was asked."""

import hashlib
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

OPTIONS = ["--allow-network", "127.0.0.0/8", "--resolve", "*.test=127.0.0.1"]


@dataclass
class Visit:
    host: str
    path: str
    headers: Message
    client_port: int
    started: float
    ended: float = float("inf")
    """When the reply began to be sent."""
    status: int = 0


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0

    def __call__(self, request):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        time.sleep(self.delay)
        request.begin(self.status, {"Content-Length": len(body), **self.headers})
        request.wfile.write(body)


def image(blob):
    """Revalidated by its ETag, as most servers do."""
    etag = f'"{hashlib.sha256(blob).hexdigest()[:16]}"'
    whole, unchanged = Reply(blob, headers={"ETag": etag, "Content-Type": "image/jpeg"}), Reply(status=304)
    return lambda request: (unchanged if request.headers["If-None-Match"] == etag else whole)(request)


def page(images=(), links=(), extra="", headers=None):
    tags = [f'<img src="{url}">' for url in images] + [f'<a href="{url}">more</a>' for url in links]
    body = (
        f"<!doctype html><html><head><title>A page</title></head><body>{extra}{''.join(tags)}</body></html>"
    )
    return Reply(body, headers={"Content-Type": "text/html", **(headers or {})})


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            # A TLS greeting gets an answer at once, as from a real server that speaks plain HTTP.
            if self.rfile.peek(1)[:1] == b"\x16":
                self.wfile.write(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
                return
            super().handle()

    def do_GET(self):
        web, host = self.server.web, re.sub(r":\d+$", "", self.headers["Host"])
        self.visit = Visit(host, self.path, self.headers, self.client_address[1], time.monotonic())
        web.log.append(self.visit)
        routes = web.routes
        (routes.get((host, self.path)) or routes.get((host, "*")) or Reply(status=404))(self)

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    do_CONNECT = do_GET

    def begin(self, status, headers):
        self.visit.ended, self.visit.status = time.monotonic(), status
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        pass


class Web:
    """A route is anything that can be called with the request; the path `*` takes the rest of a host."""

    options = OPTIONS

    def __init__(self, tls=None, address="127.0.0.1"):
        self.routes, self.log = {}, []
        self._server = _Server((address, 0), _Handler)
        self._server.web = self
        self.scheme, self.port = "https" if tls else "http", self._server.server_address[1]
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, host, path="/"):
        return f"{self.scheme}://{host}:{self.port}{path}"

    def add(self, host, path, route):
        self.routes[host, path] = image(route) if isinstance(route, bytes) else route
        return self.url(host, path)

    def photos(self, host, blobs, prefix="/img/"):
        return [self.add(host, f"{prefix}{number}.jpg", blob) for number, blob in enumerate(blobs)]

    def site(self, host, blobs, per_page=4, front=()):
        """A front page that links to gallery pages. Return its URL."""
        urls = self.photos(host, blobs)
        starts = range(0, len(urls), per_page)
        links = [
            self.add(host, f"/gallery/{start}.html", page(urls[start : start + per_page], ["/"]))
            for start in starts
        ]
        return self.add(host, "/", page(self.photos(host, front, "/front/"), links))

    def visits(self, host):
        return [visit for visit in self.log if visit.host == host]

    def paths(self, host):
        return [visit.path for visit in self.visits(host)]


@pytest.fixture
def web():
    with Web() as server:
        yield server
