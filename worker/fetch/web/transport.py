"""An httpx transport on aiohttp's pool, which connects, tunnels through a proxy and keeps connections."""

import asyncio
import ssl
from base64 import b64encode
from collections.abc import AsyncIterator
from weakref import WeakSet

import aiohttp
import httpx
from aiohttp.connector import Connection
from yarl import URL

from worker.fetch.web.http1 import CutShort, Head, read_content, read_head, request_head
from worker.fetch.web.tls import trusting_context, verifying_context
from worker.fetch.web.uplink import Uplink

READ_AHEAD_BYTES = 128 * 1024
_NO_TIMEOUT = aiohttp.ClientTimeout()  # the caller has one deadline for the whole fetch


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, pool: aiohttp.TCPConnector, uplink: Uplink) -> None:
        self._pool = pool
        self._ca_file = uplink.ca_file
        self._used: WeakSet[object] = WeakSet()
        proxy = httpx.Proxy(uplink.proxy) if uplink.proxy else None
        self._proxy = URL(str(proxy.url)) if proxy else None
        self._proxy_headers = {}
        if proxy and proxy.raw_auth:
            self._proxy_headers["Proxy-Authorization"] = (
                "Basic " + b64encode(b":".join(proxy.raw_auth)).decode()
            )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, target = request.url, request.extensions.get("target", request.url.raw_path)
        secure = url.scheme == "https"
        if self._proxy and not secure:
            target = b"http://" + url.netloc + target
            request.headers.update(self._proxy_headers)
        message = request_head(request, target) + request.content
        # Loading the trusted certificates is slow, so plain HTTP does without.
        needs_tls = secure or (self._proxy is not None and self._proxy.scheme == "https")
        while True:
            connection = await self._connect(url, verifying_context(self._ca_file) if needs_tls else True)
            reused = connection.protocol in self._used
            self._used.add(connection.protocol)
            exchange = _Exchange(connection)
            try:
                head = await exchange.begin(
                    message, request.method, may_be_bare=url.port is None and not reused
                )
            except BaseException as error:
                connection.close()
                # The server may close an idle connection just as it is used again, or have sent more
                # than it announced for the reply before. Neither is this request's fault.
                if isinstance(error, httpx.RemoteProtocolError) and reused:
                    continue
                raise
            return httpx.Response(head.status, headers=head.fields, stream=exchange, request=request)

    async def certificate(self, url: httpx.URL) -> bytes:
        """The one that the server shows, unchecked, as DER. No request is sent."""
        connection = await self._connect(url, trusting_context())
        try:
            if connection.transport is None:
                raise CutShort
            return bytes(connection.transport.get_extra_info("ssl_object").getpeercert(binary_form=True))
        finally:
            connection.close()

    async def aclose(self) -> None:
        await self._pool.close()

    async def _connect(self, url: httpx.URL, tls: ssl.SSLContext | bool) -> Connection:
        origin = URL(f"{url.scheme}://{url.netloc.decode()}", encoded=True)
        route = aiohttp.ClientRequest(
            "GET", origin, ssl=tls, proxy=self._proxy, proxy_headers=self._proxy_headers
        )
        return await self._pool.connect(route, [], _NO_TIMEOUT)


class _Exchange(httpx.AsyncByteStream):
    """One request and its reply. aiohttp hands over the bytes unparsed, as it does for a WebSocket."""

    def __init__(self, connection: Connection) -> None:
        self.buffer = bytearray()
        self._connection = connection
        self._arrived = asyncio.Event()
        self._paused = self._ended = self._read_whole = False
        self._bytes_read = 0

    async def begin(self, message: bytes, method: str, *, may_be_bare: bool) -> Head:
        protocol, transport = self._connection.protocol, self._connection.transport
        # Bytes that came while the connection was idle belong to no request.
        if protocol is None or transport is None or transport.is_closing() or protocol.should_close:
            raise CutShort
        self._protocol, self._transport = protocol, transport
        protocol.set_parser(self, None)
        transport.write(message)
        self._head = await read_head(self, method, may_be_bare=may_be_bare)
        return self._head

    def feed_data(self, data: bytes) -> tuple[bool, bytes]:
        self.buffer += data
        self._arrived.set()
        if len(self.buffer) > READ_AHEAD_BYTES and not self._paused:
            self._paused = True
            if self._transport.get_extra_info("sslcontext"):
                # Or TLS reads on, and drops what it holds if the server hangs up with no close_notify.
                self._transport.set_read_buffer_limits(high=1, low=0)  # type: ignore[attr-defined]
            self._transport.pause_reading()
        return False, b""

    def feed_eof(self) -> None:
        self._ended = True
        self._arrived.set()

    async def more(self) -> bool:
        before = len(self.buffer)
        self._resume()
        while len(self.buffer) == before and not self._ended:
            self._arrived.clear()
            await self._arrived.wait()
        return len(self.buffer) > before

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in read_content(self, self._head):
            self._bytes_read += len(piece)
            yield piece
        self._read_whole = True

    async def aclose(self) -> None:
        whole = self._read_whole or self._bytes_read == self._head.length
        if whole and self._head.keep_alive and not self.buffer and not self._ended:
            self._protocol.set_parser(None, None)
            self._resume()
            self._connection.release()
        else:
            self._connection.close()

    def _resume(self) -> None:
        if self._paused and not self._ended and not self._transport.is_closing():
            self._paused = False
            self._transport.resume_reading()
