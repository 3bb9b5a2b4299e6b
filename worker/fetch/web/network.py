"""Connections under one network policy. A kept-alive connection skips the guard, so policies share none."""

import socket
import ssl
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from store.names.urls import Url
from store.queue.job_options import NetworkPolicy
from worker.fetch.web.guard import AddressRefused, Guard, is_public
from worker.fetch.web.resolver import DnsCache
from worker.fetch.web.uplink import Uplink

KEEPALIVE_SECONDS = 2
MAX_HEADER_BYTES = 32 * 1024
READ_BUFFER_BYTES = 64 * 1024


class _Reply(aiohttp.ClientResponse):
    async def start(self, connection: aiohttp.connector.Connection) -> aiohttp.ClientResponse:
        await super().start(connection)
        self.reason = None  # the transport fails on a reason phrase in Latin-1, and nobody reads it
        return self


class Connections:
    def __init__(self, policy: NetworkPolicy, uplink: Uplink) -> None:
        self._guard = Guard(policy)
        self._resolver = DnsCache(policy)
        self._uplink = uplink
        contact = f"; {uplink.contact}" if uplink.contact else ""
        self.user_agent = f"pixsieve/{version('pixsieve')} (image classifier for web filters{contact})"
        self.shared = self.new_transport()

    def new_transport(self) -> "Transport":
        return Transport(self)

    async def admit(self, url: Url) -> bool:
        """Refuse a host with no allowed address. Return whether it is on a network the operator opened.

        Behind a proxy this is all the guard can do, so there every address must be allowed.
        """
        addresses = await self._resolver.addresses(url.host)
        refused = [address for address in addresses if not self._guard.allows(address, url.port)]
        if refused and (self._uplink.proxy or len(refused) == len(addresses)):
            raise AddressRefused(refused[0])
        return not any(map(is_public, addresses))

    def connect(self, secure: bool) -> AiohttpTransport:
        proxy = self._uplink.proxy
        # Loading the trusted certificates is slow, so a plain-HTTP pool gets a context that trusts nobody.
        needs_tls = secure or (proxy or "").lower().startswith("https:")
        tls = _tls(self._uplink.ca_file) if needs_tls else _no_trust()
        connector = aiohttp.TCPConnector(
            ssl=tls,
            limit=0,
            keepalive_timeout=KEEPALIVE_SECONDS,
            resolver=self._resolver,
            use_dns_cache=False,
            # With a proxy, the only connection made is to the proxy, which the operator named.
            socket_factory=None if proxy else self._guarded_socket,
        )
        session = aiohttp.ClientSession(
            connector=connector,
            response_class=_Reply,
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=MAX_HEADER_BYTES,
            read_bufsize=READ_BUFFER_BYTES,
        )
        return AiohttpTransport(verify=tls, client=session, proxy=httpx.Proxy(proxy) if proxy else None)

    def _guarded_socket(self, info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = info
        self._guard.check(address[0], address[1])
        return socket.socket(family, kind, protocol)

    async def close(self) -> None:
        await self.shared.close()
        await self._resolver.close()


class Transport:
    """Pools of connections that close together."""

    def __init__(self, network: Connections) -> None:
        self._network = network
        self._pools: dict[bool, AiohttpTransport] = {}

    async def send(self, request: httpx.Request) -> httpx.Response:
        secure = request.url.scheme == "https"
        if secure not in self._pools:
            self._pools[secure] = self._network.connect(secure)
        return await self._pools[secure].handle_async_request(request)

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


@cache
def _tls(ca_file: Path | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


@cache
def _no_trust() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
