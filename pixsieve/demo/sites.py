"""The demo's sites, and the loopback server that shows them."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedReader
from typing import NamedTuple

from pixsieve.demo.pictures import card, sample_photos

IMAGES_PER_PAGE = 4
CARDS = 24
TLS_GREETING = b"\x16"


class Site(NamedTuple):
    about: str
    pages: Sequence[Sequence[bytes]]


def make_sites() -> tuple[dict[str, Site], list[bytes]]:
    """The sites by host, and the test cards among their pictures."""
    photos, cards = list(sample_photos()), [card(number) for number in range(CARDS)]
    sites = {
        "cards.test": Site("drawn test cards on every page; they stand in for adult images", _paged(cards)),
        "forum.test": Site(
            "ordinary photos, and one page where a visitor posted test cards",
            [*_paged(photos[:24]), cards[:12]],
        ),
        "school.test": Site("ordinary photos, cut from scikit-image's samples", _paged(photos)),
        "tiny.test": Site("three ordinary photos: too few to judge by", _paged(photos[:3])),
    }
    return sites, cards


@contextmanager
def serving(sites: Mapping[str, Site]) -> Iterator[int]:
    """Give the port."""
    files = {(host, path): body for host, site in sites.items() for path, body in _files(site)}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        rfile: BufferedReader

        def handle(self) -> None:
            # A name from a log is tried over HTTPS first.
            if not self.rfile.peek(1).startswith(TLS_GREETING):
                super().handle()

        def do_GET(self) -> None:
            body = files.get((self.headers.get("Host", "").partition(":")[0], self.path), b"")
            self.send_response(HTTPStatus.OK if body else HTTPStatus.NOT_FOUND)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _paged(pictures: Sequence[bytes]) -> list[Sequence[bytes]]:
    return [pictures[start : start + IMAGES_PER_PAGE] for start in range(0, len(pictures), IMAGES_PER_PAGE)]


def _files(site: Site) -> Iterator[tuple[str, bytes]]:
    yield "/", _html([f'<a href="/album-{number}.html">Album</a>' for number in range(len(site.pages))])
    for number, pictures in enumerate(site.pages):
        paths = [f"/pictures/{number}-{place}.jpg" for place in range(len(pictures))]
        yield f"/album-{number}.html", _html([f'<img src="{path}">' for path in paths])
        yield from zip(paths, pictures, strict=True)


def _html(tags: Sequence[str]) -> bytes:
    return f"<!doctype html><title>pixsieve demo</title>{''.join(tags)}".encode()
