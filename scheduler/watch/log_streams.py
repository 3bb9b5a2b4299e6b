"""Logs that are sent to us, and cannot be read a second time: a syslog port, and standard input."""

import os
import re
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase

from scheduler.watch.log_files import CHUNK_BYTES, Chunk
from store.errors import BadValue, UserError

SYSLOG = "syslog:"
MAX_MESSAGE_BYTES = 65536
MAX_SENDERS = 256
INBOX_BYTES = 4 * CHUNK_BYTES
UDP_BUFFER_BYTES = 8 * 2**20
_ADDRESS = re.compile(r"syslog:(?://)?(?:(?P<host>[\w.-]*|\[[0-9a-fA-F:.]+\]):)?(?P<port>\d{1,5})")
_OCTET_COUNT = re.compile(rb"(\d{1,9}) (?=<)")


class Inbox:
    """The lines that have arrived. When it is full, a sender waits."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.problem: str | None = None
        self._data = bytearray()
        self._changed = threading.Condition()

    def put(self, lines: bytes) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._data) < INBOX_BYTES)
            self._data += lines

    def read(self) -> Chunk:
        with self._changed:
            end = self._data.find(b"\n", CHUNK_BYTES) + 1 or len(self._data)
            data = bytes(self._data[:end])
            del self._data[:end]
            self._changed.notify_all()
            return Chunk(data, not self._data)


def split_frames(data: bytes) -> tuple[bytes, bytes]:
    """The whole messages as lines, and the rest. RFC 6587 ends one with a newline, or puts its size first."""
    lines, start = list[bytes](), 0
    while True:
        counted = _OCTET_COUNT.match(data, start)
        if counted and int(counted[1]) <= MAX_MESSAGE_BYTES:
            begin, end = counted.end(), counted.end() + int(counted[1])
        else:
            begin, end = start, data.find(b"\n", start) + 1
            if not end and len(data) - start > 2 * MAX_MESSAGE_BYTES:
                end = len(data)
        if not start < end <= len(data):
            return b"".join(lines), data[start:]
        lines.append(_as_line(data[begin:end]))
        start = end


def from_stdin() -> Inbox:
    inbox = Inbox("stdin")

    def take() -> None:
        # Not sys.stdin: a thread that holds its lock would make the interpreter abort as it ends.
        with suppress(OSError):
            _take_stream(iter(lambda: os.read(0, MAX_MESSAGE_BYTES), b""), inbox)
        inbox.problem = "Standard input has ended."

    threading.Thread(target=take, name="stdin", daemon=True).start()
    return inbox


def from_syslog(target: str) -> Inbox:
    """Listen on UDP and TCP alike, until the process ends."""
    found = _ADDRESS.fullmatch(target)
    if not found or not 0 < int(found["port"]) < 2**16:
        raise BadValue(f"A syslog port is written syslog:5514 or syslog://HOST:5514, not {target!r}.")
    host, port = found["host"] or "127.0.0.1", int(found["port"])
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    inbox, senders = Inbox(f"syslog://{host}:{port}"), threading.Semaphore(MAX_SENDERS)

    class Handler(socketserver.StreamRequestHandler):
        rfile: BufferedIOBase

        def handle(self) -> None:
            if senders.acquire(blocking=False):
                with suppress(OSError):
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
                    _take_stream(iter(lambda: self.rfile.read1(MAX_MESSAGE_BYTES), b""), inbox)
                senders.release()

    class Server(socketserver.ThreadingTCPServer):
        address_family, allow_reuse_address, daemon_threads = family, True, True

    def take_datagrams() -> None:
        while True:
            inbox.put(_as_line(udp.recv(MAX_MESSAGE_BYTES)))

    try:
        tcp = Server((host.strip("[]"), port), Handler)
        udp = socket.socket(family, socket.SOCK_DGRAM)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_BUFFER_BYTES)
        udp.bind((host.strip("[]"), port))
    except OSError as error:
        raise UserError(f"Cannot listen on {inbox.name}: {error.strerror}.") from error
    for work in (tcp.serve_forever, take_datagrams):
        threading.Thread(target=work, name="syslog", daemon=True).start()
    return inbox


def _take_stream(pieces: Iterator[bytes], inbox: Inbox) -> None:
    rest = b""
    for piece in pieces:
        lines, rest = split_frames(rest + piece)
        inbox.put(lines)
    if rest:
        inbox.put(_as_line(rest))


def _as_line(message: bytes) -> bytes:
    return message.rstrip(b"\0\r\n") + b"\n"
