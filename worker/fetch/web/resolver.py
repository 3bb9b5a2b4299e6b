"""Finding a host's addresses: `--resolve` rules, then a cache, then a bounded number of DNS look-ups."""

import asyncio
import socket
import time
from collections import OrderedDict
from fnmatch import fnmatchcase
from typing import NamedTuple

import aiodns
from aiohttp.abc import AbstractResolver, ResolveResult

from store.names.urls import is_address
from store.queue.job_options import NetworkPolicy, split_port

CACHE_SECONDS = 300
CACHED_HOSTS = 20_000
CONCURRENT_LOOKUPS = 32
LOOKUP_TIMEOUT_SECONDS = 3
_NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA, aiodns.error.ARES_EBADNAME)


class LookupFailed(OSError):
    def __init__(self, message: str, *, temporary: bool) -> None:
        super().__init__(None, message)
        self.temporary = temporary


class _CachedLookup(NamedTuple):
    addresses: "asyncio.Future[list[str] | LookupFailed]"
    expires: float


class DnsCache(AbstractResolver):
    def __init__(self, policy: NetworkPolicy) -> None:
        rules = (rule.partition("=") for rule in policy.resolve)
        self._rules = [(pattern.lower(), split_port(place)) for pattern, _, place in rules]
        self._servers = list(policy.dns_servers)
        self._dns: aiodns.DNSResolver | None = None
        self._cache: OrderedDict[str, _CachedLookup] = OrderedDict()
        self._lookups = asyncio.Semaphore(CONCURRENT_LOOKUPS)

    async def addresses(self, host: str) -> list[str]:
        host = host.removesuffix(".")
        if is_address(host):
            return [host]
        if ruled := self._ruled(host):
            return [ruled[0]]
        if host == "localhost":
            return ["127.0.0.1", "::1"]
        entry = self._cache.get(host)
        if entry is None or entry.expires < time.monotonic():
            entry = _CachedLookup(
                asyncio.ensure_future(self._look_up(host)), time.monotonic() + CACHE_SECONDS
            )
            self._cache[host] = entry
            if len(self._cache) > CACHED_HOSTS:
                self._cache.popitem(last=False)
        # Shielded, because other requests wait for the same answer.
        answer = await asyncio.shield(entry.addresses)
        if isinstance(answer, LookupFailed):
            self._cache.pop(host, None)
            raise LookupFailed(str(answer.strerror), temporary=answer.temporary)
        return answer

    def _ruled(self, host: str) -> tuple[str, int | None] | None:
        return next((place for pattern, place in self._rules if fnmatchcase(host, pattern)), None)

    async def _look_up(self, host: str) -> list[str] | LookupFailed:
        if self._dns is None:
            # No search domains: a name from the web must not be completed into one of the operator's.
            self._dns = aiodns.DNSResolver(
                self._servers or None, timeout=LOOKUP_TIMEOUT_SECONDS, tries=2, domains=[]
            )
        async with self._lookups:
            try:
                answer = await self._dns.getaddrinfo(host, type=socket.SOCK_STREAM)
            except aiodns.error.DNSError as error:
                return LookupFailed(f"{host}: {error.args[-1]}", temporary=error.args[0] not in _NO_SUCH_NAME)
        found = [node.addr[0].decode() for node in answer.nodes]
        return list(dict.fromkeys(found)) or LookupFailed(f"{host} has no address", temporary=False)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if ruled := self._ruled(host.removesuffix(".")):
            port = ruled[1] or port
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in await self.addresses(host)
        ]

    async def close(self) -> None:
        if self._dns is not None:
            await self._dns.close()
