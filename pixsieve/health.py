"""The few pages that a service offers to probes and to Prometheus."""

import logging
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pixsieve.metrics import CONTENT_TYPE
from store.errors import BadValue, UserError

log = logging.getLogger(__name__)

Page = Callable[[], bytes]
"""Raises UserError to answer 503."""


def serve_pages(address: str, pages: Mapping[str, Page]) -> None:
    """`address` is HOST:PORT, or a port on loopback."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 2**16:
        raise BadValue(f"--listen takes PORT or HOST:PORT, such as 0.0.0.0:9100, not {address!r}.")

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = _answer(pages.get(self.path.partition("?")[0]))
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes would fill the log."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            if not isinstance(sys.exception(), ConnectionError | TimeoutError):  # a probe that hangs up
                log.exception("a page could not be served")

    try:
        server = Server((host.strip("[]") or "127.0.0.1", int(port)), Handler)
    except OSError as error:
        raise UserError(f"Cannot listen on {address}: {error.strerror}.") from error
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()


def _answer(page: Page | None) -> tuple[HTTPStatus, bytes]:
    if page is None:
        return HTTPStatus.NOT_FOUND, b"no such page\n"
    try:
        return HTTPStatus.OK, page()
    except UserError as error:
        return HTTPStatus.SERVICE_UNAVAILABLE, f"{error}\n".encode()
