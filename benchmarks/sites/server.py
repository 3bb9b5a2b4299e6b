"""Serves any number of sites on loopback, with a name server that knows their hosts and no others."""

import asyncio
import socket
import struct
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from benchmarks.sites.addresses import SHARED_HOSTS
from benchmarks.sites.messages import NOT_FOUND, Request, Response
from benchmarks.sites.pictures import read_token
from benchmarks.sites.pool import Pool
from benchmarks.sites.site import Shape, Site, third_party_response

LOOPBACK = "127.0.0.1"
_DNS_HEADER_BYTES, _TYPE_A, _DNS_REPLY, _NO_SUCH_NAME = 12, b"\0\1", 0x8580, 3
_ADDRESS_RECORD = struct.pack("!HHHIH4s", 0xC00C, 1, 1, 3600, 4, socket.inet_aton(LOOPBACK))


class Web:
    def __init__(self, pool: Pool, port: int, dns_port: int) -> None:
        self.pool, self.port, self.dns_port = pool, port, dns_port
        self.requests: Counter[str] = Counter()
        """By site label, with those that its pages cause at third parties."""
        self.errors: list[Exception] = []
        self._by_host: dict[str, Site] = {}
        self._by_key: dict[int, Site] = {}

    @property
    def scan_options(self) -> tuple[str, ...]:
        return ("--allow-network", f"{LOOPBACK}/32", "--dns-server", f"{LOOPBACK}:{self.dns_port}")

    def add(self, shape: Shape, seed: int) -> Site:
        site = Site(shape, seed, self.port)
        self._by_key[site.addresses.site_key] = site
        self._by_host.update(dict.fromkeys(site.host_names, site))
        return site

    def knows(self, host: str) -> bool:
        return host in self._by_host or host in SHARED_HOSTS

    def respond(self, host: str, request: Request) -> Response:
        token = read_token(request.target)
        site = self._by_host.get(host) or (token and self._by_key.get(token.site_key))
        if not site:
            return third_party_response(request) if host in SHARED_HOSTS else NOT_FOUND
        self.requests[site.label] += 1
        return site.respond(
            f"http://{host}{request.target}", request.method, request.cookies, request.body, request.referrer
        )

    async def handle(self, incoming: web.BaseRequest) -> web.Response:
        cookies, text = incoming.headers.get("Cookie", ""), await incoming.text()
        referrer = incoming.headers.get("Referer", "")
        try:
            reply = self.respond(
                incoming.host.partition(":")[0].lower(),
                Request(incoming.raw_path, incoming.method, cookies, text, referrer),
            )
            body = self.pool.file(reply.picture) if reply.picture else reply.text.encode()
        except Exception as error:
            self.errors.append(error)
            raise
        headers = {"Content-Type": reply.content_type, **reply.headers}
        return web.Response(body=body, status=reply.status, headers=headers)

    def look_up(self, query: bytes) -> bytes:
        """The reply to a DNS query (RFC 1035)."""
        labels, at = [], _DNS_HEADER_BYTES
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += length + 1
        known = self.knows(".".join(labels))
        answer = _ADDRESS_RECORD if known and query[at + 1 : at + 3] == _TYPE_A else b""
        counts = struct.pack("!5H", _DNS_REPLY | (0 if known else _NO_SUCH_NAME), 1, bool(answer), 0, 0)
        return query[:2] + counts + query[_DNS_HEADER_BYTES : at + 5] + answer


@contextmanager
def serving(pool: Pool) -> Iterator[Web]:
    """A fault in a site's code is raised at the end, since the crawler would take it for a server error."""
    with (
        socket.create_server((LOOPBACK, 0), backlog=4096) as listener,
        socket.socket(type=socket.SOCK_DGRAM) as names,
    ):
        names.bind((LOOPBACK, 0))
        sites, loop = Web(pool, listener.getsockname()[1], names.getsockname()[1]), asyncio.new_event_loop()

        def answer_query() -> None:
            query, sender = names.recvfrom(512)
            names.sendto(sites.look_up(query), sender)

        async def start() -> web.ServerRunner:
            runner = web.ServerRunner(web.Server(sites.handle, access_log=None), shutdown_timeout=1)
            await runner.setup()
            await web.SockSite(runner, listener, backlog=4096).start()
            loop.add_reader(names, answer_query)
            return runner

        runner = loop.run_until_complete(start())
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield sites
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.run_until_complete(runner.cleanup())
            loop.close()
    if sites.errors:
        raise sites.errors[0]
