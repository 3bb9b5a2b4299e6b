"""Connections under one network policy. A kept-alive connection skips the guard, so policies share none."""

import asyncio
import socket
from contextlib import aclosing, suppress
from importlib.metadata import version
from typing import Any

import aiohttp
import httpx

from store.names.urls import BadUrl, Url, parse_url
from store.queue.job_options import NetworkPolicy
from worker.fetch.web.body import read_start
from worker.fetch.web.failures import NETWORK_ERRORS
from worker.fetch.web.guard import AddressRefused, Guard, is_public
from worker.fetch.web.resolver import DnsCache
from worker.fetch.web.tls import verifying_context
from worker.fetch.web.transport import Transport
from worker.fetch.web.uplink import Uplink
from worker.outcomes import Failure

KEEPALIVE_SECONDS = 2
MAX_ISSUER_BYTES = 64 * 1024
MAX_ISSUER_REDIRECTS = 3
ISSUER_SEARCH_SECONDS = 15
ISSUER_SEARCH_PAUSE_SECONDS = 60
# OpenSSL's codes for a chain that lacks an issuer, or has one that is expired or unknown.
_INCOMPLETE_CHAIN = (2, 10, 19, 20, 21)


class Connections:
    def __init__(self, policy: NetworkPolicy, uplink: Uplink) -> None:
        self._guard = Guard(policy)
        self._resolver = DnsCache(policy)
        self._uplink = uplink
        self._searches: dict[tuple[str, int], asyncio.Task[None]] = {}
        contact = f"; {uplink.contact}" if uplink.contact else ""
        self.user_agent = f"pixsieve/{version('pixsieve')} (image classifier for web filters{contact})"
        self.shared = self.new_transport()

    def new_transport(self) -> Transport:
        pool = aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=KEEPALIVE_SECONDS,
            resolver=self._resolver,
            use_dns_cache=False,
            # With a proxy, the only connection made is to the proxy, which the operator named.
            socket_factory=None if self._uplink.proxy else self._guarded_socket,
        )
        return Transport(pool, self._uplink)

    async def admit(self, url: Url) -> bool:
        """Refuse a host with no allowed address. Return whether it is on a network the operator opened.

        Behind a proxy this is all the guard can do, so there every address must be allowed.
        """
        addresses = await self._resolver.addresses(url.host)
        refused = [address for address in addresses if not self._guard.allows(address, url.port)]
        if refused and (self._uplink.proxy or len(refused) == len(addresses)):
            raise AddressRefused(refused[0])
        return not any(map(is_public, addresses))

    async def send(self, request: httpx.Request, transport: Transport) -> httpx.Response:
        """As a browser does, it completes a server's chain of certificates and then asks again."""
        try:
            return await transport.handle_async_request(request)
        except aiohttp.ClientConnectorCertificateError as error:
            if getattr(error.certificate_error, "verify_code", None) not in _INCOMPLETE_CHAIN:
                raise
        server = request.url.raw_host.decode(), request.url.port or 443
        if server not in self._searches:
            self._searches[server] = asyncio.create_task(self._search_issuers(request.url))
            asyncio.get_running_loop().call_later(ISSUER_SEARCH_PAUSE_SECONDS, self._searches.pop, server)
        await asyncio.shield(self._searches[server])
        return await transport.handle_async_request(request)

    async def _search_issuers(self, url: httpx.URL) -> None:
        from worker.fetch.web.issuers import add_missing_issuers

        with suppress(*NETWORK_ERRORS):
            async with asyncio.timeout(ISSUER_SEARCH_SECONDS):
                context, leaf = verifying_context(self._uplink.ca_file), await self.shared.certificate(url)
                await add_missing_issuers(context, url.raw_host.decode(), leaf, self._download_issuer)

    async def _download_issuer(self, address: str) -> bytes:
        """The address comes from a stranger, so the guard holds. Empty if nothing can be had."""
        with suppress(BadUrl, Failure, *NETWORK_ERRORS):
            url = parse_url(address)
            for _ in range(MAX_ISSUER_REDIRECTS + 1):
                await self.admit(url)
                request = httpx.Request("GET", url.href, headers={"User-Agent": self.user_agent})
                async with aclosing(await self.shared.handle_async_request(request)) as response:
                    if not response.has_redirect_location:
                        return await read_start(response, MAX_ISSUER_BYTES)
                url = parse_url(response.headers["location"], url.href)
        return b""

    def _guarded_socket(self, info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = info
        self._guard.check(address[0], address[1])
        return socket.socket(family, kind, protocol)

    async def close(self) -> None:
        for search in self._searches.values():
            search.cancel()
        await self.shared.aclose()
        await self._resolver.close()
